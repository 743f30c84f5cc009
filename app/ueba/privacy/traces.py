"""Everything that stands for some people in a store."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ueba.arrays.hashing import hashed
from ueba.events.declarations import Declarations
from ueba.events.mentions import Mentions, words_of
from ueba.events.names import split


@dataclass
class Met:
    """What a pass over the store came across: everyone's names, and what turned out to be the people's own."""

    users: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    ids: set[str] = field(default_factory=set)
    shared_ids: set[str] = field(default_factory=set)


class Traces:
    """`accounts` are the people's names and pseudonyms, and `others` everyone else's. `values`, such as a host's
    name, hold one of those. `ids` are of their own rows and cases.
    """

    def __init__(
        self,
        accounts: Collection[str],
        others: Iterable[str] = (),
        values: Collection[str] = (),
        ids: Collection[str] = (),
        pseudonyms: Collection[str] = (),
        hashes: Collection[int] = (),
    ) -> None:
        """`pseudonyms` are those of the values, and `hashes` stand for people whose names the store no longer has."""
        self.accounts, self.ids, self.met = set(accounts), set(ids), Met()
        self._others, self._values = set(others) - self.accounts, values
        bare = {split(name)[0] for name in accounts} - {split(name)[0] for name in self._others}
        self.names = {*accounts, *bare, *pseudonyms}
        self._users = np.append(hashed(accounts), np.array(list(hashes), np.uint64))
        # A graph's file, and the days that a rule has removed, have a user's hash as a number.
        self.numbers = {text for number in self._users.tolist() for text in (str(number), f"{number:x}")}
        words = set(map(words_of, self.names | self.numbers | self.ids)) - {""}
        self._mentions = Mentions(words.__contains__, max(name.count(" ") + 1 for name in words), self._others)
        self._telling = re.compile("|".join({re.escape(max(name.split(), key=len)) for name in words}))

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of the people and of their values, as state has them."""
        fields = Declarations().fields if self._values else ()
        return np.concatenate([self._users, *(hashed(self._values, name) for name in fields)])

    def erase(self, text: str) -> str:
        return self._mentions.erase(text) if text not in self._others and self._telling.search(text.lower()) else text

    def erase_value(self, text: str) -> str:
        if (erased := self.erase(text)) != text:
            self.met.values.add(text)
        return erased

    def is_account(self, name: object) -> bool:
        return isinstance(name, str) and (name.lower() in self.accounts or name in self.numbers)

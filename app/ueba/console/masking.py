"""Keeps real names off the pages of a masked site: in rows from before masking, and in what analysts have typed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from ueba.alerts.casework import CaseState
from ueba.arrays.columns import texts
from ueba.events.mentions import ERASED, Mentions, words_of
from ueba.events.names import split
from ueba.events.policy import Policy
from ueba.events.pseudonyms import Pseudonyms, is_masked
from ueba.events.site import Site
from ueba.store.base import Store

HIDDEN = "(a name)"


class Masking:
    """It is on if the store, the site or any of the rows is masked."""

    def __init__(self, store: Store, site: Site, rows: pa.Table) -> None:
        self._store, self._site = store, site
        self._users = [user for user in texts(rows, "user").unique().drop_null().to_pylist() if is_masked(user)]
        self.on = bool(self._users) or self.is_on(store, site)

    @staticmethod
    def is_on(store: Store, site: Site) -> bool:
        return site.masks or Policy.of(store).masked

    def rows(self, rows: pa.Table) -> pa.Table:
        if not self.on:
            return rows
        masked = pc.is_in(texts(rows, "user"), pa.array(self._users, pa.large_string()))
        return rows if not masked.false_count else rows.filter(masked)

    def user(self, name: str) -> str:
        return HIDDEN if self.on and not is_masked(name) else name

    def text(self, typed: str) -> str:
        return self._mentions.erase(typed).replace(ERASED, HIDDEN) if self.on else typed

    def states(self, states: Mapping[str, CaseState]) -> Mapping[str, CaseState]:
        """A search of the notes must not tell whose case it is, any more than reading them does."""
        if not self.on:
            return states
        return {
            case: replace(
                state, history=[replace(each, notes=each.notes and self.text(each.notes)) for each in state.history]
            )
            for case, state in states.items()
        }

    @cached_property
    def _mentions(self) -> Mentions:
        pages = Pseudonyms(self._store).directory()
        names = {words_of(split(name)[0]) for page in pages for pseudonym, name in page.items() if is_masked(pseudonym)}
        return Mentions(names.__contains__, max((name.count(" ") + 1 for name in names), default=1))

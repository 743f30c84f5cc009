"""Finds names in text, word by word: `ann.lee` is in `ANN-LEE2` and `Ann-Lees-Mac`, and not in `joann.lee`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Callable

from ueba.events.names import split

ERASED = "(erased)"
_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?<=[^\W\d]{3})(s|\d+)$")  # as devices are named after their owners


def words_of(name: str) -> str:
    return " ".join(_WORD.findall(name.lower()))


class Mentions:
    """`is_name` takes what `words_of` gives, up to `longest` words. A longer name of `others` is not a mention."""

    def __init__(self, is_name: Callable[[str], bool], longest: int, others: Iterable[str] = ()) -> None:
        self._is_name, self._longest = is_name, longest
        self._others = {words_of(split(name)[0]) for name in others}
        self._most_words = max([longest, *(name.count(" ") + 1 for name in self._others)])

    def erase(self, text: str) -> str:
        found = list(_WORD.finditer(text))
        words, parts, place, copied = [match[0].lower() for match in found], [], 0, 0
        while place < len(words):
            length, is_mention = self._longest_name(words[place : place + self._most_words])
            if is_mention:
                parts += [text[copied : found[place].start()], ERASED]
                copied = found[place + length - 1].end()
            place += length
        return "".join([*parts, text[copied:]])

    def _longest_name(self, words: list[str]) -> tuple[int, bool]:
        for length in range(len(words), 0, -1):
            name = " ".join(words[:length])
            if length <= self._longest and self._is_name(name):
                return length, True
            if name in self._others:
                return length, False
            if length <= self._longest and (ending := _ENDING.search(name)) and self._is_name(name[: ending.start()]):
                return length, True
        return 1, False

"""Runs RE2 patterns on a column, once for each set of alike values rather than for each row.

Log lines differ mostly in their digits: times, ports and process ids. A value's *shape* is its text with every digit
made 0. A pattern that names no particular digit matches all values of one shape in the same places, so it runs on the
distinct shapes, and each row is then cut where its shape was.
"""

from __future__ import annotations

import re
from functools import cache, cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import codes, encode, recode, spread
from ueba.files.columns import as_text, characters, from_characters, is_valid, lengths, mask, only_where

# Mean sizes in bytes. Shorter values are codes, which repeat. Longer ones hold ids, so no two look alike.
_SHORT, _LONG = 8, 400
_FEW = 16


class Values:
    """A column of any type, with what patterns have learned of it so far."""

    def __init__(self, array: pa.Array, shapes: pa.DictionaryArray | None = None) -> None:
        """`shapes` means nothing in the rows where `array` is null."""
        self.array, self._shapes = array, shapes
        self._matching: dict[str, np.ndarray] = {}

    @cached_property
    def text(self) -> pa.Array:
        return as_text(self.array)

    @property
    def is_empty(self) -> bool:
        return self.array.null_count == len(self.array)

    def take(self, rows: np.ndarray) -> Values:
        return Values(self.array.take(rows), self._shapes and self._shapes.take(rows))

    def only_where(self, keep: np.ndarray) -> Values:
        """Null outside `keep`."""
        return self if keep.all() else Values(only_where(self.text, keep), self._shapes)

    def matches(self, pattern: str) -> np.ndarray:
        if pattern not in self._matching:
            self._matching[pattern] = self._match(pattern)
        return self._matching[pattern]

    def groups(self, pattern: str) -> dict[str, Values]:
        """Returns what each named group caught, trimmed. It is null where that is nothing."""
        alike = self._alike(pattern)
        spans = pc.extract_regex_span(alike.dictionary, pattern)
        return {group.name: self._cut(alike, *_places(span)) for group, span in zip(spans.type, spans.flatten())}

    def after(self, pattern: str) -> Values:
        """Returns what follows the named group. A group that caught it would make RE2 several times slower."""
        alike = self._alike(pattern)
        span = pc.extract_regex_span(alike.dictionary, pattern).flatten()[0]
        ends = np.add(*_places(span))
        return self._cut(alike, ends, (lengths(alike.dictionary) - ends) * is_valid(span))

    def _match(self, pattern: str) -> np.ndarray:
        alike = self._alike(pattern)
        if len(alike.dictionary) <= _FEW:
            matching = np.array([bool(text) and _matches(text, pattern) for text in alike.dictionary.to_pylist()])
        else:
            matching = mask(pc.match_substring_regex(alike.dictionary, pattern))
        return spread(alike, matching, False) & self._filled if matching.any() else np.zeros(len(alike), bool)

    def _cut(self, alike: pa.DictionaryArray, starts: np.ndarray, sizes: np.ndarray) -> Values:
        """Cuts each row where its text in the dictionary is cut."""
        if not sizes.any():
            return Values(pa.nulls(len(alike), pa.string()))
        caught = _substrings(alike.dictionary, starts, sizes)
        trimmed = pc.utf8_trim_whitespace(caught)
        starts = starts + sizes - lengths(pc.utf8_ltrim_whitespace(caught))
        starts, sizes = (spread(alike, each, np.int32(0)) * self._filled for each in (starts, lengths(trimmed)))
        shapes = None if self._shapes is None or alike is not self._by_shape else recode(alike, trimmed)
        return Values(_substrings(self.text, starts, sizes), shapes)

    def _alike(self, pattern: str) -> pa.DictionaryArray:
        """For each row, a text that the pattern matches in the same places."""
        has_shapes = self._shapes is not None or _SHORT < self._mean_size < _LONG
        return self._by_shape if has_shapes and _ignores_digits(pattern) else self._by_value

    @cached_property
    def _by_shape(self) -> pa.DictionaryArray:
        if self._shapes is None:
            self._shapes = _shapes_of(self.text)
            return self._shapes
        # Shapes that were handed on include those of other rows, which are made null since patterns are dear.
        used = np.zeros(len(self._shapes.dictionary) + 1, bool)
        used[codes(self._shapes)[self._filled]] = True
        shapes = only_where(self._shapes.dictionary, used[:-1])
        return pa.DictionaryArray.from_arrays(self._shapes.indices, shapes, safe=False)

    @cached_property
    def _by_value(self) -> pa.DictionaryArray:
        if self._mean_size < _LONG:
            return encode(self.array)
        return pa.DictionaryArray.from_arrays(np.arange(len(self.text), dtype=np.int32), self.text, safe=False)

    @cached_property
    def _filled(self) -> np.ndarray:
        return is_valid(self.text)

    @cached_property
    def _mean_size(self) -> float:
        return lengths(self.text).sum(where=self._filled) / max(len(self.text) - self.text.null_count, 1)


@cache
def _ignores_digits(pattern: str) -> bool:
    """Whether the pattern treats all digits alike. A repeat count, a group's name and the range 0-9 name none."""
    plain = re.sub(r"(?<!\\)(?<!\\x)\{\d+(,\d*)?\}|\?P<\w+>", "", pattern)
    return not re.search(r"\d", re.sub(r"((?<!\\)\[[^\]]*)0-9", r"\1", plain))


def _shapes_of(text: pa.Array) -> pa.DictionaryArray:
    content, offsets = characters(text)
    digits = content - np.uint8(ord("0"))  # Bytes below "0" wrap round to large ones.
    digits *= (digits < 10).view(np.uint8)
    zeroed = from_characters(content - digits, offsets)
    return (only_where(zeroed, is_valid(text)) if text.null_count else zeroed).dictionary_encode()


def _places(spans: pa.FixedSizeListArray) -> np.ndarray:
    """A row of starts and a row of sizes, which are 0 where the pattern did not match."""
    return spans.values.fill_null(0).to_numpy().reshape(-1, 2).T * is_valid(spans)


def _substrings(text: pa.Array, starts: np.ndarray, sizes: np.ndarray) -> pa.Array:
    """A part of each value, in bytes, or null for an empty part. Arrow's own slicing cuts all values alike."""
    content, offsets = characters(text)
    # Borders at both ends of each part make an array in which every second value is a part.
    borders = np.empty(2 * len(text), np.int32)
    borders[0::2] = offsets[:-1] + starts
    borders[1::2] = borders[0::2] + sizes
    parts_and_gaps = from_characters(content, borders)
    return only_where(parts_and_gaps.take(np.arange(0, len(borders), 2, dtype=np.int32)), sizes > 0)


@lru_cache(maxsize=4096)
def _matches(value: str, pattern: str) -> bool:
    """Arrow compiles a pattern at every call, which costs more than matching a batch's few values."""
    return pc.match_substring_regex(value, pattern).as_py()

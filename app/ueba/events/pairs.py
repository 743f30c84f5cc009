"""Cuts lines of `key=value` pairs into columns, working on the bytes of a whole batch at once."""

from __future__ import annotations

import string
from dataclasses import dataclass
from typing import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import codes, spread
from ueba.files.columns import as_text, characters, from_characters, mask, may_hold, placed
from ueba.files.limits import check_size

_ENDS_KEY = bytes(chr(byte) not in f"{string.ascii_letters}{string.digits}_.@-" for byte in range(256))
_EQUALS, _QUOTE, _BACKSLASH = b'="\\'


@dataclass(frozen=True)
class Pairs:
    """Pairs from many lines. `lines` tells which line each came from."""

    lines: np.ndarray
    keys: pa.DictionaryArray
    values: pa.Array

    def with_labels(self) -> Pairs:
        """Adds CEF's custom fields under their labels: `cs1Label=Rule cs1=x` also gives `Rule=x`."""
        names, own = self.keys.dictionary, codes(self.keys)
        labelled = pc.index_in(pc.extract_regex(names, "^(?P<key>.+)Label$").flatten()[0], names).fill_null(-1)
        targets = spread(self.keys, labelled, -1)
        labels = np.flatnonzero(targets >= 0)
        places = self.lines * len(names)
        found = pc.index_in(pa.array(places[labels] + targets[labels]), pa.array(places + own))
        labels, values = labels[mask(found.is_valid())], self.values.take(found.drop_null())
        keys = pa.chunked_array([self.keys, self.values.take(labels).dictionary_encode()]).combine_chunks()
        return Pairs(np.append(self.lines, self.lines[labels]), keys, pa.concat_arrays([self.values, values]))

    def columns(self, size: int, is_read: Callable[[str], bool]) -> dict[str, pa.Array]:
        """Returns a column for each key that is read. Where a line repeats a key, its first value counts."""
        names = self.keys.dictionary.to_pylist()
        read = list(map(is_read, names))
        check_size("A batch of key=value lines", sum(read), size)
        kept = np.flatnonzero(spread(self.keys, read, False))
        cells, first = np.unique(codes(self.keys)[kept].astype(np.int64) * size + self.lines[kept], return_index=True)
        values, borders = (
            as_text(self.values.take(kept[first])),
            np.searchsorted(cells, np.arange(len(names) + 1) * size),
        )
        return {
            name: placed(values[start:end], cells[start:end] % size, size)
            for name, start, end in zip(names, borders, borders[1:])
            if start < end
        }


def split_pairs(text: pa.Array, delimiters: np.ndarray, *, cef: bool = False) -> Pairs:
    """A value runs up to the next key that follows its line's delimiter, which is one byte.

    Quotes hide keys, and backslashes escape within them. In CEF quotes hide nothing, and backslashes escape anywhere.
    """
    content, offsets = characters(text)
    lines, starts, equals = _find_keys(content, offsets, delimiters)
    if not cef:
        shown = ~_within_quotes(content, offsets, lines, equals)
        lines, starts, equals = lines[shown], starts[shown], equals[shown]
    ends = np.minimum(np.append(starts[1:], len(content)), offsets[lines + 1])
    ends -= ends < offsets[lines + 1]  # The delimiter.
    # These borders make an array in which each pair is a key, a sign, a value and a gap.
    parts = from_characters(content, np.append(np.column_stack([starts, equals, equals + 1, ends]), len(content)))
    keys, values = (parts.take(np.arange(first, len(parts), 4)) for first in (0, 2))
    return Pairs(lines, keys.dictionary_encode(), _plain(values, cef))


def _find_keys(content: np.ndarray, offsets: np.ndarray, delimiters: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns each key's line, its start, and the place of its equals sign."""
    breaks = np.append(-1, np.flatnonzero(np.frombuffer(content.tobytes().translate(_ENDS_KEY), bool)))
    signs = np.flatnonzero(content[breaks[1:]] == _EQUALS)
    equals = breaks[signs + 1]
    lines = np.repeat(np.arange(len(delimiters)), np.diff(np.searchsorted(equals, offsets)))
    starts = np.maximum(breaks[signs] + 1, offsets[lines])
    sound = (starts < equals) & ((starts == offsets[lines]) | (content[starts - 1] == delimiters[lines]))
    return lines[sound], starts[sound], equals[sound]


def _within_quotes(content: np.ndarray, offsets: np.ndarray, lines: np.ndarray, places: np.ndarray) -> np.ndarray:
    quotes = np.flatnonzero(content == _QUOTE)
    quotes = quotes[~_escaped(content, quotes)]
    if not len(quotes):
        return np.zeros(len(places), bool)
    before = np.searchsorted(quotes, places)
    is_open = (before - np.searchsorted(quotes, offsets)[lines]) % 2 == 1
    return is_open & (content[quotes[before - 1] - 1] == _EQUALS)  # A quote in the middle of a value opens nothing.


def _escaped(content: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Whether an odd number of backslashes stands before each place."""
    slashes = np.flatnonzero(content == _BACKSLASH)
    run_starts = np.maximum.accumulate(np.where(np.diff(slashes, prepend=-2) > 1, slashes, 0))
    return np.isin(places - 1, slashes[(slashes - run_starts) % 2 == 0])


def _plain(values: pa.Array, cef: bool) -> pa.Array:
    """Drops padding, quotes and escapes. `\\n` stays, since many products leave the backslash in `CORP\\nina` bare."""
    values = pc.ascii_trim_whitespace(values) if cef else pc.ascii_rtrim(pc.ascii_ltrim_whitespace(values), " \t\r\n,;")
    quoted = pc.and_(pc.starts_with(values, '"'), pc.ends_with(values, '"'))
    values = pc.if_else(quoted, pc.utf8_slice_codeunits(values, 1, -1), values)
    if not may_hold(values, b"\\"):
        return values
    escaped = pc.and_(pc.match_substring(values, "\\"), pc.or_(quoted, cef))
    return pc.replace_with_mask(values, escaped, unescaped(values.filter(escaped)))


def unescaped(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r'\\([\\="|])', r"\1") if may_hold(text, b"\\") else text

"""A tally is one text cell that says how often each name was met: `excel.exe=2;outlook.exe=7`.

One cell of plain text survives CSV, a Splunk index and a Graylog message alike. Names are sorted and percent-escaped.
Past MAX_NAMES the rarest are summed under OTHERS. An empty tally is null.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.grouping import distinct, ranked, run_starts, spans
from ueba.features.columns import OTHERS

MAX_NAMES = 1000
_ESCAPES = (("%", "%25"), (";", "%3B"), ("=", "%3D"), ('"', "%22"), ("\n", "%0A"), ("\r", "%0D"))
_MOST_DIGITS = 18
_BLOCK_PAIRS = 1 << 17  # text is made in blocks, which stay in cache and far below Arrow's 2 GB per array


class Tallies(NamedTuple):
    """A column of tallies as parallel arrays, ordered by row: `names[code[i]]` was met `count[i]` times in `row[i]`."""

    row: np.ndarray
    code: np.ndarray
    count: np.ndarray  # type: ignore[assignment]  # hides tuple.count
    names: list[str]


def parse(column: pa.Array | pa.ChunkedArray) -> Tallies:
    """Reads a column of tallies. `names` is sorted, and may include OTHERS. A name without a count counts once."""
    cells = pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    lists = pc.split_pattern(cells.cast(pa.string()), ";")
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    # Pairs repeat a great deal, so only the distinct ones are taken apart.
    pairs = pc.list_flatten(lists).dictionary_encode().combine_chunks()
    escaped, counts = _names_and_counts(pairs.dictionary)
    encoded = _unescape(escaped).dictionary_encode()
    names, rank = ranked(encoded.dictionary)
    row, pair = np.arange(len(cells)).repeat(lengths), pairs.indices.to_numpy().astype(np.intp)
    code, count = rank[encoded.indices.to_numpy()].take(pair), counts.take(pair)
    if len(names) and not names[0].as_py():  # from cells that were empty text
        named = code > 0
        return Tallies(row[named], code[named] - 1, count[named], names[1:].to_pylist())
    return Tallies(row, code, count, names.to_pylist())


def hours(found: Tallies) -> np.ndarray:
    """The hour of each entry in a tally of hours."""
    return np.array([int(name[:2]) % 24 if name.isdecimal() else 0 for name in found.names], int).take(found.code)


class TallyWriter:
    """Makes tally columns over one sorted array of names."""

    def __init__(self, names: pa.Array) -> None:
        self._others = len(names)
        self._names = pa.concat_arrays([_escape(names), pa.array([OTHERS], names.type)])

    def column(self, rows: int, row: np.ndarray, code: np.ndarray, count: np.ndarray) -> pa.ChunkedArray:
        """Takes distinct (row, code) pairs in ascending order."""
        bounds = np.concatenate([[0], np.cumsum(np.bincount(row, minlength=rows))])
        cuts = np.unique(np.concatenate([[0], row[_BLOCK_PAIRS::_BLOCK_PAIRS], [rows]]))
        blocks = []
        for first, last in spans(cuts):
            pairs = slice(bounds[first], bounds[last])
            blocks.append(self._block(np.diff(bounds[first : last + 1]), code[pairs], count[pairs]))
        return pa.chunked_array(blocks, pa.string())

    def _block(self, lengths: np.ndarray, code: np.ndarray, count: np.ndarray) -> pa.Array:
        if lengths.max() > MAX_NAMES:
            lengths, code, count = self._capped(lengths, code, count)
        if not len(code):
            return pa.nulls(len(lengths), pa.string())
        bounds, filled = np.concatenate([[0], np.cumsum(lengths)]), lengths > 0
        # A piece is "name=count", and then ";" unless it ends its cell. Only the distinct ones are spelled out.
        counts, count_code = distinct(count)
        keys = 2 * (code.astype(np.int64) * len(counts) + count_code)
        keys[bounds[1:][filled] - 1] += 1
        keys, piece = distinct(keys)
        code, count_code, ends = np.unravel_index(keys, (len(self._names), len(counts), 2))
        names, numbers = self._names.take(code).cast(pa.string()), pa.array(counts[count_code]).cast(pa.string())
        pieces = pc.binary_join_element_wise(names, "=", numbers, pc.if_else(ends == 1, "", ";"), "").take(piece)
        # The pieces already lie end to end, so the cells are the same bytes with fewer offsets.
        _, offsets, text = pieces.buffers()
        offsets = pa.py_buffer(np.frombuffer(offsets, np.int32, len(pieces) + 1).take(bounds))
        return pa.StringArray.from_buffers(len(lengths), offsets, text, pa.array(filled).buffers()[1])

    def _capped(self, lengths: np.ndarray, code: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, ...]:
        """Folds all but each row's most frequent names, ties going to the earlier name, into OTHERS."""
        row = np.repeat(np.arange(len(lengths)), lengths)
        place = np.arange(len(row)) - (np.cumsum(lengths) - lengths)[row]
        code = code.astype(np.int64)
        code[np.lexsort((-count, row))[place >= MAX_NAMES]] = self._others
        order = np.lexsort((code, row))
        starts = run_starts(row * (self._others + 1) + code[order])
        return (
            np.minimum(lengths, MAX_NAMES + 1),
            code[order][starts],
            np.add.reduceat(count[order], starts, dtype=np.int64),
        )


def _names_and_counts(pairs: pa.Array) -> tuple[pa.Array, np.ndarray]:
    halves = pc.split_pattern(pairs, "=", max_splits=1, reverse=True)
    bounds = halves.offsets.to_numpy()
    name, digits = halves.values.take(bounds[:-1]), halves.values.take(bounds[1:] - 1)
    counted = pc.ascii_is_decimal(digits).to_numpy(zero_copy_only=False)
    counted = counted & (np.diff(bounds) == 2) & (pc.binary_length(digits).to_numpy() <= _MOST_DIGITS)
    if not counted.all():
        name, digits = pc.if_else(counted, name, pairs), pc.if_else(counted, digits, "1")
    return name, digits.cast(pa.int64()).to_numpy()


def _escape(names: pa.Array) -> pa.Array:
    for plain, escaped in _ESCAPES:
        names = pc.replace_substring(names, plain, escaped)
    # Never undone, so that nothing can pass for the remainder.
    return pc.replace_substring(names, OTHERS, "%28" + OTHERS[1:])


def _unescape(names: pa.Array) -> pa.Array:
    for plain, escaped in reversed(_ESCAPES) if pc.match_substring(names, "%").true_count else ():
        names = pc.replace_substring(names, escaped, plain)
    return names

"""Grouping on integer arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, in no promised order, and each key's place among them."""
    encoded = pa.array(keys).dictionary_encode()
    return encoded.dictionary.to_numpy(), encoded.indices.to_numpy()


def ranked(names: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The names in order, and the place of each in that order."""
    order = pc.sort_indices(names).to_numpy().astype(np.int64)
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    return names.take(order), rank


def renamed(names: pa.Array, renames: Mapping[str, str | None]) -> pa.Array:
    place = pc.index_in(names, pa.array(list(renames), names.type))
    return pc.if_else(place.is_valid(), pa.array(list(renames.values()), names.type).take(place), names)


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(_run_begins(keys))


def spans(cuts: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each cut with the next."""
    return zip(cuts[:-1].tolist(), cuts[1:].tolist())


def in_order(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `distinct`, but ascending. Keys may not be negative."""
    keys, order = _sorted_together(keys, np.arange(len(keys)))
    begins = _run_begins(keys)
    place = np.empty(len(keys), np.int64)
    place[order] = np.cumsum(begins) - 1
    return keys[begins], place


def totals(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the sum of the counts of each. Neither may be negative."""
    keys, counts = _sorted_together(keys, counts)
    ends = np.flatnonzero(np.roll(_run_begins(keys), -1))
    return keys.take(ends), np.diff(np.cumsum(counts, out=counts).take(ends), prepend=0)


def _sorted_together(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value_bits = int(values.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + value_bits > 63:
        order = np.argsort(keys)
        return keys[order], values[order].astype(np.int64)
    # Sorting one packed array is several times faster than sorting by index.
    packed = np.left_shift(keys, value_bits, dtype=np.int64)
    packed |= values
    packed.sort()
    values = packed & ((1 << value_bits) - 1)
    packed >>= value_bits
    return packed, values


def _run_begins(keys: np.ndarray) -> np.ndarray:
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return begins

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
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def spans(cuts: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each cut with the next."""
    return zip(cuts[:-1].tolist(), cuts[1:].tolist())


def totals(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the sum of the counts of each. Neither may be negative."""
    if not len(keys):
        return keys, counts
    count_bits = int(counts.max()).bit_length()
    if int(keys.max()).bit_length() + count_bits < 64:
        # Sorting one packed array is several times faster than sorting by index.
        packed = keys << count_bits
        packed |= counts
        packed.sort()
        keys, counts = packed >> count_bits, packed & ((1 << count_bits) - 1)
    else:
        order = np.argsort(keys)
        keys, counts = keys[order], counts[order].astype(np.int64)
    starts = run_starts(keys)
    return keys[starts], np.add.reduceat(counts, starts)

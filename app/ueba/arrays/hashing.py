"""Hashes that are the same in every process. State holds these in place of names."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import coded

_FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93


def hashed(names: Iterable[str], kind: str = "") -> np.ndarray:
    """64 bits for each name."""
    digests = b"".join([blake2b(f"{kind}:{name}".encode(), digest_size=8).digest() for name in names])
    return np.frombuffer(digests, "<u8")


def hashed_cells(column: pa.Array) -> np.ndarray:
    """The hash of each cell, or 0 for a null."""
    codes, names = coded(column)
    return np.append(hashed(names), np.uint64(0))[codes]


def combined(*parts: np.ndarray) -> np.ndarray:
    """One hash from several columns of hashes or numbers."""
    result = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        result = (result ^ part.view(np.uint64)) * np.uint64(_FIRST) + np.uint64(1)
        result = (result ^ result >> np.uint64(32)) * np.uint64(_SECOND)
        result ^= result >> np.uint64(29)
    return result


def uncombined(first: np.ndarray, both: np.ndarray) -> np.ndarray:
    """The `second` for which `both` is `combined(first, second)`."""
    result = (both ^ both >> np.uint64(29) ^ both >> np.uint64(58)) * np.uint64(pow(_SECOND, -1, 1 << 64))
    result = ((result ^ result >> np.uint64(32)) - np.uint64(1)) * np.uint64(pow(_FIRST, -1, 1 << 64))
    return result ^ combined(first)

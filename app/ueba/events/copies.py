"""Finds the records that were delivered more than once."""

from __future__ import annotations

from functools import cache

import numpy as np
import pyarrow as pa

from ueba.arrays.hashing import combined
from ueba.events.distinct import spread
from ueba.files.columns import characters, is_valid

_POSITIONS = 256


class Copies:
    """A copy has an earlier event's `event_id` and all its content, since some sites give a kind of event as its id.

    It remembers eight bytes for each event with an id, in sorted runs that at least halve in length.
    """

    def __init__(self) -> None:
        self._seen: list[np.ndarray] = []

    def among(self, columns: dict[str, pa.Array], rows: np.ndarray) -> np.ndarray:
        """A mask of the copies among the chosen `rows`. Text must be dictionary-encoded."""
        copies = np.zeros(len(rows), bool)
        if "event_id" not in columns:
            return copies
        chosen = np.flatnonzero(rows & is_valid(columns["event_id"]))
        digests, first = np.unique(_digests(columns)[chosen], return_index=True)
        for seen in self._seen:
            fresh = seen.take(seen.searchsorted(digests), mode="clip") != digests
            digests, first = digests[fresh], first[fresh]
        copies[chosen] = True
        copies[chosen[first]] = False
        while self._seen and len(self._seen[-1]) < 2 * len(digests):
            digests = np.sort(np.concatenate([self._seen.pop(), digests]), kind="stable")
        self._seen += [digests] * bool(len(digests))
        return copies


def _digests(columns: dict[str, pa.Array]) -> np.ndarray:
    """An empty cell adds nothing, so the digest does not depend on which columns a batch happens to have."""
    total = np.zeros(len(columns["_time"]), np.uint64)
    for name, column in columns.items():
        salt = _tabulated(pa.array([name]))
        if pa.types.is_dictionary(column.type):
            values = combined(_tabulated(column.dictionary) ^ salt)
            if name == "action":  # Success is what an absent one means.
                values[0] = 0
            total += spread(column, values, np.uint64(0))
        else:
            numbers = column.cast(pa.float64()).fill_null(0).to_numpy()
            total += combined(numbers.view(np.uint64) ^ salt) * is_valid(column)
    return total


def _tabulated(text: pa.Array) -> np.ndarray:
    """Tabulation hashing, which numpy does far faster than Python can call a hash function on each of many ids."""
    content, offsets = characters(text)
    sizes = np.diff(offsets)
    position = (np.arange(len(content), dtype=np.int32) - offsets[:-1].repeat(sizes)) % _POSITIONS
    hashes = np.zeros(len(text), np.uint64)
    hashes[sizes > 0] = np.add.reduceat(_table().take(position << 8 | content), offsets[:-1][sizes > 0])
    return hashes


@cache
def _table() -> np.ndarray:
    return combined(np.arange(_POSITIONS << 8))

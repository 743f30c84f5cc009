"""What recurs each month. A peak that came at about this time in both of the last two months is expected."""

from __future__ import annotations

import numpy as np

from ueba.arrays.frames import concat, lookup, take
from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.options import DAY

OWNER = "peaks"
# A month's last weekday, or its first Monday, moves about this much.
_DAYS_BACK = (np.arange(26, 36), np.arange(56, 66))
_DAY_BITS = 24


def recurring(batch: Batch, row: np.ndarray, column: np.ndarray, scaled: np.ndarray, columns: int) -> np.ndarray:
    """For each of a batch's peaks, the lower of the last two months' peaks in its signal, or 0 without them."""
    found = {"user": batch.user[row], "column": column, "day": batch.day[row], "scaled": scaled}
    stored = batch.recall(OWNER, take(found, slice(0)))

    def keys_of(peaks: dict[str, np.ndarray]) -> np.ndarray:
        return ((batch.users.searchsorted(peaks["user"]) * columns + peaks["column"]) << _DAY_BITS) + peaks["day"]

    def daily(chosen: np.ndarray) -> dict[str, np.ndarray]:
        peaks = concat([stored, take(found, chosen)])
        peaks = take(peaks, np.lexsort((-peaks["scaled"], keys_of(peaks))))
        return take(peaks, Runs.of(keys_of(peaks)).starts)

    kept = daily((batch.teaches & batch.closing)[row])
    oldest = batch.closed[batch.users.searchsorted(kept["user"])] / DAY - _DAYS_BACK[-1][-1] - 1
    batch.keep(OWNER, take(kept, kept["day"] >= oldest))

    known, asked = daily(batch.teaches[row]), keys_of(found)[:, None]
    months = (lookup(keys_of(known), known["scaled"], (asked - back).ravel()) for back in _DAYS_BACK)
    return np.minimum(*(month.reshape(len(row), -1).max(axis=1) for month in months)) if len(row) else scaled

"""The user-day (UTC) is the unit of budgets and of detection figures, at every level of rows."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.columns import numbers, texts
from ueba.errors import InputError
from ueba.options import DAY

ABSENT = -1
_DAY_BITS = 32


class UserDays:
    """The distinct user-days of some rows."""

    def __init__(self, rows: pa.Table) -> None:
        self._users = texts(rows, "user").unique()
        self._keys = np.unique(self._keys_of(rows))

    def __len__(self) -> int:
        return len(self._keys)

    def places(self, rows: pa.Table) -> np.ndarray:
        """Each row's place among the user-days, or ABSENT."""
        return pc.index_in(self._keys_of(rows), pa.array(self._keys)).fill_null(ABSENT).to_numpy()

    def highest(self, rows: pa.Table, values: np.ndarray) -> np.ndarray:
        """Each user-day's highest value among the rows, or minus infinity."""
        highest = np.full(len(self) + 1, -np.inf)  # the spare place takes ABSENT
        np.fmax.at(highest, self.places(rows), values)
        return highest[:-1]

    def among(self, rows: pa.Table) -> np.ndarray:
        """Whether each user-day has one of the rows."""
        return self.highest(rows, np.ones(len(rows))) > 0

    def _keys_of(self, rows: pa.Table) -> np.ndarray:
        user = pc.index_in(texts(rows, "user"), self._users).fill_null(ABSENT).to_numpy().astype(np.int64)
        return (user << _DAY_BITS) + np.nan_to_num(numbers(rows, "_time") // DAY).astype(np.int64)


def require_scores(rows: pa.Table, *names: str) -> None:
    if missing := [name for name in ("_time", "user", *names) if name not in rows.column_names]:
        raise InputError(f"The rows have no {' or '.join(missing)}; give rows that have been scored.")


def between(rows: pa.Table, start: float | None = None, end: float | None = None) -> pa.Table:
    """The rows from `start` and before `end`, in epoch seconds."""
    times = numbers(rows, "_time")
    return rows.filter((times >= (-np.inf if start is None else start)) & (times < (np.inf if end is None else end)))

"""The user-day, by the user's own calendar, is the unit of budgets and of detection figures, at every level of rows."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import numbers, texts
from ueba.errors import InputError
from ueba.events.clock import utc_offsets
from ueba.events.times import epoch_seconds
from ueba.features import tallies
from ueba.features.columns import hours_column, kinds_in
from ueba.options import DAY, HOUR

ABSENT = -1
_DAY_BITS = 32
_HOURS = {f"{hour:02}": hour for hour in range(24)}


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
        return (user << _DAY_BITS) + np.nan_to_num(dates_of(rows) // DAY).astype(np.int64)


def times_of(rows: pa.Table) -> np.ndarray:
    """Epoch seconds, however they are written; NaN where a row has none."""
    return epoch_seconds(rows["_time"]) if "_time" in rows.column_names else np.full(len(rows), np.nan)


def offsets_of(rows: pa.Table) -> np.ndarray:
    """The seconds from UTC to each row's local time, in the middle of its window."""
    middle = np.nan_to_num(times_of(rows) + np.nan_to_num(numbers(rows, "span")) / 2)
    return utc_offsets(middle, texts(rows, "tz")) if "tz" in rows.column_names else np.zeros(len(rows))


def dates_of(rows: pa.Table) -> np.ndarray:
    """Each row's date in its user's zone, as the epoch seconds of that date in UTC."""
    return (times_of(rows) + np.nan_to_num(numbers(rows, "span")) / 2 + offsets_of(rows)) // DAY * DAY


def events_by_hour(rows: pa.Table) -> np.ndarray:
    """(rows, 24): each window row's events by UTC hour. Other rows have none."""
    counts = np.zeros((len(rows), DAY // HOUR))
    for kind in kinds_in(rows.column_names):
        hours = tallies.parse(rows[hours_column(kind)])
        hour = np.array([_HOURS.get(name, ABSENT) for name in hours.names], int)[hours.code]
        np.add.at(counts, (hours.row, hour), hours.count * (hour != ABSENT))
    return counts


def require_scores(rows: pa.Table, *names: str) -> None:
    if missing := [name for name in ("_time", "user", *names) if name not in rows.column_names]:
        raise InputError(f"The rows have no {' or '.join(missing)}; give rows that have been scored.")


def between(rows: pa.Table, start: float | None = None, end: float | None = None) -> pa.Table:
    """The rows from `start` and before `end`, in epoch seconds."""
    times = times_of(rows)
    return rows.filter((times >= (-np.inf if start is None else start)) & (times < (np.inf if end is None else end)))

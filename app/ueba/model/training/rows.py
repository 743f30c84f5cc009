"""Which rows training takes."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.baselines.history import KEY, TIME, USER
from ueba.errors import InputError
from ueba.notes import Notes
from ueba.options import DAY
from ueba.signals.rows import Prepared, level_of

FEWEST_DAYS, FEWEST_ROWS = 7, 14
_STRAY_GAP_DAYS, _STRAY_SHARE = 90, 0.02
_PRETEND_DAYS = 60


def level_and_span(rows: pa.Table, by_fields: bool) -> tuple[str, int | None]:
    """The span, in seconds, is None for all but window rows."""
    if not len(rows):
        raise InputError("There are no rows to train on; widen the time range or check the search.")
    level = "table" if by_fields else level_of(rows)
    if level is None:
        raise InputError(
            "These are not feature rows, which have _time, user, and span or hour; "
            "pass events through uebafeatures (ueba features) first, or name numeric fields with fields=."
        )
    if level != "window":
        return level, None
    spans = np.unique(numbers(rows, "span"))
    if len(spans := spans[spans > 0]) != 1:
        raise InputError("The rows do not share one span; train on windows of one length.")
    return level, int(spans[0])


def training_rows(prepared: Prepared, level: str, notes: Notes) -> pa.Table:
    """The rows less those with stray dates. Refuses too short a history."""
    table = prepared.table
    if not prepared.timed:  # History is kept by day, so the rows are dealt into days by their content.
        days = (table[KEY].to_numpy() % np.uint64(_PRETEND_DAYS)).astype(float)
        table = table.set_column(table.column_names.index(TIME), TIME, pa.array(days * DAY))
        table = table.sort_by([(name, "ascending") for name in (USER, TIME, KEY)])
    time = table[TIME].to_numpy()
    stray = _stray(time)
    notes.count("Rows left out of training for a date far from all others", np.count_nonzero(stray))
    days = len(np.unique(time[~stray] // DAY))
    if level != "table" and days < FEWEST_DAYS:
        raise InputError(f"The rows cover {days} of the {FEWEST_DAYS} days that training needs; give 30 or more.")
    if np.count_nonzero(~stray) < FEWEST_ROWS:
        raise InputError(f"Training needs at least {FEWEST_ROWS} usable rows; give a longer history.")
    return table.filter(~stray) if stray.any() else table


def _stray(time: np.ndarray) -> np.ndarray:
    """A few rows far from all others, as from a wrong clock."""
    days, day, rows = np.unique(time // DAY, return_inverse=True, return_counts=True)
    stretch = np.cumsum(np.diff(days, prepend=days[:1]) > _STRAY_GAP_DAYS)
    return (np.bincount(stretch, rows) <= max(_STRAY_SHARE * len(time), 1))[stretch][day]

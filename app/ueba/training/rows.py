"""Which rows training takes, and the sample of them that it fits on."""

from __future__ import annotations

import time as clock

import numpy as np
import pyarrow as pa

from ueba.columns import numbers
from ueba.errors import InputError
from ueba.frames import Runs
from ueba.history.batch import KEY, TIME, USER
from ueba.measures.levels import Prepared, level_of
from ueba.notes import Notes
from ueba.options import DAY

FEWEST_DAYS, FEWEST_ROWS = 7, 14
SAMPLE_CELLS = 8_000_000  # rows times measures
_STRAY = 10 * 365 * DAY
_PRETEND_DAYS = 60


def level_and_span(rows: pa.Table, by_fields: bool) -> tuple[str, int | None]:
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
    table = prepared.table
    if not prepared.timed:  # History is kept by day, so the rows are dealt into days by their content.
        days = (table[KEY].to_numpy() % np.uint64(_PRETEND_DAYS)).astype(float)
        table = table.set_column(table.column_names.index(TIME), TIME, pa.array(days * DAY))
        table = table.sort_by([(name, "ascending") for name in (USER, TIME, KEY)])
    time = table[TIME].to_numpy()
    middle, tomorrow = np.median(time) if len(time) else 0, clock.time() + DAY
    stray = (np.abs(time - middle) > _STRAY) | ((time > tomorrow) & (middle < tomorrow) & (time > middle + 365 * DAY))
    notes.count("Rows left out of training for a date far from all others", np.count_nonzero(stray))
    days = len(np.unique(time[~stray] // DAY))
    if level != "table" and days < FEWEST_DAYS:
        raise InputError(f"The rows cover {days} of the {FEWEST_DAYS} days that training needs; give 30 or more.")
    if np.count_nonzero(~stray) < FEWEST_ROWS:
        raise InputError(f"Training needs at least {FEWEST_ROWS} usable rows; give a longer history.")
    return table.filter(~stray) if stray.any() else table


def sample(table: pa.Table, rows: int) -> pa.Table:
    """The first users by hash, which is a seeded draw. No user fills more than a twentieth of it."""
    if len(table) <= rows:
        return table
    users = Runs.of(table[USER].to_numpy())
    lengths = np.minimum(users.lengths, max(rows // 20, rows // len(users.lengths)))
    taken = Runs(np.where(np.cumsum(lengths) - lengths < rows, lengths, 0))
    return table.take(users.starts[taken.of_row] + taken.rank)


def settled_from(table: pa.Table) -> float:
    """Before this time everything looks new, so it says nothing of what is rare."""
    days = np.unique(table[TIME].to_numpy() // DAY)
    return float(days[min(21, len(days) // 3)] * DAY)

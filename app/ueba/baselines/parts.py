"""A window's events may come in several rows. Rows of further events add up, and a resent one replaces."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array, numbers, texts
from ueba.arrays.runs import Runs
from ueba.baselines.history import TIME, USER
from ueba.events.measurements import field_measured, samples_column
from ueba.features import columns, tallies
from ueba.features.columns import FIRST_EVENT, LAST_EVENT, count_column, hours_column, kinds_in

# Every other number is added, and every other text is a tally.
_EXTREMES = {FIRST_EVENT: np.fmin, LAST_EVENT: np.fmax, columns.SENSITIVITY: np.fmax}
TRAITS = ("user", "group", "tz", "priority", "end_date", columns.OWN_DOMAINS)
_AS_THE_FIRST = (*TRAITS, "span", columns.WORKSTATION, *columns.GAP_COLUMNS.values())


def windows_of(parts: pa.Table) -> Runs:
    return Runs.of(parts[USER].to_numpy(), parts[TIME].to_numpy())


def standing(parts: pa.Table, stored: np.ndarray) -> np.ndarray:
    """Which of the sorted rows count. Of those that may share events the fullest does, and else the earlier one.

    `stored` marks those that counted before. They stand if the rest would leave their window with fewer events.
    """
    windows = windows_of(parts)
    stands = windows.lengths[windows.of_row] == 1
    rivals = np.flatnonzero(~stands)
    if not len(rivals):
        return stands
    rows, window = parts.take(rivals), windows.of_row[rivals]
    kinds = kinds_in(rows.column_names)
    events = sum((np.nan_to_num(numbers(rows, count_column(kind))) for kind in kinds), np.zeros(len(rows)))
    first, last = np.nan_to_num(numbers(rows, FIRST_EVENT), nan=-np.inf), numbers(rows, LAST_EVENT)
    last, hours = np.nan_to_num(last, nan=np.inf), _hours(rows, kinds)

    kept, waiting = np.zeros(len(rows), bool), np.lexsort((-events, window))
    while len(waiting):
        runs = Runs.of(window[waiting])
        fullest = waiting[runs.starts][runs.of_row]
        kept[fullest] = True
        apart = (first[waiting] > last[fullest]) | (last[waiting] < first[fullest])
        apart |= ~(hours[waiting] & hours[fullest]).any(axis=1) & hours[waiting].any(axis=1)
        waiting = waiting[apart & (waiting != fullest)]
    shrunk = np.bincount(window, events * kept) < np.bincount(window, events * stored[rivals])
    stands[rivals] = np.where(shrunk[window], stored[rivals], kept)
    return stands


def added_up(parts: pa.Table) -> pa.Table:
    """One row for each window of the sorted rows."""
    windows = windows_of(parts)
    if len(windows.starts) == len(parts):
        return parts
    rows = {name: _added(name, parts[name], windows) for name in parts.column_names}
    for name in parts.column_names:
        if (field := field_measured(name)) and samples_column(field) in rows:
            rows[name] = _mean(numbers(parts, name), numbers(parts, samples_column(field)), windows)
    if columns.HOSTS in rows:  # It is counted again from the tallies.
        rows[columns.HOSTS] = pc.if_else(windows.lengths > 1, None, rows[columns.HOSTS])
    return pa.table(rows)


def _added(name: str, column: pa.ChunkedArray, windows: Runs) -> pa.Array:
    if name in _AS_THE_FIRST or name.startswith("_"):
        return as_array(column.take(windows.starts))
    if column.type == pa.float64():
        values = column.to_numpy()
        known = windows.count(~np.isnan(values)) > 0
        operation = _EXTREMES.get(name, np.add)
        return pa.array(windows.reduce(operation, values if name in _EXTREMES else np.nan_to_num(values)), mask=~known)
    cells = as_array(column)
    filled = windows.count(cells.is_valid().to_numpy(zero_copy_only=False))
    lists = pa.LargeListArray.from_arrays(np.append(0, filled.cumsum()), cells.drop_null(), mask=pa.array(filled == 0))
    return pc.binary_join(lists, pa.scalar(";", cells.type))


def _mean(means: np.ndarray, samples: np.ndarray, windows: Runs) -> pa.Array:
    weights = np.nan_to_num(samples) * ~np.isnan(means)
    total = windows.reduce(np.add, weights)
    return pa.array(windows.reduce(np.add, np.nan_to_num(means) * weights) / np.maximum(total, 1), mask=total == 0)


def _hours(rows: pa.Table, kinds: list[str]) -> np.ndarray:
    """(rows, kinds): a bit for each hour that has events."""
    bits = np.zeros((len(rows), len(kinds)), np.int32)
    for place, kind in enumerate(kinds):
        found = tallies.parse(texts(rows, hours_column(kind)))
        np.bitwise_or.at(bits[:, place], found.row, 1 << tallies.hours(found).astype(np.int32))
    return bits

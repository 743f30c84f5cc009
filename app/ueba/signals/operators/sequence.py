"""One kind of event and then another, such as refusals and then a success."""

from __future__ import annotations

from collections import abc
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.baselines.batch import Batch
from ueba.events.clock import STEP
from ueba.features import tallies
from ueba.features.columns import step_column
from ueba.files.columns import is_valid
from ueba.options import DAY, HOUR, seconds_in
from ueba.signals.context import Context, Reading
from ueba.signals.operators.base import SELECTOR, Operator, shown
from ueba.signals.signal import Signal

_STEPS = ("first", "then")


class Sequence(Operator):
    """How many `first` events came `within` the time before a `then` event, if they are `at_least` so many.

    Window rows know the events only to the quarter hour, so there `within` is rounded up to whole quarters. They
    know no time for a signal, so a first step that tests signals may be anywhere in the row.
    """

    settings: ClassVar[abc.Mapping[str, Any]] = {"first": SELECTOR, "then": SELECTOR, "within": str, "show": str}
    required = (*_STEPS, "within")
    reason = "Completed the sequence {name}, after {count:event}"

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, within = context.batch, seconds_in(signal.settings["within"])
        if batch.level == "window" and any(name in context.signals.column for name in signal.selectors["first"].fields):
            counts = is_valid(batch.texts(step_column(signal.name, "then"))) & context.select(signal.selectors["first"])
        elif batch.level == "window":
            counts = _in_windows(signal.name, batch, within, signal.selectors["first"].at_least)
        else:
            first, then = (context.select(signal.selectors[step]) for step in _STEPS)
            last = batch.previous(first | then)
            counts = batch.recent(batch.numbers("count", 1) * first, within) * (then & (last >= 0) & first[last])
        return Reading(counts * (counts >= signal.selectors["first"].at_least), shown(signal, context))

    def columns(self, signal: Signal) -> abc.Sequence[str]:
        return [step_column(signal.name, step) for step in _STEPS]


def _in_windows(name: str, batch: Batch, within: int, at_least: int) -> np.ndarray:
    first_row, first_time, count = _steps(batch, step_column(name, "first"))
    # The last step may be as common as a logon, so it is read only near enough of the first.
    near = batch.recent(np.bincount(first_row, count, batch.size), within + DAY + HOUR) >= at_least
    row, time, _ = _steps(batch, step_column(name, "then"), near)
    # Complex numbers sort by their real part and then the imaginary: here by user and then time.
    firsts = batch.member[first_row] + 1j * first_time
    order = np.argsort(firsts)
    firsts, totals = firsts[order], np.append(0, count[order].cumsum())
    start = firsts.searchsorted(batch.member[row] + 1j * ((time - within) // STEP * STEP))
    most = np.zeros(batch.size)
    np.maximum.at(most, row, totals[firsts.searchsorted(batch.member[row] + 1j * time, "right")] - totals[start])
    return most


def _steps(batch: Batch, column: str, chosen: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, epoch time and count of each entry in a step's tallies."""
    rows = np.arange(batch.size * batch.has(column)) if chosen is None else np.flatnonzero(chosen & batch.has(column))
    if not len(rows):
        return rows, np.zeros(0), rows
    found = tallies.parse(batch.texts(column).take(rows))
    clocks = pc.strptime(pa.array(found.names, pa.string()), "%H:%M:%S", "s", error_is_null=True)
    row, second = rows[found.row], clocks.cast(pa.int64()).fill_null(0).to_numpy()[found.code]
    return row, batch.time[row] + (second - batch.time[row]) % DAY, found.count

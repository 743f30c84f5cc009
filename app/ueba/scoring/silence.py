"""Notices a source that fell silent for everyone: one warning about the source, and no alerts about people."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.arrays.frames import Frame
from ueba.baselines.history import TIME
from ueba.notes import Notes
from ueba.options import DAY
from ueba.signals.observer import Observer
from ueba.signals.signal import Signal

_USUAL_FROM = 0.3  # the share of rows that have the activity
_EXPECTED_ROWS = 10
_DAY, _ROWS = "_day", "_rows"


def daily_activity(table: pa.Table, observer: Observer) -> Frame:
    """Each day, its number of rows, and by signal how many of them have each usual activity. Several may be joined."""
    days, day, rows = np.unique(table[TIME].to_numpy() // DAY, return_inverse=True, return_counts=True)
    having = {signal.name: np.bincount(day, numbers(table, signal.name) > 0) for signal, _ in _usual(observer)}
    return {_DAY: days, _ROWS: rows, **having}


def report_silence(activity: Frame, observer: Observer, usual_rows: float, notes: Notes) -> None:
    """Looks at days with half the `usual_rows` or more, so that a night or a holiday is no outage."""
    days, day = np.unique(activity[_DAY], return_inverse=True)
    rows = np.bincount(day, activity[_ROWS])
    for signal, p_present in _usual(observer):
        watched = (rows >= usual_rows / 2) & (rows * p_present >= _EXPECTED_ROWS)
        silent = days[watched & (np.bincount(day, activity[signal.name]) == 0)]
        if len(silent):
            first = f"{datetime.fromtimestamp(silent[0] * DAY, timezone.utc):%Y-%m-%d}"
            notes.count(f"Days on which the source of {signal.kind} events was silent for everyone", len(silent), first)


def _usual(observer: Observer) -> Iterator[tuple[Signal, float]]:
    for signal, p_present in zip(observer.signals, observer.priors["p_present"][-1]):
        if signal.kind and signal.counts_an_activity and p_present >= _USUAL_FROM:
            yield signal, p_present

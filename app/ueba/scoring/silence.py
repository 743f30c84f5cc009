"""Notices a source that fell silent for everyone: one warning about the source, and no alerts about people."""

from __future__ import annotations

from datetime import datetime, timezone

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.baselines.history import TIME
from ueba.notes import Notes
from ueba.options import DAY
from ueba.signals.observer import Observer

_USUAL_FROM = 0.3  # the share of rows that have the activity
_EXPECTED_ROWS = 10


def report_silence(table: pa.Table, observer: Observer, usual_rows: float, notes: Notes) -> None:
    """Looks at days with half the `usual_rows` or more, so that a night or a holiday is no outage."""
    days, day, rows = np.unique(table[TIME].to_numpy() // DAY, return_inverse=True, return_counts=True)
    for signal, p_present in zip(observer.signals, observer.priors["p_present"][-1]):
        if signal.kind and signal.counts_an_activity and p_present >= _USUAL_FROM:
            watched = (rows >= usual_rows / 2) & (rows * p_present >= _EXPECTED_ROWS)
            silent = days[watched & (np.bincount(day, numbers(table, signal.name) > 0) == 0)]
            if len(silent):
                first = f"{datetime.fromtimestamp(silent[0] * DAY, timezone.utc):%Y-%m-%d}"
                cause = f"Days on which the source of {signal.kind} events was silent for everyone"
                notes.count(cause, len(silent), first)

"""Notices a source that fell silent for everyone: one warning about the source, and no alerts about people."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.baselines.batch import TIME
from ueba.notes import Notes
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.model.stored import Model

_USUAL_FROM = 0.3  # the share of rows that have the activity
_EXPECTED_ROWS = 10


def report_silence(table: pa.Table, model: Model, notes: Notes) -> None:
    """Looks at days on which a fair part of the company was active, so that a night or a holiday is no outage."""
    if model.level != "window":
        return
    days, day, rows = np.unique(table[TIME].to_numpy() // DAY, return_inverse=True, return_counts=True)
    report = model.report
    usual_rows = report["rows"] / ((report["last_time"] - report["first_time"]) / DAY + 1)
    for measure, chance in zip(model.observer.scales.measures, model.observer.priors["chance"][-1]):
        if measure.form == "count" and chance >= _USUAL_FROM:
            watched = (rows >= usual_rows / 2) & (rows * chance >= _EXPECTED_ROWS)
            silent = days[watched & (np.bincount(day, numbers(table, measure.name) > 0) == 0)]
            if len(silent):
                first = f"{datetime.fromtimestamp(silent[0] * DAY, timezone.utc):%Y-%m-%d}"
                notes.count(
                    f"Days on which the source of {measure.kind} events was silent for everyone", len(silent), first
                )

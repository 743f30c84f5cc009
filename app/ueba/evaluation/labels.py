"""Known incidents, as a table of `user`, `day` (ISO, UTC), and optionally `incident` and `label`.

The label `malicious` (the default) marks a day of attack. `during` marks another day of the incident: an alert on it
catches the incident, and it counts neither for nor against precision. `excluded` removes the user from all figures.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.columns import texts
from ueba.errors import InputError
from ueba.options import DAY

LABELS = ("malicious", "during", "excluded")


class Labels:
    """`days` has `user`, `_time`, `incident` and `malicious`, for the users who are not `excluded`."""

    def __init__(self, table: pa.Table) -> None:
        if not {"user", "day"} <= set(table.column_names):
            raise InputError("The labels lack a user or day column; give user, day, incident and label.")
        user = pc.utf8_lower(texts(table, "user"))
        label = pc.utf8_lower(texts(table, "label").fill_null("malicious"))
        if unknown := sorted(set(label.unique().to_pylist()) - set(LABELS)):
            raise InputError(f"There is no label {unknown[0]!r}; use {', '.join(LABELS)}.")
        self.excluded = user.filter(pc.equal(label, "excluded"))
        days = {
            "user": user,
            "day": texts(table, "day").fill_null(""),
            "incident": pc.coalesce(texts(table, "incident"), user),
        }
        kept = self.without_excluded(pa.table({**days, "malicious": pc.equal(label, "malicious")}))
        self.days = kept.append_column("_time", pa.array(_day_starts(kept["day"])))

    def without_excluded(self, rows: pa.Table) -> pa.Table:
        return rows.filter(pc.invert(pc.is_in(texts(rows, "user"), self.excluded)))


def _day_starts(days: pa.ChunkedArray) -> np.ndarray:
    try:
        return days.cast(pa.date32()).cast(pa.int32()).to_numpy() * float(DAY)
    except pa.ArrowInvalid as error:
        raise InputError(f"A label's day cannot be read ({error}); write days as 2026-03-31.") from None

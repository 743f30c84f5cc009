"""Known incidents, as a table of `user`, `day` (ISO, in the user's zone), and optionally `incident` and `label`.

The label `malicious` (the default) marks a day of attack. `during` marks another day of the incident: an alert on it
catches the incident, and it counts neither for nor against precision. `excluded` removes the user from all figures.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import texts
from ueba.errors import InputError
from ueba.events.times import epoch_seconds
from ueba.files.columns import name_key
from ueba.options import DAY

LABELS = ("malicious", "during", "excluded")


class Labels:
    """`days` has `user`, `_time`, `incident` and `malicious`, for the users who are not `excluded`."""

    def __init__(self, table: pa.Table, dates: str | None = None) -> None:
        """`dates` (dmy or mdy) settles a day such as 03/04/2026."""
        table = table.rename_columns([name_key(name) for name in table.column_names])
        if not {"user", "day"} <= set(table.column_names):
            raise InputError("The labels lack a user or day column; give user, day, incident and label.")
        user, incident, label = (_folded(texts(table, name)) for name in ("user", "incident", "label"))
        label = label.fill_null("malicious")
        if unknown := sorted(set(label.unique().to_pylist()) - set(LABELS)):
            raise InputError(f"There is no label {unknown[0]!r}; use {', '.join(LABELS)}.")
        self.excluded = user.filter(pc.equal(label, "excluded"))
        days = {
            "user": user,
            "_time": epoch_seconds(table["day"], dates, calendar=True) // DAY * DAY,
            "incident": pc.coalesce(incident, user),
            "malicious": pc.equal(label, "malicious"),
        }
        self.days = self.without_excluded(pa.table(days))
        if undated := self.days.filter(np.isnan(self.days["_time"].to_numpy()))["user"].to_pylist():
            raise InputError(f"A label of {undated[0]!r} has no readable day; write days as 2026-03-31.")

    def without_excluded(self, rows: pa.Table) -> pa.Table:
        return rows.filter(pc.invert(pc.is_in(texts(rows, "user"), self.excluded)))


def _folded(names: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(names, "NFC")))

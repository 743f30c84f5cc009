"""Measures of any numeric table: the chosen fields as they are."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.arrays.hashing import combined
from ueba.baselines.batch import Batch
from ueba.baselines.things import Recall
from ueba.errors import InputError
from ueba.notes import Notes
from ueba.signals.base import Measure, Measured, Measurer

MAX_FIELDS = 1024
_NEVER_MATCHED = ("_", "ueba_")
_DESCRIBING = ("user", "group", "span", "tz", "priority", "start_date", "end_date")


class TableMeasurer(Measurer):
    level = "table"

    @classmethod
    def choose(cls, rows: pa.Table, fields: Sequence[str], published: bool) -> list[Measure]:
        offered = [
            name for name in rows.column_names if not name.startswith(_NEVER_MATCHED) and name not in _DESCRIBING
        ]
        chosen: set[str] = set()
        for pattern in fields:
            matched = [name for name in offered if name == pattern or fnmatchcase(name, pattern)]
            if len(matched) > MAX_FIELDS:
                raise InputError(f"{pattern} matches {len(matched):,} fields; choose at most {MAX_FIELDS:,}.")
            if not (numeric := [name for name in matched if np.isfinite(numbers(rows, name)).any()]):
                raise InputError(f"No numeric field matches {pattern}; choose among {', '.join(offered[:30])}.")
            chosen.update(numeric)
        return [Measure(name, "value", name, "value") for name in sorted(chosen)]

    def check(self, rows: pa.Table, notes: Notes) -> None:
        missing = [measure.name for measure in self.measures if measure.name not in rows.column_names]
        if len(missing) == len(self.measures):
            raise InputError(f"The rows lack the model's fields ({', '.join(missing[:5])}); score rows that have them.")
        notes.count("Fields of the model that the rows lack", len(missing), ", ".join(missing))

    def identify(self, rows: pa.Table) -> np.ndarray:
        return combined(*(np.nan_to_num(numbers(rows, measure.name)) for measure in self.measures))

    def measure(self, batch: Batch, recalled: dict[str, Recall]) -> Measured:
        return Measured()

"""A simulated company's feature rows, made as those of a real one are."""

from __future__ import annotations

from typing import Union

import pyarrow as pa

from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.audit.company import AuditedCompany
from ueba.simulate.company import Company

Simulated = Union[Company, AuditedCompany]


def feature_rows(company: Simulated, notes: Notes | None = None, level: str = "window", span: int = DAY) -> pa.Table:
    notes = notes or Notes()
    builder = FeatureBuilder(company.site(), notes, level, span)
    for day, events in enumerate(company.batches(), 1):
        notes.progress(f"Simulating day {day} of {company.days}")
        builder.add(events)
    return builder.finish()

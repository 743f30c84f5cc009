"""A simulated company's feature rows, made as those of a real one are."""

from __future__ import annotations

import pyarrow as pa

from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company


def feature_rows(company: Company, notes: Notes | None = None, level: str = "window", span: int = DAY) -> pa.Table:
    notes = notes or Notes()
    builder = FeatureBuilder(Site(people=company.people), notes, level, span)
    for day, events in enumerate(company.batches(), 1):
        notes.progress(f"Simulating day {day} of {company.days}")
        builder.add(events)
    return builder.finish()

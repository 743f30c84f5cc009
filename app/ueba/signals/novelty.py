"""Measures of the things in a row: how many are new, and whose they are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ueba.baselines.batch import Batch
from ueba.baselines.things import Recall
from ueba.signals.base import COMMANDS, Measure, Measured
from ueba.signals.census import Census

_OWNED_FIELDS = ("src", "dest")
_TELLING_FIELDS = ("process", "command", "dest", "url_domain", "src", "recipient_domain")  # best first


def thing_measures(fields: Sequence[str]) -> list[Measure]:
    measures = []
    for field in fields:
        measures.append(Measure(f"new_{field}", "new", field, field=field))
        measures.append(Measure(f"unheard_of_{field}", "unheard_of", field, field=field, parent=f"new_{field}"))
        if field in _OWNED_FIELDS:
            measures.append(Measure(f"foreign_{field}", "foreign", field, field=field))
    telling = [field for field in _TELLING_FIELDS if field in fields][:1]
    return measures + [
        Measure(f"{field}_unlikeness", "unlikeness", COMMANDS, "level", field=field) for field in telling
    ]


def measure_things(measured: Measured, batch: Batch, recall: Recall, census: Census, new_for: float) -> None:
    """A thing stays new for `new_for` seconds after its first use."""
    sightings = recall.sightings
    field, time = sightings.field, batch.time[sightings.row]
    new = recall.first + new_for >= time
    company_first = census.of(sightings.hashes, "first", np.inf)[sightings.code]
    chosen = {"new": new, "unheard_of": new & (company_first + new_for >= time)}
    for form, which in chosen.items():
        measured.values[f"{form}_{field}"] = sightings.per_row(which, batch.size)
        measured.names[f"{form}_{field}"] = sightings.namer(which)
    if field in _OWNED_FIELDS:
        foreign, owner = census.foreign(sightings.hashes, sightings.code, batch.user[sightings.row])
        measured.values[f"foreign_{field}"] = sightings.per_row(foreign, batch.size)

        def with_owners(row: int) -> list[str]:
            own = sightings.of_row(row)
            places = own.start + np.flatnonzero(foreign[own])
            return [f"{census.names[owner[i]]}'s {sightings.names[sightings.code[i]]}" for i in places]

        measured.names[f"foreign_{field}"] = with_owners

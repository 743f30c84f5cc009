"""Measures of the things in a row: how many are new, whose they are, and how unlike the user they are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ueba.history.batch import Batch
from ueba.history.things import WEIGHT_STEPS, Recall
from ueba.measures.base import COMMANDS, Measure, Measured
from ueba.measures.census import Census

_OWNED_FIELDS = ("src", "dest")
_TELLING_FIELDS = ("process", "command", "dest", "url_domain", "src", "recipient_domain")  # best first
_SMOOTHING = 10 * WEIGHT_STEPS  # the weight of everyone's habits in a user's
_RAREST = 1e-5  # the share of a thing that nobody used in training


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
    chosen = {"new": new, "unheard_of": new & (census.of(sightings.thing, "first", np.inf) + new_for >= time)}
    for form, which in chosen.items():
        measured.values[f"{form}_{field}"] = sightings.per_row(which, batch.size)
        measured.names[f"{form}_{field}"] = sightings.namer(which)
    if field in _OWNED_FIELDS:
        foreign, owner = census.foreign(sightings.thing, batch.user[sightings.row])
        measured.values[f"foreign_{field}"] = sightings.per_row(foreign, batch.size)

        def with_owners(row: int) -> list[str]:
            places = np.flatnonzero(foreign & (sightings.row == row))
            return [f"{sightings.names[sightings.code[i]]} ({census.names[owner[i]]})" for i in places]

        measured.names[f"foreign_{field}"] = with_owners


def measure_unlikeness(measured: Measured, batch: Batch, recall: Recall, census: Census) -> None:
    """The log of how much likelier the row's things are from everyone than from its user, per thing."""
    sightings = recall.sightings
    everyone = census.of(sightings.thing, "share") + _RAREST
    own = (recall.weight + _SMOOTHING * everyone) / (recall.total[sightings.row] + _SMOOTHING)
    weight = np.sqrt(sightings.count)
    evidence, total = weight * np.log(everyone / own), sightings.per_row(weight, batch.size)
    name = f"{sightings.field}_unlikeness"
    measured.values[name] = np.where(total > 0, sightings.per_row(evidence, batch.size) / (total + 1), np.nan)
    measured.names[name] = sightings.namer(evidence > 0, evidence)

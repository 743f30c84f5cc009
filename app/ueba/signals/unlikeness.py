"""How much likelier a row's commands are from everyone than from its own user."""

from __future__ import annotations

from typing import Callable

import numpy as np

from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.baselines.things import WEIGHT_STEPS, Recall
from ueba.signals.base import Measured
from ueba.signals.census import Census

_SMOOTHING_ROWS = 0.5  # the weight of everyone's habits in a user's
_RAREST = 1e-5  # the share of a thing that nobody used in training
_STRONGEST = 6.0  # or a first time would count for ever more as history grew
_DOUBTED_FROM = np.log(2)
_LONGEST_DOUBT = 21  # rows in a row; after that it is the user who has changed
_LINGERING = 0.5


def measure_unlikeness(
    measured: Measured, batch: Batch, recall: Recall, census: Census, wary: np.ndarray | None
) -> None:
    """The mean log-likelihood ratio of each row's things.

    Rows marked `wary` are not learned while they look like someone else's, or an impostor would soon fit in. And as
    impostors stay a while, doubt lingers into the next rows.
    """
    sightings = recall.sightings
    everyone, weight = census.of(sightings.hashes, "share")[sightings.code] + _RAREST, np.sqrt(sightings.count)
    row_weight = sightings.per_row(weight, batch.size)
    share = weight / (row_weight[sightings.row] + 1)
    smoothing = _SMOOTHING_ROWS * WEIGHT_STEPS * row_weight[sightings.row]

    def weigh(places: np.ndarray, own: np.ndarray, total: np.ndarray) -> np.ndarray:
        """The evidence of some sightings, given the user's earlier weight of each thing and of all."""
        ratio = everyone[places] * (total + smoothing[places]) / (own + smoothing[places] * everyone[places])
        return share[places] * np.minimum(np.log(ratio), _STRONGEST)

    if wary is None:
        evidence, lingering = weigh(np.arange(len(share)), recall.weight, recall.total), np.zeros(batch.size)
    else:
        evidence, lingering = _warily(batch, recall, weigh, wary)
    name = f"{sightings.field}_unlikeness"
    measured.values[name] = np.where(row_weight > 0, sightings.per_row(evidence, batch.size) + lingering, np.nan)
    measured.names[name] = sightings.namer(evidence > 0, evidence)


def _warily(
    batch: Batch, recall: Recall, weigh: Callable[..., np.ndarray], wary: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sighting's evidence, and each row's lingering doubt. Lowers `recall.taught` for doubted rows."""
    by_row = Runs(np.bincount(recall.sightings.row, minlength=batch.size))
    weight, total, evidence = recall.known.copy(), recall.known_total.copy(), np.zeros(len(recall.pair))

    def step(state: np.ndarray, rows: np.ndarray) -> np.ndarray:
        own, users = Runs(by_row.lengths[rows]), batch.member[rows]
        places = by_row.starts[rows][own.of_row] + own.rank
        pairs = recall.pair[places]
        evidence[places] = weigh(places, weight[pairs], total[users][own.of_row])
        ratio = np.bincount(own.of_row, evidence[places], len(rows)) * wary[rows]
        streak = (state[:, 1] + 1) * (ratio > _DOUBTED_FROM)
        recall.taught[places] *= ((streak == 0) | (streak > _LONGEST_DOUBT))[own.of_row]
        weight[pairs] += recall.taught[places]
        total[users] += np.bincount(own.of_row, recall.taught[places], len(rows))
        following = np.column_stack([(state[:, 0] + np.clip(ratio, 0, 2)) / 2, streak])
        return np.where(own.lengths[:, None] > 0, following, state)

    trail = batch.users.scan(batch.people["doubt"], step)
    batch.people["doubt"] = trail.after(batch.users.count(batch.closing))
    return evidence, _LINGERING * trail.before_each_row[:, 0]

"""Weighs the detectors without labels: one earns a weight only by helping to find anomalies that we plant."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers, with_columns
from ueba.arrays.runs import Runs
from ueba.baselines.batch import KEY, TIME, USER
from ueba.baselines.scales import Scales
from ueba.model.training.sample import Sample
from ueba.scoring.fusion import fuse

IMPOSTOR, SURGE, CREEP = 1, 2, 3
# For no anomaly, and then for each kind:
_SHARES = np.array([0.2, 0.25, 0.4, 0.15])  # of the users, and not so many as to make a crowd
_LENGTHS = np.array([0, 4, 1, 12])  # in rows
_RISES = np.array([0, 0, 3, 1])  # in multiples of a count or amount, or in deviations of any other value
_WEIGHTS = (0.5, 1.0, 2.0, 4.0)
# Planted anomalies are only a rough guide to real ones, so only a large gain is trusted.
_LEAST_GAIN, _LEAST_FACTOR = 0.05, 1.5
_FEWEST_PLANTED = 30
_FALSE_RATES = (0.002, 0.005, 0.01, 0.02)
_IDENTIFYING = (USER, TIME, KEY, "user", "group", "tz", "priority", "end_date", "hour", "day_of_week", "is_weekend")


def plant(sample: Sample, scales: Scales, seed: int) -> tuple[pa.Table, np.ndarray]:
    """The rows with a few made anomalous, and the kind of each, or 0.

    An impostor's row is someone else's. A surge multiplies one measure for one row. A creep raises it for many.
    """
    random, users = np.random.default_rng(seed), Runs.of(sample.table[USER].to_numpy())
    # Anomalies end their users' rows, since later rows would pass for false alerts, and at scattered times.
    kept = np.ceil(users.lengths * random.uniform(0.6, 1, len(users.lengths))).astype(int)
    table, users = sample.table.filter(users.rank < kept[users.of_row]), Runs(kept)
    kind = _kinds(users, random) * sample.settled(table)

    other = random.permutation(len(users.lengths))[users.of_row]
    donor = users.starts[other] + random.integers(users.lengths[other])
    kind[(kind == IMPOSTOR) & (other == users.of_row)] = 0
    content = table.take(np.where(kind == IMPOSTOR, donor, np.arange(len(table))))
    changed = {name: content[name] for name in table.column_names if name not in _IDENTIFYING}

    given = {each.name: numbers(content, each.name) for each in scales.measures if each.family and each.name in changed}
    raisable = {name: values for name, values in given.items() if np.nan_to_num(values).any()}
    target = random.integers(max(len(raisable), 1), size=len(users.lengths))[users.of_row]
    for place, (name, values) in enumerate(raisable.items()):
        unit = np.nanstd(values) if scales.plain[scales.column[name]] else values + 1
        changed[name] = values + unit * _RISES[kind] * (target == place)
    return with_columns(table, changed), kind if raisable else kind * (kind == IMPOSTOR)


def _kinds(users: Runs, random: np.random.Generator) -> np.ndarray:
    """Draws a kind for each user, and gives it to their last rows."""
    chosen = random.choice(len(_SHARES), len(users.lengths), p=_SHARES)
    length = np.minimum(_LENGTHS[chosen], users.lengths // 4 + 1)
    among_last = users.rank >= (users.lengths - length)[users.of_row]
    return chosen[users.of_row] * among_last


def weigh(rarities: Mapping[str, np.ndarray], planted: np.ndarray) -> dict[str, float]:
    """The first detector has weight 1. Another joins only if it finds a kind of anomaly that the rest largely miss."""
    leader, *others = rarities
    weights = {leader: 1.0, **dict.fromkeys(others, 0.0)}
    while others and np.count_nonzero(planted) >= _FEWEST_PLANTED:
        trials = [(name, weight) for name in others for weight in _WEIGHTS]
        before = _found(fuse(rarities, weights), planted)
        after = np.array([_found(fuse(rarities, {**weights, name: weight}), planted) for name, weight in trials])
        needed = (after >= before + _LEAST_GAIN) & (after >= before * _LEAST_FACTOR)
        gain = (after - before).sum(axis=1) * needed.any(axis=1)
        if gain.max() < _LEAST_GAIN:
            break
        # Near-equal gains differ only by chance, so among them the kinds that it is needed for decide.
        near_best = gain >= max(gain.max() - _LEAST_GAIN, _LEAST_GAIN)
        name, weights[name] = trials[int((((after - before) * needed).sum(axis=1) * near_best).argmax())]
        others.remove(name)
    return weights


def _found(strength: np.ndarray, planted: np.ndarray) -> np.ndarray:
    """The share of each kind of anomaly that is found, averaged over several rates of false alerts."""
    thresholds = np.quantile(strength[planted == 0], 1 - np.array(_FALSE_RATES))
    found = (strength[:, None] > thresholds).mean(axis=1)
    return (np.bincount(planted, found, CREEP + 1) / np.maximum(np.bincount(planted, minlength=CREEP + 1), 1))[1:]

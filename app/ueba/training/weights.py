"""Weighs the detectors without labels: one earns a weight only by helping to find anomalies that we plant."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ueba.columns import numbers, with_columns
from ueba.frames import Runs
from ueba.fusion import fuse
from ueba.history.batch import KEY, TIME, USER
from ueba.history.scales import Scales
from ueba.training.sample import Sample

IMPOSTOR, SURGE, CREEP = 1, 2, 3
# For no anomaly and then each kind: the share of users who get it, which must not make a crowd, and its length in rows.
_SHARES, _LENGTHS = (0.2, 0.25, 0.4, 0.15), (0, 4, 1, 12)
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
    table = sample.table
    random, users = np.random.default_rng(seed), Runs.of(table[USER].to_numpy())
    # Anomalies end their users' rows, since later rows would pass for false alerts, and at scattered times.
    kept = np.ceil(users.lengths * random.uniform(0.6, 1, len(users.lengths))).astype(int)
    table, users = table.filter(users.rank < kept[users.of_row]), Runs(kept)
    eligible = sample.settled(table)
    chosen = random.choice(len(_SHARES), len(users.lengths), p=_SHARES)
    length = np.minimum(np.array(_LENGTHS)[chosen], users.lengths // 4 + 1)
    kind = np.where(
        (users.lengths[users.of_row] - users.rank <= length[users.of_row]) & eligible, chosen[users.of_row], 0
    )
    other = random.permutation(len(users.lengths))[users.of_row]
    donor = users.starts[other] + random.integers(users.lengths[other])
    kind[(kind == IMPOSTOR) & (other == users.of_row)] = 0
    content = table.take(np.where(kind == IMPOSTOR, donor, np.arange(len(table))))
    changed = {name: content[name] for name in table.column_names if name not in _IDENTIFYING}
    given = {each.name: numbers(content, each.name) for each in scales.measures if each.family and each.name in changed}
    given = {name: values for name, values in given.items() if np.nan_to_num(values).any()}
    target = random.integers(max(len(given), 1), size=len(users.lengths))[users.of_row]
    strength = np.select([kind == SURGE, kind == CREEP], [3, 1])
    for place, (name, values) in enumerate(given.items()):
        unit = np.nanstd(values) if scales.plain[scales.column[name]] else values + 1
        changed[name] = values + unit * strength * (target == place)
    return with_columns(table, changed), kind * ((kind == IMPOSTOR) | bool(given))


def weigh(rarities: Mapping[str, np.ndarray], planted: np.ndarray) -> dict[str, float]:
    """The first detector has weight 1. Another joins only if it finds a kind of anomaly that the rest largely miss."""
    leader, *others = rarities
    weights = {leader: 1.0, **dict.fromkeys(others, 0.0)}
    while others and np.count_nonzero(planted) >= _FEWEST_PLANTED:
        trials = [(name, weight) for name in others for weight in _WEIGHTS]
        before = _found(fuse(rarities, weights), planted)
        after = np.array([_found(fuse(rarities, {**weights, name: weight}), planted) for name, weight in trials])
        needed = ((after >= before + _LEAST_GAIN) & (after >= before * _LEAST_FACTOR)).any(axis=1)
        gain = (after - before).sum(axis=1) * needed
        if gain.max() < _LEAST_GAIN:
            break
        name, weights[name] = trials[int(gain.argmax())]
        others.remove(name)
    return weights


def _found(strength: np.ndarray, planted: np.ndarray) -> np.ndarray:
    """The share of each kind of anomaly that is found, averaged over several rates of false alerts."""
    thresholds = np.quantile(strength[planted == 0], 1 - np.array(_FALSE_RATES))
    found = (strength[:, None] > thresholds).mean(axis=1)
    return (np.bincount(planted, found, CREEP + 1) / np.maximum(np.bincount(planted, minlength=CREEP + 1), 1))[1:]

"""Weighs the detectors without labels: one earns a weight only by helping to find anomalies that we plant."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ueba.columns import numbers, with_columns
from ueba.fusion import fuse
from ueba.history.batch import KEY, TIME, USER
from ueba.history.scales import Scales

PLANTED_SHARE = 0.02
_WEIGHTS = (0.25, 0.5, 1.0, 2.0)
_WORTHWHILE = 1.05  # a gain in average precision that is more than chance
_FEWEST_PLANTED = 30
_IDENTIFYING = (USER, TIME, KEY, "user", "group", "tz", "priority", "end_date", "hour", "day_of_week", "is_weekend")


def plant(table: pa.Table, scales: Scales, eligible: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """The rows with a few made anomalous, and which. Half become someone else's work, and half surge in one measure."""
    random, user = np.random.default_rng(0), table[USER].to_numpy()
    draw, donor = random.random(len(table)), random.integers(len(table), size=len(table))
    swapped = eligible & (draw < PLANTED_SHARE / 2) & (user[donor] != user)
    surging = eligible & (draw > 1 - PLANTED_SHARE / 2)
    content = table.take(np.where(swapped, donor, np.arange(len(table))))
    changed = {name: content[name] for name in table.column_names if name not in _IDENTIFYING}
    given = {each.name: numbers(content, each.name) for each in scales.measures if each.family and each.name in changed}
    given = {name: values for name, values in given.items() if np.nan_to_num(values).any()}
    target = random.integers(max(len(given), 1), size=len(table))
    for place, (name, values) in enumerate(given.items()):
        surge = values + 4 * np.nanstd(values) if scales.plain[scales.column[name]] else 4 * np.nan_to_num(values) + 4
        changed[name] = np.where(surging & (target == place), surge, values)
    return with_columns(table, changed), swapped | (surging & bool(given))


def weigh(rarities: Mapping[str, np.ndarray], planted: np.ndarray) -> dict[str, float]:
    """The first detector has weight 1. Others join, best first, for as long as one helps."""
    leader, *others = rarities
    weights = {leader: 1.0, **dict.fromkeys(others, 0.0)}
    while others and np.count_nonzero(planted) >= _FEWEST_PLANTED:
        trials = [(name, weight) for name in others for weight in _WEIGHTS]
        results = [_average_precision(fuse(rarities, {**weights, name: weight}), planted) for name, weight in trials]
        if max(results) < _WORTHWHILE * _average_precision(fuse(rarities, weights), planted):
            break
        name, weights[name] = trials[int(np.argmax(results))]
        others.remove(name)
    return weights


def _average_precision(strength: np.ndarray, planted: np.ndarray) -> float:
    places = np.flatnonzero(planted[np.argsort(-strength, kind="stable")]) + 1
    return float(np.mean(np.arange(1, len(places) + 1) / places))

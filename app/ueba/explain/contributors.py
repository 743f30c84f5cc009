"""Which signals make a row unusual, found by putting them back to their expected values and scoring it again."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from math import factorial
from typing import Callable

import numpy as np

from ueba.scoring.calibration import MEDIUM
from ueba.scoring.scorer import Assessment
from ueba.signals.observation import Observation, significant

Assess = Callable[[Observation], Assessment]

_NAMED_BY_DEFAULT = 3
_STEPS_BACK = np.array([0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1])
_SAFELY_UNDER = MEDIUM - 0.002


@dataclass
class Contributors:
    """For each row: the `columns` of its leading signals, best explanation first, and each one's Shapley `share`.

    `fewest` marks the smallest set of them whose return to normal takes the row under 0.70; none, if no set does.
    `undone_by` says that of every set, which is numbered by a bit for each of the `columns`.
    """

    columns: np.ndarray
    share: np.ndarray
    fewest: np.ndarray
    undone_by: np.ndarray


def find_contributors(observation: Observation, suspicion: np.ndarray, players: int, assess: Assess) -> Contributors:
    """Exact Shapley values among the `players` signals of highest (rows, signals) `suspicion`."""
    players = min(players, suspicion.shape[1])
    columns = np.argsort(-suspicion, axis=1, kind="stable")[:, :players]
    restored = (np.arange(1 << players)[:, None] >> np.arange(players) & 1).astype(bool)
    trials, rows = _repeated(observation, len(restored)), np.arange(len(observation) * len(restored))[:, None]
    cells = rows, np.repeat(columns, len(restored), axis=0)
    normal = np.repeat(observation.normal, len(restored), axis=0)
    trials.observed[cells] = np.where(np.tile(restored, (len(observation), 1)), normal[cells], trials.observed[cells])
    outcome = assess(trials.altered(trials.observed))
    strength, score = (values.reshape(-1, len(restored)) for values in (outcome.strength, outcome.score))

    size = restored.sum(axis=1)
    weight = np.array([factorial(k) * factorial(players - k - 1) for k in range(players)] + [0]) / factorial(players)
    shapley = (strength[:, :, None] * np.where(restored, -weight[size - 1, None], weight[size, None])).sum(axis=1)
    share = np.maximum(shapley, 0) / np.maximum(np.maximum(shapley, 0).sum(axis=1, keepdims=True), 1e-12)

    # Near twins split their credit, so the few named first are those that together explain the most.
    named = [
        sum(1 << player for player in few) for few in combinations(range(players), min(_NAMED_BY_DEFAULT, players))
    ]
    left = strength[:, named].round(6) - 1e-3 * (share[:, None] * restored[named]).sum(axis=2)
    order = np.argsort(-share - restored[named][left.argmin(axis=1)] * (share > 0.02), axis=1, kind="stable")
    cost = np.where(score < _SAFELY_UNDER, size + score, np.inf)
    fewest = restored[cost.argmin(axis=1)]
    undone_by = np.take_along_axis(score < MEDIUM, (1 << order) @ restored.T, axis=1)
    columns, share, fewest = (np.take_along_axis(each, order, axis=1) for each in (columns, share, fewest))
    return Contributors(columns, share, fewest, undone_by)


def counterfactual(observation: Observation, contributors: Contributors, assess: Assess) -> np.ndarray:
    """(rows, signals) values, changed as little as will take each row under 0.70; unchanged where nothing will."""
    chosen = np.zeros(observation.observed.shape, bool)
    np.put_along_axis(chosen, contributors.columns, contributors.fewest, axis=1)
    unusual = (observation.surprisal > 2) & ~contributors.fewest.any(axis=1, keepdims=True)
    observed, normal = observation.observed[:, None], observation.normal[:, None]
    partway = _tidied(observed + _STEPS_BACK[:, None] * (normal - observed), observation.signals.scales.plain)
    candidates = np.where((chosen | unusual)[:, None], partway, observed)
    trials = _repeated(observation, len(_STEPS_BACK)).altered(candidates.reshape(-1, observed.shape[-1]).copy())
    under = assess(trials).score.reshape(-1, len(_STEPS_BACK)) < _SAFELY_UNDER
    return np.where(
        under.any(axis=1, keepdims=True), candidates[np.arange(len(under)), under.argmax(axis=1)], observed[:, 0]
    )


def _repeated(observation: Observation, times: int) -> Observation:
    return observation.take(np.repeat(np.arange(len(observation)), times))


def _tidied(values: np.ndarray, plain: np.ndarray) -> np.ndarray:
    return np.where(plain, significant(values), np.floor(values))

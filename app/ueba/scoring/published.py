"""The published methods' own rules, which give 0.70 at their own thresholds whatever the budget."""

from __future__ import annotations

from typing import Callable

import numpy as np

from ueba.detectors.base import Scores
from ueba.scoring.calibration import MEDIUM
from ueba.scoring.scorer import Assessment, Scorer
from ueba.signals.observation import Observation

_UNCERTAINTY, _DRIFT = 0.4, 1.5


def _by_ratio(ratio: np.ndarray) -> np.ndarray:
    """0.70 at the threshold, and 0.85 at twice that."""
    return np.where(ratio >= 1, 1 - (1 - MEDIUM) / np.maximum(ratio, 1), MEDIUM * ratio)


def _by_vote(scores: Scores) -> np.ndarray:
    return _by_ratio(np.where(scores.parts["outvoted"], 1 + np.abs(scores.raw), np.clip(1 + scores.raw, 0, 0.999)))


RULES: dict[str, Callable[[Scores], np.ndarray]] = {
    "autoencoder": lambda scores: _by_ratio(scores.raw),
    "forest": lambda scores: np.clip(scores.parts["decision"], 0, 1),
    "sequence": lambda scores: _by_ratio(
        np.maximum(scores.parts["uncertainty"] / _UNCERTAINTY, scores.parts["drift"] / _DRIFT)
    ),
    "identity": _by_vote,
}


class PublishedScorer(Scorer):
    """Has one detector."""

    keeps_repeats = True

    def assess(self, observation: Observation, budget: float, *, all_columns: bool = False) -> Assessment:
        [(name, detector)] = self.detectors.items()
        scores = detector.score(observation)
        score, surprisal = RULES[name](scores).round(6), self.curves[name](scores.raw)
        return Assessment(score, surprisal, surprisal, {f"ueba_{name}": score, **scores.columns})

"""Joins the detectors' judgements into one score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ueba.arrays.frames import take
from ueba.baselines.observation import Observation
from ueba.detectors.base import Detector
from ueba.scoring.calibration import Curve, evidence, to_score


@dataclass
class Assessment:
    """`strength` is the evidence that contributors share. `columns` are the detectors' own output fields."""

    score: np.ndarray
    rarity: np.ndarray
    strength: np.ndarray
    columns: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> Assessment:
        return Assessment(self.score[rows], self.rarity[rows], self.strength[rows], take(self.columns, rows))


@dataclass
class Fusion:
    """Evidence adds up, so a detector that sees nothing cannot dilute one that sees much.

    With `published`, the one detector's published rule gives the score, whatever the budget.
    """

    detectors: Mapping[str, Detector]
    curves: Mapping[str, Curve]
    weights: Mapping[str, float]
    fused: Curve
    published: bool

    def assess(self, observation: Observation, budget: float, *, all_columns: bool = False) -> Assessment:
        """Without `all_columns`, detectors that have no weight are not run."""
        rarities, columns, by_rule = {}, {}, None
        for name, detector in self.detectors.items():
            if all_columns or self.weights[name]:
                judgement = detector.judge(observation)
                rarities[name] = self.curves[name](judgement.raw)
                by_rule = judgement.published if self.published else None
                columns[f"ueba_{name}"] = (to_score(rarities[name], budget) if by_rule is None else by_rule).round(6)
                columns.update(judgement.columns)
        strength = fuse(rarities, self.weights)
        rarity = self.fused(strength)
        score = to_score(rarity, budget) if by_rule is None else by_rule
        return Assessment(score.round(6), rarity, strength, columns)


def fuse(rarities: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weights[name] * evidence(rarity) for name, rarity in rarities.items()], axis=0)

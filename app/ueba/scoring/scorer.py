"""Joins the detectors' scores into one, and calibrates it to the budget."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ueba.arrays.frames import take
from ueba.baselines.surprisal import Curve
from ueba.detectors.base import Detector, Scores
from ueba.scoring.calibration import to_score
from ueba.scoring.threats import ThreatModel
from ueba.signals.observation import Observation

OVERALL = "overall"


@dataclass
class Assessment:
    """`strength` is what contributors share: the log odds of any threat. `columns` are further output fields."""

    score: np.ndarray
    surprisal: np.ndarray
    strength: np.ndarray
    columns: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> Assessment:
        return Assessment(self.score[rows], self.surprisal[rows], self.strength[rows], take(self.columns, rows))


@dataclass
class Scorer:
    """`curves` give each detector's surprisal among users' days, and that of the OVERALL log odds."""

    detectors: Mapping[str, Detector]
    curves: Mapping[str, Curve]
    threats: ThreatModel
    keeps_repeats = False

    def assess(self, observation: Observation, budget: float, *, all_columns: bool = False) -> Assessment:
        """Without `all_columns`, detectors that have no weight are not run."""
        scores = {
            name: each.score(observation)
            for name, each in self.detectors.items()
            if all_columns or name in self.weighed
        }
        raws = {name: each.raw for name, each in scores.items()}
        inputs = self.inputs(observation, raws)
        odds = self.threats.log_odds(inputs, self.leading(raws))
        strength = np.logaddexp.reduce(odds, axis=0)
        surprisal = self.curves[OVERALL](strength)
        columns = {}
        if all_columns:
            columns = {f"ueba_{name}": to_score(inputs[name], budget).round(6) for name in scores}
            columns |= {**own_columns(scores), "ueba_threat": np.array(self.threats.names, object)[odds.argmax(axis=0)]}
        return Assessment(to_score(surprisal, budget).round(6), surprisal, strength, columns)

    def inputs(self, observation: Observation, raws: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What the threat models weigh, given some detectors' raw scores."""
        inputs = {name: self.curves[name](raw) for name, raw in raws.items()}
        for name in raws:
            inputs |= {f"{name}: {detail}": each for detail, each in self.detectors[name].details(observation).items()}
        return inputs

    def leading(self, raws: Mapping[str, np.ndarray]) -> np.ndarray:
        name, detector = next(iter(self.detectors.items()))
        return raws[name] if detector.in_nats else self.curves[name](raws[name])

    @cached_property
    def weighed(self) -> dict[str, float]:
        """The detectors that count, each with the most weight that it has in any one threat."""
        most = {next(iter(self.detectors)): 1.0}
        for weights in self.threats.weights.values():
            for detector in self.detectors:
                if total := sum(max(weight) for name, weight in weights.items() if name.partition(":")[0] == detector):
                    most[detector] = max(most.get(detector, 0), round(total, 2))
        return most


def own_columns(scores: Mapping[str, Scores]) -> dict[str, np.ndarray]:
    return {name: column for each in scores.values() for name, column in each.columns.items()}

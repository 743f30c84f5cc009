"""Each user against their own history: spikes, shifts and novelty, each as a rarity, added up by family."""

from __future__ import annotations

import json
from functools import cached_property
from operator import attrgetter

import numpy as np

from ueba.baselines.observation import Observation
from ueba.detectors.base import Detector, Judgement, Lesson
from ueba.scoring.calibration import COMMONPLACE, Curve, evidence, fit_curve
from ueba.signals.base import COMMANDS

_SIGNALS = ("spike", "trend")
_LINGERING = 4.0  # the most that a trend counts for on a row that does not add to it
_BOTH_WEIGHT = 0.5
# Families are not independent, as one long day raises many. So each further one counts for less.
_FAMILY_WEIGHTS = 0.25 ** np.arange(4)


class Profile(Detector):
    name = "profile"
    in_nats = True

    def fit(self, lesson: Lesson) -> dict[str, bytes]:
        curves = {}
        for signal in _SIGNALS:
            values = lesson.stack(attrgetter(f"observation.{signal}")).T.copy()
            curves[signal] = [fit_curve(column, lesson.users, steepest=1) for column in values]
        return {"curves.json": json.dumps(curves).encode()}

    def judge(self, observation: Observation) -> Judgement:
        rarity = self.rarity(observation)
        families = np.array([rarity[columns].max(axis=0) for columns in self._families])
        strongest = np.sort(families.T.copy())[:, : -len(_FAMILY_WEIGHTS) - 1 : -1].T
        return Judgement((_FAMILY_WEIGHTS[: len(strongest), None] * evidence(strongest)).sum(axis=0))

    def rarity(self, observation: Observation) -> np.ndarray:
        """(measures, rows): the rarer of each measure's spike and shift, and more where both are rare."""
        spike, shift = (self._rarity(observation, signal) for signal in _SIGNALS)
        strong = _cells(shift > _LINGERING)
        shift[strong] = np.maximum(_LINGERING, shift[strong] * observation.adds_to_trend.T[strong])
        both = _cells((spike > COMMONPLACE) & (shift > COMMONPLACE))
        rarity = np.maximum(spike, shift)
        rarity[both] += _BOTH_WEIGHT * (np.minimum(spike[both], shift[both]) - COMMONPLACE)
        return rarity

    def _rarity(self, observation: Observation, signal: str) -> np.ndarray:
        values = getattr(observation, signal).T.copy()
        for column in np.flatnonzero(values.any(axis=1)).tolist():
            raised = np.flatnonzero(values[column] > 0)
            values[column][raised] = self._curves[signal][column](values[column].take(raised))
        return values

    @cached_property
    def _curves(self) -> dict[str, list[Curve]]:
        stored = json.loads(self.files("curves.json"))
        return {signal: [Curve(*curve) for curve in stored[signal]] for signal in _SIGNALS}

    @cached_property
    def _families(self) -> list[list[int]]:
        return [columns for family, columns in self.observer.scales.families.items() if family != COMMANDS]


def _cells(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.nonzero`, which is slow in two dimensions."""
    return np.divmod(np.flatnonzero(chosen), chosen.shape[1])

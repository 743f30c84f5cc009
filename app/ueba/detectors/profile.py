"""Each user against their own history: spikes, shifts and novelty, each as a rarity, added up by family."""

from __future__ import annotations

import json
from functools import cached_property

import numpy as np

from ueba.calibration import Curve, evidence, fit_curve
from ueba.detectors.base import Detector, Judgement, Lesson
from ueba.history.observation import Observation
from ueba.measures.base import COMMANDS

_SIGNALS = ("spike", "shift")


class Profile(Detector):
    name = "profile"
    in_nats = True

    def fit(self, lesson: Lesson) -> dict[str, bytes]:
        curves = {}
        for signal in _SIGNALS:
            values = lesson.stack(lambda step, signal=signal: getattr(step.observation, signal)).T.copy()  # type: ignore[misc]
            curves[signal] = [fit_curve(column, lesson.users, steepest=1) for column in values]
        return {"curves.json": json.dumps(curves).encode()}

    def judge(self, observation: Observation) -> Judgement:
        rarity = self.rarity(observation)
        return Judgement(evidence(np.array([rarity[columns].max(axis=0) for columns in self._families])).sum(axis=0))

    def rarity(self, observation: Observation) -> np.ndarray:
        """(measures, rows): the rarer of each measure's spike and shift."""
        rarity = np.zeros((len(self.observer.scales.measures), len(observation)))
        for signal, curves in self._curves.items():
            values = getattr(observation, signal).T.copy()
            for column in np.flatnonzero(values.any(axis=1)):
                np.maximum(rarity[column], curves[column](values[column]), out=rarity[column])
        return rarity

    @cached_property
    def _curves(self) -> dict[str, list[Curve]]:
        stored = json.loads(self.files("curves.json"))
        return {signal: [Curve(*curve) for curve in stored[signal]] for signal in _SIGNALS}

    @cached_property
    def _families(self) -> list[list[int]]:
        families: dict[str, list[int]] = {}
        for column, measure in enumerate(self.observer.scales.measures):
            if measure.family and measure.family != COMMANDS:
                families.setdefault(measure.family, []).append(column)
        return list(families.values())

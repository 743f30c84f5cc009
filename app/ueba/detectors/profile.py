"""Each user against their own history: the surprisal of every signal, added up by family."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ueba.detectors.base import Detector, Scores, TrainingSet
from ueba.signals.observation import Observation

SPIKE, SHIFT = "strongest spike", "strongest shift"
_COMMONPLACE = 3  # nats, or one row in twenty
# Families are not independent, as one long day raises many. So each further one counts for less.
_FURTHER_FAMILIES = np.array([0.125, 0.25, 0.5], np.float32)


class Profile(Detector):
    name = "profile"
    in_nats = True

    def fit(self, training: TrainingSet) -> dict[str, bytes]:
        return {}

    def score(self, observation: Observation) -> Scores:
        surprisal, families = observation.surprisal.T.copy(), self.signals.families.values()
        padding = [np.zeros(len(observation), np.float32)] * len(_FURTHER_FAMILIES)
        strongest = np.sort(np.column_stack([*padding, *(surprisal[columns].max(axis=0) for columns in families)]))
        further = np.maximum(strongest[:, -len(_FURTHER_FAMILIES) - 1 : -1] - _COMMONPLACE, 0)
        return Scores(strongest[:, -1] + (further * _FURTHER_FAMILIES).sum(axis=1))

    def details(self, observation: Observation) -> dict[str, np.ndarray]:
        """A threat may show in any one activity or rule, so those are pooled and share a weight."""
        spikes = observation.spike_surprisal
        return {
            SPIKE: spikes[:, self._pooled].max(axis=1, initial=0),
            SHIFT: observation.shift_surprisal.max(axis=1, initial=0),
            **{signal.name: spikes[:, column] for column, signal in enumerate(self.signals) if signal.weighted},
        }

    @cached_property
    def _pooled(self) -> np.ndarray:
        return self.signals.columns_where(bool(signal.family) and not signal.weighted for signal in self.signals)

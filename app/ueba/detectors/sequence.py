"""How far a GRU's encoding of the user moved, times how unsure its evidential head is."""

from __future__ import annotations

import numpy as np

from ueba.detectors.base import Detector, Scores, TrainingSet, beyond_training
from ueba.detectors.learners import require_ctypes
from ueba.detectors.learners.gru import STATE_SIZE
from ueba.signals.observation import Observation
from ueba.signals.observer import Step

_GRAPH = "step.onnx"
_SURPRISE_UNIT = 0.4  # so that the strangest rows just reach the limit of the network's inputs


class Sequences(Detector):
    name = "sequence"
    known_settings = ("inputs", "network")

    def fit(self, training: TrainingSet) -> dict[str, bytes]:
        from ueba.detectors.learners.gru import fit_sequence

        require_ctypes()
        x = training.stack(lambda step: self.inputs(step.observation))
        unit = _SURPRISE_UNIT if self.reads_surprise else None
        return {_GRAPH: fit_sequence(x, training.users.lengths, unit=unit, **self.settings.get("network", {}))}

    def update(self, step: Step) -> None:
        batch, graph, x = step.batch, self.graph(_GRAPH), self.inputs(step.observation)
        outputs = np.zeros((batch.size, 2), np.float32)

        def advance(state: np.ndarray, rows: np.ndarray) -> np.ndarray:
            following, outputs[rows, 0], outputs[rows, 1], _ = graph(x=x[rows], state=state)
            return following

        step.observation.memory.update(state=batch.scan(self.name, STATE_SIZE, advance), followed=x, outputs=outputs)

    def score(self, observation: Observation) -> Scores:
        x, memory = self.inputs(observation), observation.memory
        uncertainty, drift = memory["outputs"].T.astype(np.float64)
        if len(altered := np.flatnonzero((x != memory["followed"]).any(axis=1))):
            state = memory["state"][altered]
            _, uncertainty[altered], drift[altered], _ = self.graph(_GRAPH)(x=x[altered], state=state)
        raw = uncertainty * drift + self.reads_surprise * beyond_training(x)
        return Scores(raw, {"ueba_uncertainty": uncertainty.round(4)}, {"uncertainty": uncertainty, "drift": drift})

"""How far a GRU's encoding of the user moved, times how unsure its evidential head is."""

from __future__ import annotations

import numpy as np

from ueba.baselines.observation import Observation
from ueba.baselines.observer import Step
from ueba.detectors.base import Detector, Judgement, Lesson, beyond_training
from ueba.detectors.learners import require_ctypes
from ueba.detectors.learners.gru import STATE_SIZE
from ueba.scoring.calibration import ratio_to_score

_GRAPH = "step.onnx"
_SURPRISE_UNIT = 0.4  # so that the strangest rows just reach the limit of the network's inputs
_PUBLISHED_UNCERTAINTY, _PUBLISHED_DRIFT = 0.4, 1.5


class Sequences(Detector):
    name = "sequence"
    known_settings = ("inputs", "network")
    carried = STATE_SIZE

    def fit(self, lesson: Lesson) -> dict[str, bytes]:
        from ueba.detectors.learners.gru import fit_sequence

        require_ctypes()
        x = lesson.stack(lambda step: self.inputs(step.observation))
        unit = _SURPRISE_UNIT if self.reads_surprise else None
        return {_GRAPH: fit_sequence(x, lesson.users.lengths, unit=unit, **self.settings.get("network", {}))}

    def follow(self, step: Step) -> None:
        batch, graph, x = step.batch, self.graph(_GRAPH), self.inputs(step.observation)
        outputs = np.zeros((batch.size, 2), np.float32)

        def advance(state: np.ndarray, rows: np.ndarray) -> np.ndarray:
            following, outputs[rows, 0], outputs[rows, 1], _ = graph(x=x[rows], state=state)
            context = ~batch.live[rows]
            following[context] = state[context]
            return following

        carried = batch.people["carried"]
        trail = batch.users.scan(carried if carried.size else np.zeros((len(carried), STATE_SIZE), "f4"), advance)
        batch.people["carried"] = trail.after(batch.users.count(batch.closing | ~batch.live))
        step.observation.memory.update(state=trail.before_each_row, followed=x, outputs=outputs)

    def judge(self, observation: Observation) -> Judgement:
        x, memory = self.inputs(observation), observation.memory
        uncertainty, drift = memory["outputs"].T.astype(np.float64)
        if len(altered := np.flatnonzero((x != memory["followed"]).any(axis=1))):
            state = memory["state"][altered]
            _, uncertainty[altered], drift[altered], _ = self.graph(_GRAPH)(x=x[altered], state=state)
        ratio = np.maximum(uncertainty / _PUBLISHED_UNCERTAINTY, drift / _PUBLISHED_DRIFT)
        raw = uncertainty * drift + self.reads_surprise * beyond_training(x)
        return Judgement(raw, ratio_to_score(ratio), {"ueba_uncertainty": uncertainty.round(4)})

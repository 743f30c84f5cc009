"""How soon random cuts isolate a row."""

from __future__ import annotations

import numpy as np

from ueba.detectors.base import Scores, TrainingSet, beyond_training
from ueba.detectors.grouped import Grouped
from ueba.detectors.learners import require_ctypes
from ueba.detectors.runtime import Graph
from ueba.signals.observation import Observation

_CHECKED_ROWS = 2000
_FAR_WEIGHT = 0.3


class Forest(Grouped):
    name = "forest"
    known_settings = ("inputs", "by", "fewest_rows", "most_graphs", "trees", "samples")

    def fit(self, training: TrainingSet) -> dict[str, bytes]:
        require_ctypes()
        return self.fit_graphs(training, training.stack(lambda step: self.inputs(step.observation)))

    def fit_graph(self, x: np.ndarray) -> tuple[bytes, np.ndarray]:
        from ueba.detectors.learners.forest import fit_forest

        sizes = {name: self.settings[name] for name in ("trees", "samples") if name in self.settings}
        return fit_forest(x, **sizes), np.arange(0, len(x), 1 + len(x) // _CHECKED_ROWS)

    def anomaly(self, graph: Graph, x: np.ndarray) -> np.ndarray:
        return graph(x=x)[0]

    def score(self, observation: Observation) -> Scores:
        x, score = self.inputs(observation), np.zeros(len(observation))
        for rows, graph, threshold in self.by_graph(observation):
            score[rows] = 0.5 + self.anomaly(graph, x[rows]) - threshold  # 0.5 - decision_function
        # A forest never cuts a feature that was constant.
        return Scores(score + _FAR_WEIGHT * self.reads_surprise * beyond_training(x), parts={"decision": score})

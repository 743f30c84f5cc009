"""Detectors that have an ONNX graph for each large group or user, and one for everyone else."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ueba.detectors.base import Detector, TrainingSet
from ueba.detectors.runtime import Graph
from ueba.signals.observation import Observation

FLAGGED_SHARE = 0.05  # as published, for the autoencoder and the forest alike
_EVERYONE = "everyone"


class Grouped(Detector):
    """The recipe gives `by` (group or user), `fewest_rows` for a graph of one's own, and `most_graphs`."""

    @abstractmethod
    def fit_graph(self, x: np.ndarray) -> tuple[bytes, np.ndarray]:
        """A graph, and the rows of `x` on which to set its threshold."""

    @abstractmethod
    def anomaly(self, graph: Graph, x: np.ndarray) -> np.ndarray: ...

    def fit_graphs(self, training: TrainingSet, x: np.ndarray) -> dict[str, bytes]:
        owner = training.user if self.settings.get("by") == "user" else training.group
        owners, sizes = np.unique(owner, return_counts=True)
        largest = np.argsort(-sizes, kind="stable")[: self.settings.get("most_graphs")]
        own = owners[largest[sizes[largest] >= self.settings.get("fewest_rows", 30)]] if len(owners) > 1 else []
        files, thresholds = {}, {}
        for name, rows in [(_EVERYONE, x), *((str(each), x[owner == each]) for each in own)]:
            files[f"{name}.onnx"], checked = self.fit_graph(rows)
            values = self.anomaly(Graph(files[f"{name}.onnx"], self.name), rows[checked])
            thresholds[name] = float(np.quantile(values, 1 - FLAGGED_SHARE))
        return {**files, "thresholds.json": json.dumps(thresholds).encode()}

    def by_graph(self, observation: Observation) -> Iterator[tuple[np.ndarray, Graph, float]]:
        """Rows, with their graph and its threshold."""
        owner = observation.user if self.settings.get("by") == "user" else observation.group
        owners, place = np.unique(owner, return_inverse=True)
        names = np.array([str(each) if str(each) in self._thresholds else _EVERYONE for each in owners])
        for name in sorted(set(names.tolist())):
            yield np.flatnonzero((names == name)[place]), self.graph(f"{name}.onnx"), self._thresholds[name]

    @cached_property
    def _thresholds(self) -> dict[str, float]:
        return json.loads(self.files("thresholds.json"))

"""How badly a group's autoencoder rebuilds a row and the Doc2Vec vector of its executables."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ueba.arrays.frames import pack, unpack
from ueba.detectors.base import Scores, TrainingSet, tallies_of
from ueba.detectors.grouped import Grouped
from ueba.detectors.learners import require_ctypes
from ueba.detectors.learners.embedding import Embedder
from ueba.detectors.runtime import Graph
from ueba.signals.observation import Observation
from ueba.signals.observer import Step

_CHECKED_ROWS = 5000
_RARE_PROGRAMS = "unheard_of_process"


class Autoencoder(Grouped):
    name = "autoencoder"
    known_settings = ("inputs", "fewest_rows", "most_graphs", "network", "small_group", "doc2vec", "embedding_weight")

    def fit(self, training: TrainingSet) -> dict[str, bytes]:
        from ueba.detectors.learners.doc2vec import fit_doc2vec

        x, lists, vectors = training.stack(lambda step: self.inputs(step.observation)), training.tallies("process"), {}
        if len(lists.row):
            try:
                require_ctypes()
                vectors = fit_doc2vec(lists, **self.settings.get("doc2vec", {}))
                x = np.hstack([x, Embedder(vectors)(lists, len(x))])
            except ImportError as error:
                training.notes.say(
                    f"The autoencoder leaves out executables, as gensim cannot load ({error})", warning=True
                )
        return {"doc2vec": pack(vectors), **self.fit_graphs(training, x)}

    def fit_graph(self, x: np.ndarray) -> tuple[bytes, np.ndarray]:
        from ueba.detectors.learners.autoencoder import fit_autoencoder, validation_rows

        small = dict(self.settings.get("small_group", {}))
        network = {**self.settings.get("network", {}), **(small if len(x) < small.pop("under_rows", 0) else {})}
        held_out = validation_rows(len(x))
        return fit_autoencoder(x, **network), held_out[:: 1 + len(held_out) // _CHECKED_ROWS]

    def anomaly(self, graph: Graph, x: np.ndarray) -> np.ndarray:
        errors, signals = np.abs(graph(x=x)[0]), len(self.input_columns)
        weight = self.settings.get("embedding_weight", 1)
        return errors[:, :signals].sum(axis=1) + weight * errors[:, signals:].sum(axis=1)

    def update(self, step: Step) -> None:
        if self._embedder:
            step.observation.memory["embedding"] = self._embedder(tallies_of(step, "process"), step.batch.size)
            if self.reads_surprise and (rare := step.context.readings.get(_RARE_PROGRAMS)):
                step.observation.memory["rare_programs"] = rare.values

    def score(self, observation: Observation) -> Scores:
        x, ratio = self._with_embedding(observation), np.zeros(len(observation))
        for rows, graph, threshold in self.by_graph(observation):
            ratio[rows] = self.anomaly(graph, x[rows]) / max(threshold, 1e-3)
        return Scores(ratio)

    def residuals(self, observation: Observation) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The inputs' names, their scaled values, and the residual of each."""
        x = self._with_embedding(observation)
        residuals, scaled = np.empty((2, *x.shape), np.float32)
        for rows, graph, _ in self.by_graph(observation):
            residuals[rows], scaled[rows] = graph(x=x[rows])
        names = [self.signals[column].name for column in self.input_columns]
        return names + [f"process_{place}" for place in range(x.shape[1] - len(names))], scaled, residuals

    def _with_embedding(self, observation: Observation) -> np.ndarray:
        x = self.inputs(observation)
        if not self._embedder:
            return x
        embedding = observation.memory["embedding"]
        if (rare := observation.memory.get("rare_programs")) is not None:
            # Rare programs are what moves the vector, so it goes back to the average as they are taken away.
            left = observation.observed[:, self.signals.column[_RARE_PROGRAMS]] / np.maximum(rare, 1)
            embedding = embedding * np.where(rare > 0, np.minimum(left, 1), 1).astype(np.float32)[:, None]
        return np.hstack([x, embedding])

    @cached_property
    def _embedder(self) -> Embedder | None:
        vectors = unpack(self.files("doc2vec"))
        return Embedder(vectors) if vectors else None

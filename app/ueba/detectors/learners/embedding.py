"""Embeds tallies of names with what `doc2vec` learned, repeatably and without gensim."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from ueba.features.tallies import Tallies

_BLOCK_PAIRS = 4096


class Embedder:
    """A list's vector is the weighted mean of its names' vectors. Zero is both the average list and the empty one."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._vectors = arrays["vectors"]
        self._unknown_length = float(arrays["unknown_length"])
        self._place = {name: place for place, name in enumerate(json.loads(arrays["names"].tobytes()))}

    def __call__(self, tallies: Tallies, rows: int) -> np.ndarray:
        """(rows, dimensions) float32, where `rows` is the length of the column that `tallies` was parsed from."""
        met, code = np.unique(tallies.code, return_inverse=True)
        return mean_vectors(tallies._replace(code=code), self._look_up([tallies.names[i] for i in met.tolist()]), rows)

    def unknown(self, names: Sequence[str]) -> np.ndarray:
        """Which of the names training never met."""
        return np.array([name not in self._place for name in names], bool)

    def _look_up(self, names: Sequence[str]) -> np.ndarray:
        """An unknown name points its own way, taken from its hash, and so away from where known lists lie."""
        dimensions, unknown = self._vectors.shape[1], self.unknown(names)
        vectors = np.empty((len(names), dimensions), np.float32)
        vectors[~unknown] = self._vectors[[self._place[name] for name in names if name in self._place]]
        hashes = b"".join(hashlib.shake_128(name.encode()).digest(dimensions) for name in compress(names, unknown))
        step = self._unknown_length / dimensions**0.5
        vectors[unknown] = np.where(np.frombuffer(hashes, np.uint8).reshape(-1, dimensions) & 1, step, -step)
        return vectors


def mean_vectors(tallies: Tallies, vectors: np.ndarray, rows: int) -> np.ndarray:
    """Each row's mean of `vectors[code]`. Weights are square roots of counts, as Doc2Vec also thins frequent names."""
    weight = np.sqrt(tallies.count)
    weight = (weight / np.maximum(np.bincount(tallies.row, weight, rows), 1)[tallies.row]).astype(np.float32)
    lengths = np.bincount(tallies.row, minlength=rows)
    starts = np.cumsum(lengths) - lengths
    means = np.zeros((rows, vectors.shape[1]), np.float32)
    # Rows of one length make a regular array. Its sums run in name order, which keeps a row independent of its batch.
    for length in np.unique(lengths[lengths > 0]).tolist():
        alike = np.flatnonzero(lengths == length)
        for block in np.array_split(alike, 1 + len(alike) * length // _BLOCK_PAIRS):
            pairs = starts[block] + np.arange(length)[:, None]
            means[block] = (vectors[tallies.code[pairs]] * weight[pairs][..., None]).sum(axis=0)
    return means

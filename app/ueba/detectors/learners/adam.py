"""Parameters and their optimiser, for the networks that are trained with numpy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999  # Adam's β1 and β2


def glorot(random: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    limit = np.sqrt(6 / (inputs + outputs))
    return random.uniform(-limit, limit, (inputs, outputs))


class Adam:
    """Holds `parameters` as views of one float32 vector, so that an update is a few array operations."""

    def __init__(self, initial: Sequence[np.ndarray], learning_rate: float) -> None:
        self.vector = np.concatenate([array.ravel() for array in initial]).astype(np.float32)
        pieces = np.split(self.vector, np.cumsum([array.size for array in initial[:-1]], dtype=int))
        self.parameters = [piece.reshape(array.shape) for piece, array in zip(pieces, initial)]
        self._learning_rate = learning_rate
        self._mean, self._square = np.zeros_like(self.vector), np.zeros_like(self.vector)
        self._updates = 0

    def update(self, gradients: Sequence[np.ndarray]) -> None:
        gradient = np.concatenate([array.ravel() for array in gradients])
        # Moments that decayed towards zero would become subnormal numbers, which are very slow.
        gradient += 1e-15
        self._updates += 1
        self._mean += (1 - _MEAN_DECAY) * (gradient - self._mean)
        self._square += (1 - _SQUARE_DECAY) * (gradient * gradient - self._square)
        rate = self._learning_rate * (1 - _SQUARE_DECAY**self._updates) ** 0.5 / (1 - _MEAN_DECAY**self._updates)
        self.vector -= rate * self._mean / (np.sqrt(self._square) + 1e-8)

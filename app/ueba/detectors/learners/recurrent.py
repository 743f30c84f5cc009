"""One GRU layer over (steps, batch, width) arrays, with PyTorch's equations and order of gates: reset, update, new."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ueba.detectors.learners.export import GraphWriter

# Input weights (inputs, 3 width), state weights (width, 3 width), input bias, state bias.
Layer = Sequence[np.ndarray]


def initial_layer(random: np.random.Generator, inputs: int, width: int) -> Layer:
    shapes = [(inputs, 3 * width), (width, 3 * width), (3 * width,), (3 * width,)]
    return [random.uniform(-1, 1, shape) / width**0.5 for shape in shapes]


class Pass:
    """A forward pass from a zero state. `outputs` is the state after each step."""

    def __init__(self, layer: Layer, inputs: np.ndarray) -> None:
        self._layer, self._inputs = layer, inputs
        input_weights, state_weights, input_bias, state_bias = layer
        steps, batch, width = *inputs.shape[:2], len(state_weights)
        driven = (_flat(inputs) @ input_weights + input_bias).reshape(steps, batch, -1)
        self._states = np.zeros((steps + 1, batch, width), inputs.dtype)
        self._kept = []
        for step, state in enumerate(self._states[:-1]):
            recalled = state @ state_weights + state_bias
            gates = 0.5 + 0.5 * np.tanh(0.5 * (driven[step, :, :-width] + recalled[:, :-width]))
            reset, update = gates[:, :width], gates[:, width:]
            new = np.tanh(driven[step, :, -width:] + reset * recalled[:, -width:])
            self._states[step + 1] = new + update * (state - new)
            self._kept.append((reset, update, new, recalled[:, -width:]))
        self.outputs = self._states[1:]

    def backward(self, errors: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """From the loss's gradient at `outputs` to its gradients at the layer's parameters and at the inputs."""
        input_weights, state_weights = self._layer[:2]
        steps, batch, width = errors.shape
        driven, recalled = np.empty((2, steps, batch, 3 * width), errors.dtype)
        carried = np.zeros_like(errors[0])
        for step in reversed(range(steps)):
            reset, update, new, recalled_new = self._kept[step]
            error = errors[step] + carried
            replaced = error * (1 - update)
            at_new = replaced * (1 - new * new)
            at_recalled_new = at_new * reset
            at_reset = at_recalled_new * recalled_new * (1 - reset)
            at_update = replaced * update * (self._states[step] - new)
            np.concatenate([at_reset, at_update, at_new], axis=1, out=driven[step])
            np.concatenate([at_reset, at_update, at_recalled_new], axis=1, out=recalled[step])
            carried = error * update + recalled[step] @ state_weights.T
        driven, recalled = _flat(driven), _flat(recalled)
        found = [_flat(self._inputs).T @ driven, _flat(self._states[:-1]).T @ recalled, driven.sum(0), recalled.sum(0)]
        return found, (driven @ input_weights.T).reshape(self._inputs.shape)


def write_step(graph: GraphWriter, layer: Layer, x: str, state: str) -> str:
    """One step of `Pass`, in ONNX."""
    input_weights, state_weights, input_bias, state_bias = layer
    width, both = len(state_weights), graph("Concat", x, state, axis=1)
    # Cutting the weights into gates here spares cutting every row's result.
    weights, bias = np.split(np.vstack([input_weights, state_weights]), 3, 1), np.split(input_bias + state_bias, 3)
    reset, update = (graph("Sigmoid", graph.affine(both, weights[gate], bias[gate])) for gate in range(2))
    driven_new = graph.affine(x, input_weights[:, -width:], input_bias[-width:])
    recalled_new = graph.affine(state, state_weights[:, -width:], state_bias[-width:])
    new = graph("Tanh", graph("Add", driven_new, graph("Mul", reset, recalled_new)))
    return graph("Add", new, graph("Mul", update, graph("Sub", state, new)))


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])

"""A dense autoencoder, trained with numpy and exported to ONNX. The defaults are the published settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ueba.detectors.learners.adam import Adam, glorot

VALIDATION_SHARE = 0.2
_CHECKED_ROWS = 1024  # of the validation rows, after each epoch


@dataclass
class Autoencoder:
    """Inputs are scaled as (x - low) / extent. `parameters` holds each layer's weights, then its bias."""

    low: np.ndarray
    extent: np.ndarray
    parameters: list[np.ndarray]


def validation_rows(n: int, seed: int = 42) -> np.ndarray:
    """The sorted indexes of the fifth of `n` rows that fitting with this seed holds out."""
    return np.sort(np.random.default_rng(seed).permutation(n)[: int(n * VALIDATION_SHARE)])


def fit_autoencoder(
    x: np.ndarray,
    layers: Sequence[int] = (64, 32, 16, 8, 16, 32, 64),
    epochs: int = 100,
    seed: int = 42,
    *,
    batch: int = 64,
    learning_rate: float = 0.001,
    l1: float = 0.001,
    patience: int = 10,
    max_updates: int | None = None,
) -> bytes:
    """A graph from `x` (n, d) to `residual` (the scaled input less its reconstruction) and `scaled`, both (n, d).

    An epoch is 0.8 n / `batch` updates, and an update costs about 0.25 ms, or 0.5 ms at a batch of 256.
    `max_updates` bounds the cost whatever n is: 300, with batch=128 and learning_rate=0.01, take about 0.1 s.
    """
    return export_autoencoder(
        train_autoencoder(x, layers, epochs, seed, batch, learning_rate, l1, patience, max_updates)
    )


def train_autoencoder(
    x: np.ndarray,
    layers: Sequence[int],
    epochs: int,
    seed: int,
    batch: int,
    learning_rate: float,
    l1: float,
    patience: int,
    max_updates: int | None,
) -> Autoencoder:
    random = np.random.default_rng(seed)
    x = np.asarray(x, np.float32)
    held_out = validation_rows(len(x), seed)
    training = np.delete(x, held_out, axis=0)
    # Robust scaling followed by min-max is min-max: the second undoes the first's centre and scale.
    low, extent = training.min(axis=0), np.ptp(training, axis=0)
    extent[extent < 1e-6] = 1
    training = (training - low) / extent
    checked = (x[random.permutation(held_out)[:_CHECKED_ROWS]] - low) / extent if len(held_out) else training

    widths = [x.shape[1], *layers, x.shape[1]]
    initial = [array for a, b in zip(widths, widths[1:]) for array in (glorot(random, a, b), np.zeros(b))]
    initial[-1] = training.mean(axis=0)
    adam = Adam(initial, learning_rate)
    best, least_error, waited = adam.vector.copy(), np.inf, 0
    updates_left = max_updates or epochs * len(training)
    for _ in range(epochs):
        order = random.permutation(len(training))[: updates_left * batch]
        for start in range(0, len(order), batch):
            adam.update(gradients(adam.parameters, training[order[start : start + batch]], l1))
            updates_left -= 1
        error = np.mean((forward(adam.parameters, checked)[-1] - checked) ** 2)
        waited += 1
        if error < least_error:
            best, least_error, waited = adam.vector.copy(), error, 0
        if waited >= patience or not updates_left:
            break
    adam.vector[:] = best
    return Autoencoder(low, extent, adam.parameters)


def activations(parameters: Sequence[np.ndarray]) -> list[str]:
    """By their ONNX names: tanh on the first and last hidden layers, ELU between, and a linear output."""
    hidden = len(parameters) // 2 - 1
    return ["Tanh" if layer in (0, hidden - 1) else "Elu" for layer in range(hidden)] + ["Identity"]


def forward(parameters: Sequence[np.ndarray], scaled: np.ndarray) -> list[np.ndarray]:
    """The input and each layer's output; the last is the reconstruction."""
    outputs = [scaled]
    for activation, weights, bias in zip(activations(parameters), parameters[::2], parameters[1::2]):
        y = outputs[-1] @ weights
        y += bias
        if activation == "Tanh":
            np.tanh(y, out=y)
        elif activation == "Elu":
            np.maximum(y, np.exp(np.minimum(y, 0)) - 1, out=y)
        outputs.append(y)
    return outputs


def gradients(parameters: Sequence[np.ndarray], scaled: np.ndarray, l1: float) -> list[np.ndarray]:
    """Of the mean over rows of the squared error plus `l1` times the L1 norm of the middle layer's output."""
    outputs = forward(parameters, scaled)
    error = (outputs[-1] - scaled) * (2 / len(scaled))
    ones = np.ones(len(scaled), scaled.dtype)
    found: list[np.ndarray] = []
    for layer, activation in reversed(list(enumerate(activations(parameters)))):
        y = outputs[layer + 1]
        if layer + 1 == len(outputs) // 2:
            error += np.sign(y) * (l1 / len(scaled))
        if activation == "Tanh":
            error *= 1 - y * y
        elif activation == "Elu":
            error *= np.minimum(y, 0) + 1
        found[:0] = outputs[layer].T @ error, ones @ error
        if layer:
            error = error @ parameters[2 * layer].T
    return found


def export_autoencoder(model: Autoencoder) -> bytes:
    from ueba.detectors.learners.export import GraphWriter

    graph = GraphWriter()
    y = scaled = graph("Div", graph("Sub", "x", model.low), model.extent)
    for activation, weights, bias in zip(activations(model.parameters), model.parameters[::2], model.parameters[1::2]):
        y = graph.affine(y, weights, bias)
        y = graph.elu(y) if activation == "Elu" else graph(activation, y)
    width = len(model.low)
    outputs = {"residual": (graph("Sub", scaled, y), width), "scaled": (scaled, width)}
    return graph.serialise("autoencoder", {"x": width}, outputs)

"""A two-layer GRU with an evidential head, exported as one step that carries its state from row to row.

The encoder learns to predict each user's next row. The head is then fitted to its encodings; see `evidential`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ueba.detectors.learners.adam import Adam, glorot
from ueba.detectors.learners.evidential import CLUSTERS, Head, fit_head
from ueba.detectors.learners.recurrent import Pass, initial_layer, write_step

WIDTH = 64
STATE_SIZE = 3 * WIDTH + 1  # each layer, the baseline, and 1 once there has been a row
DROPOUT = 0.3
BASELINE_WEIGHT = 0.7  # of the newest encoding
PUBLISHED = {"steps": 100, "batch": 128, "learning_rate": 0.001, "epochs": 200, "max_updates": None}

_CLIP = 10.0  # standard deviations
_HEAD_ROWS, _HEAD_STEPS = 6400, 100
_CORRUPTED_SHARE, _DISTURBED = 0.1, 3


@dataclass
class Encoder:
    """`parameters` holds four arrays for each layer, then the weights and bias that predict the next row."""

    mean: np.ndarray
    deviation: np.ndarray
    parameters: list[np.ndarray]

    def standardise(self, x: np.ndarray) -> np.ndarray:
        return np.clip((x - self.mean) / self.deviation, -_CLIP, _CLIP).astype(np.float32)

    def views(self, standardised: np.ndarray) -> np.ndarray:
        """From (steps, batch, d) to (steps, batch, WIDTH + d): each row's encoding z, then the row."""
        z = Pass(self.parameters[4:8], Pass(self.parameters[:4], standardised).outputs).outputs
        return np.concatenate([z, standardised], axis=2)


def fit_sequence(
    x: np.ndarray,
    lengths: np.ndarray,
    seed: int = 42,
    *,
    steps: int = 16,
    batch: int = 32,
    learning_rate: float = 0.01,
    epochs: int = 200,
    max_updates: int | None = 150,
    unit: float | None = None,
) -> bytes:
    """Takes finite rows `x` (n, d) sorted by user and then time, and each user's number of rows.

    The graph takes one row per user, as `x` (n, d) and `state` (n, STATE_SIZE; zeros for a new user). It gives
    `next_state`, `uncertainty` (n,; 0 to 1), `drift` (n,; 0 for a first row) and `assignment` (n, CLUSTERS).

    Each input is divided by its standard deviation, or by `unit` if they share a scale already.

    An update costs about 8 microseconds times `steps` times `batch`, and an epoch is one pass over `x`. The defaults
    take about 1 s whatever n is; `**PUBLISHED` takes 2 s for every 1,000 rows.
    """
    x, lengths = np.asarray(x, np.float32), np.asarray(lengths)
    encoder = train_encoder(x, lengths, seed, steps, batch, learning_rate, epochs, max_updates, unit)
    return export_sequence(encoder, train_head(encoder, x, lengths, seed))


def train_encoder(
    x: np.ndarray,
    lengths: np.ndarray,
    seed: int,
    steps: int,
    batch: int,
    learning_rate: float,
    epochs: int,
    max_updates: int | None,
    unit: float | None = None,
) -> Encoder:
    random, d = np.random.default_rng(seed), x.shape[1]
    layers = [*initial_layer(random, d, WIDTH), *initial_layer(random, WIDTH, WIDTH)]
    adam = Adam([*layers, glorot(random, WIDTH, d), np.zeros(d)], learning_rate)
    sample = x[random.integers(len(x), size=100_000)] if len(x) > 100_000 else x
    deviation = np.full(d, unit) if unit else sample.std(axis=0, dtype=float)
    encoder = Encoder(sample.mean(axis=0, dtype=float), np.where(deviation > 1e-6, deviation, 1), adam.parameters)

    steps = min(steps, lengths.max() - 1)
    updates = epochs * -(-len(x) // (steps * batch)) if steps else 0
    for _ in range(min(updates, max_updates or updates)):
        rows, real = _stretches(random, lengths, steps + 1, batch)
        kept = (random.random((steps, batch, WIDTH), np.float32) >= DROPOUT) * np.float32(1 / (1 - DROPOUT))
        adam.update(gradients(adam.parameters, encoder.standardise(x[rows]), real, kept))
    return encoder


def gradients(parameters: Sequence[np.ndarray], x: np.ndarray, real: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """Of the Huber loss of predicting x[t + 1] from x[:t + 1], per real step. `kept` is the dropout between layers."""
    lower = Pass(parameters[:4], x[:-1])
    upper = Pass(parameters[4:8], lower.outputs * kept)
    weights, bias = parameters[8:]
    z, scored = upper.outputs.reshape(-1, WIDTH), real[1:].reshape(-1, 1)
    error = np.clip(z @ weights + bias - x[1:].reshape(len(z), -1), -1, 1) * scored / max(int(scored.sum()), 1)
    upper_gradients, between = upper.backward((error @ weights.T).reshape(upper.outputs.shape))
    lower_gradients, _ = lower.backward(between * kept)
    return [*lower_gradients, *upper_gradients, z.T @ error, error.sum(axis=0)]


def train_head(encoder: Encoder, x: np.ndarray, lengths: np.ndarray, seed: int) -> Head:
    random, steps = np.random.default_rng(seed), min(_HEAD_STEPS, lengths.max())
    rows, real = _stretches(random, lengths, steps, _HEAD_ROWS // steps)
    familiar = encoder.standardise(x[rows])
    corrupted = (random.random(rows.shape) < _CORRUPTED_SHARE) & real
    # An attack disturbs a few features greatly, not all of them a little.
    disturbed = (random.random(familiar.shape) < _DISTURBED / x.shape[1]) & corrupted[..., None]
    corrupted &= disturbed.any(axis=2)
    noise = random.choice(np.array([-_CLIP, _CLIP], np.float32), familiar.shape) * disturbed
    strange = encoder.views(np.clip(familiar + noise, -_CLIP, _CLIP))
    return fit_head(encoder.views(familiar)[real], strange[corrupted], WIDTH, seed)


def export_sequence(encoder: Encoder, head: Head) -> bytes:
    from ueba.detectors.learners.export import GraphWriter

    graph = GraphWriter()
    lower, upper, baseline = (graph.columns("state", part * WIDTH, (part + 1) * WIDTH) for part in range(3))
    started = graph.columns("state", 3 * WIDTH, STATE_SIZE)
    standardised = graph("Clip", graph("Div", graph("Sub", "x", encoder.mean), encoder.deviation), -_CLIP, _CLIP)
    lower = write_step(graph, encoder.parameters[:4], standardised, lower)
    z = write_step(graph, encoder.parameters[4:8], lower, upper)

    moved = graph("Mul", graph("Sub", z, baseline), started)
    drift = graph.sqrt(graph.row_sums(graph("Mul", moved, moved), WIDTH))
    baseline = graph("Sub", z, graph("Mul", moved, 1 - BASELINE_WEIGHT))
    alpha = head.write_alpha(graph, graph("Concat", z, standardised, axis=1))
    strength = graph.row_sums(alpha, CLUSTERS)
    outputs = {
        "next_state": (graph("Concat", lower, z, baseline, graph("Max", started, 1.0), axis=1), STATE_SIZE),
        "uncertainty": (graph.vector(graph("Div", float(CLUSTERS), strength)), None),
        "drift": (graph.vector(drift), None),
        "assignment": (graph("Div", alpha, strength), CLUSTERS),
    }
    return graph.serialise("sequence", {"x": len(encoder.mean), "state": STATE_SIZE}, outputs)


def _stretches(
    random: np.random.Generator, lengths: np.ndarray, steps: int, batch: int
) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers (steps, batch) of random stretches, each of one user, and which are real and not padding."""
    ends = np.cumsum(lengths)
    user = np.searchsorted(ends, random.integers(ends[-1], size=batch), side="right")
    slack = np.maximum(lengths[user] - steps, 0)
    rows = ends[user] - lengths[user] + random.integers(slack + 1) + np.arange(steps)[:, None]
    return np.minimum(rows, ends[user] - 1), rows < ends[user]

"""How likely each kind of threat is, by one logistic model for each over the detectors' surprisals.

The weights are learned from planted threats, and none is negative, so that no surprise can lower a score.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

RARE = "something very rare"  # what was not planted: it needs no weights, so any signal can alert
_RARE_FROM = 16  # the surprisal at which that is as likely as not
_KNEE = 4.6  # nats, or one row in 100
_PLANTED_SHARE = 0.02  # how much the planted rows weigh beside the ordinary ones
_RIDGE = 6.0
_MOST_STEPS = 40


@dataclass
class ThreatModel:
    """`bias` is each threat's log odds when nothing is unusual. `weights` has two for each of its inputs: one for each
    nat up to one in a hundred, and one for each beyond. In real logs the far tail says less, and in regular ones more.
    """

    weights: dict[str, dict[str, list[float]]]
    bias: dict[str, float]

    @property
    def names(self) -> list[str]:
        return [*self.weights, RARE]

    def log_odds(self, inputs: Mapping[str, np.ndarray], leading: np.ndarray) -> np.ndarray:
        """(threats, rows), in the order of `names`. `leading` is the surprisal by the recipe's first detector."""
        used = {name: _split(inputs[name]) for name in set().union(*self.weights.values())}
        odds = np.empty((len(self.weights) + 1, len(leading)))
        for row, (threat, weights) in zip(odds, self.weights.items()):
            row[:] = self.bias[threat]
            for name, (near, far) in weights.items():  # A matrix product's last digit could depend on the batch.
                row += near * used[name][0] + far * used[name][1]
        odds[-1] = leading - _RARE_FROM
        return odds


def _split(surprisal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.minimum(surprisal, _KNEE), np.maximum(surprisal - _KNEE, 0)


def fit_logistic(ordinary: np.ndarray, planted: np.ndarray) -> tuple[float, np.ndarray]:
    """The bias and the (inputs, 2) weights that tell two sets of (rows, inputs) apart, by projected Newton steps."""
    x = np.column_stack([np.ones(len(ordinary) + len(planted)), *_split(np.vstack([ordinary, planted]))])
    is_planted = np.arange(len(x)) >= len(ordinary)
    share = np.where(is_planted, _PLANTED_SHARE * len(ordinary) / len(planted), 1)
    is_weight = np.arange(x.shape[1]) > 0
    ridge = _RIDGE * is_weight

    def loss(parameters: np.ndarray) -> float:
        odds = x @ parameters
        return share @ (np.logaddexp(0, odds) - is_planted * odds) + ridge @ parameters**2 / 2

    parameters = np.log(_PLANTED_SHARE) * ~is_weight
    least = loss(parameters)
    for _ in range(_MOST_STEPS):
        p = np.exp(-np.logaddexp(0, -x @ parameters))
        gradient = x.T @ (share * (p - is_planted)) + ridge * parameters
        free = ~is_weight | (parameters > 0) | (gradient < 0)
        scaled = x[:, free] * np.sqrt(share * p * (1 - p))[:, None]
        step = np.zeros(len(parameters))
        step[free] = np.linalg.solve(scaled.T @ scaled + np.diag(ridge[free] + 1e-6), gradient[free])
        for size in 0.5 ** np.arange(12):
            trial = np.maximum(parameters - size * step, np.where(is_weight, 0, -np.inf))
            if (found := loss(trial)) < least:
                break
        if not found < least * (1 - 1e-5):
            break
        parameters, least = trial, found
    return float(parameters[0]), parameters[1:].reshape(2, -1).T

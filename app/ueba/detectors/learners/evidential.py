"""The evidential head: from an encoding z to Dirichlet parameters over clusters.

The published method does not say what its cross-entropy aims at. Here the targets are k-means clusters of z. A linear
head grows surer the further z lies from the training data, and z is blind to features that never varied. So this head
sees a *view*, which is z beside the row itself, and the view's distance from the training data. It is trained to give
no evidence for corrupted rows.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ueba.detectors.learners.adam import Adam

if TYPE_CHECKING:
    from ueba.detectors.learners.export import GraphWriter

CLUSTERS = 5
KL_WEIGHT = 0.1
NO_CLUSTER = -1
_UPDATES, _BATCH, _LEARNING_RATE = 500, 128, 0.05


@dataclass
class Head:
    centre: np.ndarray
    whitening: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def inputs(self, views: np.ndarray) -> np.ndarray:
        """The views, centred, and their squared Mahalanobis distance from the training data per dimension."""
        centred = views - self.centre
        return np.column_stack([centred, np.mean((centred @ self.whitening) ** 2, axis=1)])

    def alpha(self, views: np.ndarray) -> np.ndarray:
        return 1 + np.logaddexp(0, self.inputs(views) @ self.weights + self.bias)

    def write_alpha(self, graph: GraphWriter, views: str) -> str:
        centred = graph("Sub", views, self.centre)
        whitened = graph("MatMul", centred, self.whitening)
        distance = graph.row_sums(graph("Mul", whitened, whitened), len(self.centre), 1 / len(self.centre))
        logits = graph.affine(graph("Concat", centred, distance, axis=1), self.weights, self.bias)
        return graph("Add", graph.softplus(logits), 1.0)


def fit_head(familiar: np.ndarray, corrupted: np.ndarray, z_width: int, seed: int) -> Head:
    """Takes views, whose first `z_width` columns are z."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    width, centre = familiar.shape[1], familiar.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(familiar.astype(float), rowvar=False, bias=True))
    whitening = axes / np.sqrt(variances + 0.01 * variances.mean() + 1e-6)
    weights = np.zeros((width + 1, CLUSTERS))
    adam = Adam([weights, np.ones(CLUSTERS)], _LEARNING_RATE)
    head = Head(centre, whitening.astype(np.float32), *adam.parameters)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # very regular data has fewer than five clusters
        clusters = KMeans(min(CLUSTERS, len(familiar)), n_init=1, random_state=seed).fit_predict(familiar[:, :z_width])
    inputs = head.inputs(np.concatenate([familiar, corrupted]))
    targets = np.concatenate([clusters, np.full(len(corrupted), NO_CLUSTER)])
    for rows in np.random.default_rng(seed).integers(len(inputs), size=(_UPDATES, _BATCH)):
        adam.update(gradients(head.weights, head.bias, inputs[rows], targets[rows]))
        # Distance may only take evidence away. Being squared, it then outweighs the linear part far from the data.
        np.minimum(head.weights[-1], -0.1, out=head.weights[-1])
    return head


def gradients(weights: np.ndarray, bias: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Of the mean of the cross-entropy of alpha / S, plus KL_WEIGHT times KL(misplaced evidence || flat Dirichlet).

    All evidence is misplaced in a row whose target is NO_CLUSTER, and it has no cross-entropy.
    """
    from scipy.special import expit, polygamma

    logits = inputs @ weights + bias
    alpha = 1 + np.logaddexp(0, logits)
    right = targets[:, None] == np.arange(CLUSTERS)
    cross_entropy = (targets != NO_CLUSTER)[:, None] / alpha.sum(axis=1, keepdims=True) - right / alpha
    misplaced = np.where(right, 1, alpha)
    strength = misplaced.sum(axis=1, keepdims=True)
    divergence = (misplaced - 1) * polygamma(1, misplaced) - (strength - CLUSTERS) * polygamma(1, strength)
    error = (cross_entropy + KL_WEIGHT * divergence * ~right) * expit(logits) / len(inputs)
    return [inputs.T @ error, error.sum(axis=0)]

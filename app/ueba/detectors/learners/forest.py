"""scikit-learn's Isolation Forest, as one ONNX tree ensemble."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sklearn.tree import ExtraTreeRegressor


def fit_forest(x: np.ndarray, trees: int = 200, samples: int = 256, seed: int = 42) -> bytes:
    """A graph from `x` (n, d) to `score` (n,): scikit-learn's `-score_samples`, from 0 to 1, higher being stranger.

    `x` must be finite. Costs follow `trees` and not n: each takes about 0.3 ms to fit and export, 4 KB, 0.15 ms to
    load, and 45 ns for each row scored. A quarter of the `samples` halves all but the last.
    """
    return export_forest(grow_trees(x, trees, samples, seed))


def grow_trees(x: np.ndarray, trees: int, samples: int, seed: int) -> list[ExtraTreeRegressor]:
    """The trees that `IsolationForest` grows. Its own loop spends seven eighths of the time checking and cloning."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    samples = min(samples, len(x))
    draws, splits = np.random.default_rng(seed), np.random.RandomState(seed)
    settings = {"max_features": 1, "max_depth": max(samples - 1, 1).bit_length(), "random_state": splits}
    targets = np.arange(samples, dtype=float)  # all different, so that no node counts as pure
    subsets = (x[draws.choice(len(x), samples, replace=False)].astype(np.float32) for _ in range(trees))
    with config_context(skip_parameter_validation=True):
        return [ExtraTreeRegressor(**settings).fit(subset, targets, check_input=False) for subset in subsets]


def export_forest(estimators: Sequence[ExtraTreeRegressor]) -> bytes:
    """Each leaf's weight is its share of the exponent in 2 ** -(mean path length / usual path length)."""
    from ueba.detectors.learners.export import ML_DOMAIN, GraphWriter

    trees = [estimator.tree_ for estimator in estimators]

    def joined(attribute: str) -> np.ndarray:
        return np.concatenate([getattr(tree, attribute) for tree in trees])

    tree_id = np.repeat(np.arange(len(trees)), [tree.node_count for tree in trees])
    node_id = np.concatenate([np.arange(tree.node_count) for tree in trees])
    leaf = joined("children_left") < 0
    depth = np.concatenate([tree.compute_node_depths() for tree in trees]) - 1
    path = depth + _usual_path_length(joined("n_node_samples"))
    usual = _usual_path_length(trees[0].n_node_samples[0])
    exponent = path / usual if usual else np.ones(len(path))

    graph = GraphWriter()
    total = graph(
        "TreeEnsembleRegressor",
        "x",
        domain=ML_DOMAIN,
        n_targets=1,
        nodes_treeids=tree_id,
        nodes_nodeids=node_id,
        nodes_modes=np.where(leaf, b"LEAF", b"BRANCH_LEQ"),
        nodes_featureids=np.maximum(joined("feature"), 0),
        nodes_values=_float32_below(joined("threshold")),
        nodes_truenodeids=np.maximum(joined("children_left"), 0),
        nodes_falsenodeids=np.maximum(joined("children_right"), 0),
        target_treeids=tree_id[leaf],
        target_nodeids=node_id[leaf],
        target_ids=np.zeros(leaf.sum(), int),
        target_weights=-exponent[leaf] / len(trees),
    )
    score = graph.vector(graph("Pow", 2.0, total))
    return graph.serialise("forest", {"x": trees[0].n_features}, {"score": (score, None)})


def _usual_path_length(samples: np.ndarray) -> np.ndarray:
    """The mean depth at which a random tree isolates one of so many samples."""
    harmonic = np.log(np.maximum(samples - 1, 1)) + np.euler_gamma
    return np.where(samples > 2, 2 * harmonic - 2 * (samples - 1) / samples, samples - 1)


def _float32_below(thresholds: np.ndarray) -> np.ndarray:
    """Rounding to nearest could send a value just above a threshold down the other branch."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)

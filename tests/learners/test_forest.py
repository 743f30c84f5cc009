import numpy as np
import pytest
from sklearn.ensemble import IsolationForest

from ueba.detectors.learners.forest import export_forest, fit_forest, grow_trees
from ueba.detectors.runtime import Graph

RANDOM = np.random.default_rng(0)
TRAINING = np.column_stack([RANDOM.normal(size=(1000, 4)), RANDOM.poisson(1, 1000), np.zeros(1000)]).astype(np.float32)
PROBES = np.concatenate([TRAINING[:300], 4 * RANDOM.normal(size=(300, 6)).astype(np.float32)])


def scores(graph, x):
    return Graph(graph, "forest")(x=x)[0]


@pytest.mark.parametrize("rows", [1, 2, 3, 30, 1000])
def test_case_export_disagrees(rows):
    forest = IsolationForest(n_estimators=50, random_state=42).fit(TRAINING[:rows])
    exported = scores(export_forest(forest.estimators_), PROBES)
    np.testing.assert_allclose(exported, -forest.score_samples(PROBES), rtol=0, atol=1e-5)


def test_values_beside_a_threshold_take_the_same_branch_after_export():
    forest = IsolationForest(n_estimators=20, random_state=1).fit(TRAINING[:, :1])
    beside = np.concatenate([tree.tree_.threshold for tree in forest.estimators_]).astype(np.float32)[:, None]
    exported = scores(export_forest(forest.estimators_), beside)
    np.testing.assert_allclose(exported, -forest.score_samples(beside), rtol=0, atol=1e-5)


def test_our_loop_grows_the_forest_that_scikit_learn_would():
    theirs = IsolationForest(n_estimators=400, random_state=0).fit(TRAINING)
    settings = ("max_depth", "splitter", "min_samples_split", "min_samples_leaf", "max_features_")
    ours = grow_trees(TRAINING, 1, 256, 0)[0]
    assert all(getattr(ours, name) == getattr(theirs.estimators_[0], name) for name in settings)
    assert np.abs(scores(fit_forest(TRAINING, trees=400), PROBES) + theirs.score_samples(PROBES)).mean() < 0.01


def test_identical_rows_give_finite_scores():
    assert np.isfinite(scores(fit_forest(np.ones((60, 6)), trees=10), PROBES)).all()

import numpy as np
import pytest

from ueba.detectors.learners import gru
from ueba.detectors.runtime import Graph

USERS, DAYS, FEATURES = 60, 40, 6


def habits(seed):
    """(days, users, features): three kinds of user with a weekly rhythm. The last feature never varies."""
    levels = np.random.default_rng(0).normal(size=(3, FEATURES))[np.arange(USERS) % 3]
    rhythm = np.sin(np.arange(DAYS) * 2 * np.pi / 7)[:, None, None]
    days = levels + rhythm + np.random.default_rng(seed).normal(0, 0.2, (DAYS, USERS, FEATURES))
    days[..., -1] = 0
    return days.astype(np.float32)


ROWS, LENGTHS, LATER = habits(1).swapaxes(0, 1).reshape(-1, FEATURES), np.full(USERS, DAYS), habits(2)


@pytest.fixture(scope="module")
def trained():
    encoder = gru.train_encoder(ROWS, LENGTHS, 1, 16, 32, 0.01, 200, 150)
    return encoder, gru.train_head(encoder, ROWS, LENGTHS, 1)


@pytest.fixture(scope="module")
def graph(trained):
    return Graph(gru.export_sequence(*trained), "sequence")


def run(graph, days):
    """Each of the graph's outputs, by day."""
    outputs = [[np.zeros((days.shape[1], gru.STATE_SIZE), np.float32)]]
    for x in days:
        outputs.append(graph(x=x, state=outputs[-1][0]))
    return [np.array(output) for output in zip(*outputs[1:])]


def test_stepping_the_graph_equals_encoding_the_whole_sequence(trained, graph):
    encoder, head = trained
    views = encoder.views(encoder.standardise(LATER))
    alpha = head.alpha(views.reshape(DAYS * USERS, -1)).reshape(DAYS, USERS, -1)
    state, uncertainty, drift, assignment = run(graph, LATER)
    z = views[..., : gru.WIDTH]
    np.testing.assert_allclose(state[..., gru.WIDTH : 2 * gru.WIDTH], z, rtol=0, atol=1e-5)
    np.testing.assert_allclose(uncertainty, 5 / alpha.sum(axis=2), rtol=0, atol=1e-5)
    np.testing.assert_allclose(assignment, alpha / alpha.sum(axis=2, keepdims=True), rtol=0, atol=1e-5)

    baseline = z[0]
    for day in range(DAYS):
        np.testing.assert_allclose(drift[day], np.linalg.norm(z[day] - baseline, axis=1), rtol=0, atol=1e-5)
        baseline = 0.7 * z[day] + 0.3 * baseline


def test_the_encoder_predicts_better_than_repeating_the_last_row(trained):
    encoder = trained[0]
    x = encoder.standardise(LATER)
    predicted = encoder.views(x)[..., : gru.WIDTH] @ encoder.parameters[-2] + encoder.parameters[-1]
    assert np.mean((predicted[5:-1] - x[6:]) ** 2) < 0.4 * np.mean((x[5:-1] - x[6:]) ** 2)


@pytest.mark.parametrize(
    "change",
    [[6, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 3], [3, -3, 3, -3, 3, 0], [1e6] * 6, [-1e6] * 6],
    ids=["one feature", "one that never varied", "a new mixture", "huge", "huge and negative"],
)
def test_uncertainty_rises_on_unfamiliar_input(graph, change):
    strange = LATER.copy()
    strange[-1] += change
    familiar, unfamiliar = run(graph, LATER)[1], run(graph, strange)[1][-1]
    assert np.percentile(familiar, 95) < 0.4 < np.percentile(unfamiliar, 10)


def test_drift_settles_on_steady_behaviour_and_jumps_when_it_changes(graph):
    days = np.repeat(LATER.mean(axis=0, keepdims=True), DAYS, axis=0)
    days[-1] = np.roll(days[-1], 1, axis=0)
    drift = run(graph, days)[2]
    assert np.median(drift[-1]) > 2 * np.median(drift[-2])


def test_the_published_settings_train():
    graph = Graph(gru.fit_sequence(ROWS, LENGTHS, **{**gru.PUBLISHED, "epochs": 2}), "sequence")
    assert np.median(run(graph, LATER)[1]) < 0.4

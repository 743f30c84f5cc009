import numpy as np
import pytest

from ueba.detectors.learners import autoencoder
from ueba.detectors.learners.autoencoder import fit_autoencoder, validation_rows
from ueba.detectors.runtime import Graph

RANDOM = np.random.default_rng(0)
ROWS = (RANDOM.normal(size=(1500, 3)) @ RANDOM.normal(size=(3, 12)) * 50 + 200).astype(np.float32)
QUICK = {"batch": 128, "learning_rate": 0.01, "max_updates": 300}


def test_the_graph_equals_the_trained_network():
    model = autoencoder.train_autoencoder(ROWS, (64, 32, 16, 8, 16, 32, 64), 5, 1, 64, 0.001, 0.001, 10, None)
    probes = np.concatenate([ROWS[:100], ROWS[:100] * 3])
    residual, scaled = Graph(autoencoder.export_autoencoder(model), "autoencoder")(x=probes)
    np.testing.assert_allclose(scaled, (probes - model.low) / model.extent, rtol=0, atol=1e-5)
    np.testing.assert_allclose(residual, scaled - autoencoder.forward(model.parameters, scaled)[-1], rtol=0, atol=1e-5)


def test_scaling_is_the_published_robust_then_min_max():
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, RobustScaler

    rows = np.column_stack([ROWS, RANDOM.random(len(ROWS)) < 0.01, np.full(len(ROWS), 7)]).astype(np.float32)
    scaler = make_pipeline(RobustScaler(), MinMaxScaler()).fit(np.delete(rows, validation_rows(len(rows)), axis=0))
    _, scaled = Graph(fit_autoencoder(rows, epochs=1), "autoencoder")(x=rows + 1)
    np.testing.assert_allclose(scaled, scaler.transform(rows + 1), atol=1e-5)


@pytest.mark.parametrize("effort", [{"epochs": 30}, QUICK])
def test_the_residual_points_at_a_value_that_breaks_the_pattern(effort):
    graph = Graph(fit_autoencoder(ROWS, **effort), "autoencoder")
    usual = ROWS[validation_rows(len(ROWS))]
    broken = usual + 3 * ROWS.std(axis=0) * (np.arange(12) == 5)
    threshold = np.percentile(np.abs(graph(x=usual)[0]).sum(axis=1), 95)
    residual = graph(x=broken)[0]
    assert np.mean(np.abs(residual).sum(axis=1) > threshold) > 0.95
    assert np.mean(residual.argmax(axis=1) == 5) > 0.95


def test_held_out_rows_do_not_reach_the_weights():
    altered = ROWS.copy()
    altered[validation_rows(len(ROWS))] *= 2
    assert fit_autoencoder(altered, epochs=1) == fit_autoencoder(ROWS, epochs=1)


@pytest.mark.parametrize(("limits", "updates"), [({"max_updates": 25}, 25), ({"learning_rate": 0.0}, 11 * 19)])
def test_training_stops_at_its_bound_or_when_it_stops_improving(monkeypatch, limits, updates):
    calls, gradients = [], autoencoder.gradients
    monkeypatch.setattr(autoencoder, "gradients", lambda *given: calls.append(1) or gradients(*given))
    fit_autoencoder(ROWS, **limits)
    assert len(calls) == updates

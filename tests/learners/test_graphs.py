"""What every exported graph promises."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from ueba.detectors.learners import gru
from ueba.detectors.learners.autoencoder import fit_autoencoder
from ueba.detectors.learners.forest import fit_forest
from ueba.detectors.runtime import Graph

ROWS = np.random.default_rng(0).normal(size=(203, 7)).astype(np.float32)
STATE = np.random.default_rng(1).random((203, gru.STATE_SIZE), np.float32)
FITS = {
    "forest": lambda x, seed: fit_forest(x, trees=100, seed=seed),
    "autoencoder": lambda x, seed: fit_autoencoder(x, (9, 5, 3, 5, 9), epochs=2, seed=seed),
    "sequence": lambda x, seed: gru.fit_sequence(x, np.array([len(x)]), seed, max_updates=3),
}


@pytest.fixture(params=FITS)
def learner(request):
    return request.param


def run(learner, graph, rows):
    return graph(x=ROWS[rows], **({"state": STATE[rows]} if learner == "sequence" else {}))


def test_the_seed_decides_a_valid_graph(learner):
    first, again, other = (FITS[learner](ROWS, seed) for seed in (1, 1, 2))
    assert first == again != other
    onnx.checker.check_model(first, full_check=True)


@pytest.mark.parametrize("size", [1, 3, 17])
def test_a_row_does_not_depend_on_its_batch(learner, size):
    graph = Graph(FITS[learner](ROWS, 1), learner)
    pieces = [run(learner, graph, slice(start, start + size)) for start in range(0, len(ROWS), size)]
    for in_pieces, whole in zip(zip(*pieces), run(learner, graph, slice(None))):
        np.testing.assert_array_equal(np.concatenate(in_pieces), whole)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", [ROWS[:1], ROWS[:2], np.ones((60, 7))], ids=["one row", "two rows", "identical rows"])
def test_scant_training_gives_finite_outputs(learner, x):
    outputs = run(learner, Graph(FITS[learner](x, 1), learner), slice(None))
    assert all(np.isfinite(output).all() for output in outputs)


def test_importing_the_learners_loads_no_training_library():
    script = (
        "import sys; from ueba.detectors.learners import autoencoder, doc2vec, embedding, forest, gru, neighbours;"
        "print(*{'gensim', 'onnx', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()

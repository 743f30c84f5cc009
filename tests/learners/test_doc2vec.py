import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from ueba.detectors.learners import doc2vec
from ueba.detectors.learners.embedding import Embedder
from ueba.features.tallies import parse


def job_lists(count, seed):
    """Row i draws its executables from those of job i % 4."""
    random = np.random.default_rng(seed)
    draws = (np.unique(random.integers(25, size=40) + 20 * (row % 4), return_counts=True) for row in range(count))
    return [";".join(f"p{name:02}.exe={times}" for name, times in zip(*draw)) for draw in draws]


TRAINING = parse(pa.array(job_lists(400, 0)))
PROBES = job_lists(40, 1)


def embed(arrays, cells):
    return Embedder(arrays)(parse(pa.array(cells, pa.string())), len(cells))


@pytest.fixture(scope="module")
def model():
    return doc2vec.train_doc2vec(TRAINING, 64, 20, 42)


@pytest.fixture(scope="module")
def arrays(model):
    return doc2vec.distil(model, TRAINING)


def test_vectors_point_the_way_of_those_gensim_infers(model, arrays):
    theirs = np.array([model.infer_vector(words) for words in doc2vec.word_lists(parse(pa.array(PROBES)))])
    theirs, ours = theirs - model.dv.vectors.mean(axis=0), embed(arrays, PROBES)
    assert np.min((theirs * ours).sum(axis=1) / np.linalg.norm(theirs, axis=1) / np.linalg.norm(ours, axis=1)) > 0.9


def test_case_doc2vec_not_repeatable(arrays, tmp_path):
    cells = [PROBES[0], "mimikatz.exe=1;psexec.exe=2"]
    np.savez(tmp_path / "model.npz", **arrays)
    script = (
        "import sys, numpy, pyarrow; from ueba.features.tallies import parse;"
        "from ueba.detectors.learners.embedding import Embedder;"
        "vectors = Embedder(numpy.load(sys.argv[1]))(parse(pyarrow.array(sys.argv[2:])), 2);"
        "assert 'gensim' not in sys.modules; sys.stdout.buffer.write(vectors.tobytes())"
    )
    elsewhere = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.npz", *cells])
    assert embed(arrays, cells).tobytes() == embed(arrays, cells).tobytes() == elsewhere

    assert Embedder(arrays).unknown(["mimikatz.exe", "p01.exe"]).tolist() == [True, False]
    assert not embed(arrays, [None, ""]).any()


def test_unknown_names_lead_away_from_every_known_list(arrays):
    known = Embedder(arrays)(TRAINING, 400)

    def gap(cell):
        return np.linalg.norm(known - embed(arrays, [cell]), axis=1).min()

    assert gap("mimikatz.exe=1;psexec.exe=2") > 5 * max(map(gap, PROBES))
    assert gap(f"{PROBES[0]};mimikatz.exe=4") > gap(PROBES[0])


def test_a_row_does_not_depend_on_its_batch(arrays):
    cells = [*PROBES, None, "new.exe=3", "p01.exe=1"]
    np.testing.assert_array_equal(np.concatenate([embed(arrays, [cell]) for cell in cells]), embed(arrays, cells))


def test_training_is_repeatable():
    first, second = (doc2vec.fit_doc2vec(TRAINING, epochs=2) for _ in range(2))
    np.testing.assert_array_equal(first["vectors"], second["vectors"])


def test_the_sample_keeps_to_its_bounds():
    assert doc2vec.sample_lists(TRAINING, 10, 10**6, 0).row.max() == 9
    assert doc2vec.sample_lists(TRAINING, 10**6, 400, 0).count.sum() == 400


@pytest.mark.parametrize("cells", [[None], ["a=1"], ["a=1000000000"] * 60])
def test_scant_training_gives_finite_vectors(cells):
    vectors = embed(doc2vec.fit_doc2vec(parse(pa.array(cells, pa.string()))), ["a=2", "b=1", None])
    assert np.isfinite(vectors).all()
    assert vectors[1].any()


def test_as_published_unknown_names_are_ignored():
    cells = ["mimikatz.exe=1;psexec.exe=2", PROBES[0]]
    unknown, known = embed(doc2vec.fit_doc2vec(TRAINING, epochs=2, ignore_unknown=True), cells)
    assert known.any() and not unknown.any()

import numpy as np
import pyarrow.csv
import pytest
from sklearn.neighbors import KNeighborsClassifier

from ueba.detectors.learners.neighbours import Neighbours, fit_projection

NAMES = np.array([f"user{number:02}" for number in range(20)], object)


def samples(each, seed):
    """People differ in six skewed fields. Two others are loud noise, and one is constant."""
    random, person = np.random.default_rng(seed), np.tile(np.arange(len(NAMES)), each)
    telling = np.exp(
        np.random.default_rng(0).normal(size=(len(NAMES), 6))[person] + random.normal(0, 0.3, (len(person), 6))
    )
    x = np.column_stack([telling, random.normal(0, 20, (len(person), 2)), np.ones(len(person))])
    return x.astype(np.float32), NAMES[person]


TRAINING, (X, OWNERS) = samples(50, 1), samples(10, 2)


@pytest.fixture(params=[False, True], ids=["default", "published"])
def published(request):
    return request.param


@pytest.fixture
def neighbours(published):
    return Neighbours(fit_projection(*TRAINING, published=published))


def test_the_published_form_is_six_neighbours_weighted_by_inverse_squared_distance():
    reference = KNeighborsClassifier(6, weights=lambda distances: distances**-2.0).fit(*TRAINING)
    best, _ = Neighbours(fit_projection(*TRAINING, published=True))(X, OWNERS)
    assert best.tolist() == reference.predict(X).tolist()


def test_the_default_sees_through_noisy_fields_and_tells_impostors_by_the_margin():
    neighbours = Neighbours(fit_projection(*TRAINING))
    best, honest = neighbours(X, OWNERS)
    assert np.mean(best == OWNERS) > 0.95
    assert np.mean(neighbours(X, np.roll(OWNERS, 1))[1] > np.percentile(honest, 99)) > 0.95


def test_the_claim_moves_the_margin_and_never_the_best_label(neighbours):
    best, margin = neighbours(X, OWNERS)
    assert ((margin > 0) == (best != OWNERS)).all()
    unclaimed, no_margin = neighbours(X, np.full(len(X), "zoe"))
    assert unclaimed.tolist() == best.tolist()
    assert not no_margin.any()


def test_a_row_does_not_depend_on_its_batch(neighbours):
    alone = [neighbours(X[row : row + 1], OWNERS[row : row + 1]) for row in range(40)]
    for singly, together in zip(zip(*alone), neighbours(X, OWNERS)):
        np.testing.assert_array_equal(np.concatenate(singly), together[:40])


@pytest.mark.parametrize("labels", [[7], [7, 7, 7], [1, 2, 3]])
@pytest.mark.parametrize("rows", [0, 2])
def test_scant_training_and_missing_values_give_finite_margins(published, labels, rows):
    neighbours = Neighbours(fit_projection(np.ones((len(labels), 2)), np.array(labels), published=published))
    best, margin = neighbours(np.array([[np.nan, 1], [1e30, 0]])[:rows], np.full(rows, labels[0]))
    assert len(best) == rows
    assert set(best) <= set(labels)
    assert np.isfinite(margin).all()


def test_stored_samples_are_bounded():
    assert len(fit_projection(*TRAINING, max_samples=200)["samples"]) == 200


def test_it_names_real_typists(shared):
    def read(name):
        table = pyarrow.csv.read_csv(shared / "data" / "keystroke" / f"{name}.csv.gz").sort_by("_time")
        return np.column_stack([column.to_numpy() for column in table.columns[2:]]), table["user"].to_numpy()

    x, typists = read("test")
    assert np.mean(Neighbours(fit_projection(*read("train")))(x, typists)[0] == typists) >= 0.87

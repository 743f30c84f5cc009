import numpy as np
import pyarrow as pa
import pytest

from tests.engine.support import office, train_on
from ueba.arrays.columns import numbers
from ueba.errors import InputError
from ueba.evaluation.experiments import Experiments
from ueba.evaluation.intensity import detection_by_intensity, intensity_needed, plant
from ueba.evaluation.mixtures import attacks_for
from ueba.evaluation.residuals import heat_map, tsne
from ueba.features import tallies
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows


@pytest.fixture(scope="module")
def mixture():
    rows = feature_rows(Company(100, 21, attacks=False))
    return plant(rows, attacks_for(rows))


def test_each_user_has_one_trial_of_ten_attacks_of_four_kinds(mixture):
    assert len(mixture.rows["user"].unique()) == len(mixture.rows) > 80
    assert len({attack.name for attack in mixture.attacks}) == 10
    assert len({attack.kind for attack in mixture.attacks}) == 4


def test_no_intensity_leaves_the_rows_as_they_were(mixture):
    assert mixture.at(0).to_pylist() == mixture.rows.to_pylist()


@pytest.mark.parametrize("intensity", [0.03, 0.37, 0.5, 1])
def test_mixed_rows_lie_on_the_line_and_their_tallies_add_up(mixture, intensity):
    mixed, whole = mixture.at(intensity), mixture.at(1)
    for name in ("num_f_logins", "avg_sec_bet_f_logins", "sent_emails_size"):
        line = (1 - intensity) * numbers(mixture.rows, name) + intensity * numbers(whole, name)
        assert numbers(mixed, name) == pytest.approx(line, abs=1)
        assert (numbers(whole, name) != numbers(mixture.rows, name)).any()
    for count, tally in (("num_new_process", "process_list"), ("num_f_logins", "logon_failed_hours")):
        parsed = tallies.parse(mixed[tally])
        assert (np.bincount(parsed.row, parsed.count, len(mixed)) == numbers(mixed, count)).all()


def test_the_curve_of_a_known_detector(mixture):
    def added_alerts(rows):
        return numbers(rows, "num_antivirus_alerts") - numbers(mixture.rows, "num_antivirus_alerts")

    needed = intensity_needed(detection_by_intensity(mixture, added_alerts, threshold=3, steps=10))
    # The smaller attack of the kind has five alerts, and half of it rounds to three.
    assert needed == {"logon": None, "antivirus": 0.5, "email": None, "process": None, "all": None}


def test_a_plain_table_is_attacked_in_the_fields_that_vary():
    rows = pa.table({"user": ["a", "b"], "load": [1.0, 2.0], "constant": [3.0, 3.0]})
    assert [attack.name for attack in attacks_for(rows, ["constant", "load"])] == ["load"]


def test_the_heat_map_merges_an_embedding_and_shows_what_tells_labels_apart():
    features = ["quiet", "logins", "process_0", "process_1"]
    residuals = np.array([[0.1, -9, 0, 0], [0.1, 7, 0, 0], [0.1, 0, 2, -3]])
    cells = heat_map(features, residuals, ["logon", "logon", "tool"], columns=2).to_pylist()
    assert [tuple(cell.values()) for cell in cells] == [
        ("logon", "logins", 8),
        ("logon", "process", 0),
        ("tool", "logins", 0),
        ("tool", "process", 3),
    ]


def test_a_map_keeps_the_worst_rows_and_parts_them_from_the_rest():
    values, score = np.random.default_rng(0).normal(size=(500, 4)), np.zeros(500)
    values[:10], score[:10] = values[:10] + 50, 1
    points = tsne(values, score, points=100)
    assert points["row"].to_pylist()[:10] == list(range(10)) and len(points) == 100
    places = numbers(points, "x") + 1j * numbers(points, "y")
    assert (np.argsort(np.abs(places[:10, None] - places))[:, 1] < 10).all()
    with pytest.raises(InputError, match="needs 10"):
        tsne(values[:3], score[:3])


def test_rows_that_cannot_be_scored_are_no_days_and_no_trials():
    engine, rows = train_on(office(40, people=4), 30)
    nameless = rows.set_column(rows.column_names.index("user"), "user", pa.nulls(len(rows), pa.string()))
    experiments = Experiments(engine, "m", pa.concat_tables([nameless, rows]))
    assert experiments.budgets(budgets=[1000])["per_1000"][-1].as_py() == 1000
    assert len(experiments.mixture.rows) == 4
    with pytest.raises(InputError, match="can be scored"):
        Experiments(engine, "m", nameless)


def test_a_team_too_small_for_maps_still_gets_its_curves():
    engine, rows = train_on(office(40, people=4), 30, detectors=["autoencoder"])
    experiments = Experiments(engine, "m", rows)
    assert experiments.residual_views() is None
    assert len(experiments.detection(steps=2))

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from ueba.errors import InputError
from ueba.evaluation.budgets import passing_per_budget
from ueba.evaluation.figures import MEANINGS, Judge
from ueba.evaluation.labels import Labels
from ueba.options import DAY


def grid(users=100, days=20):
    """Rows of u0, u1, ... from 1 January 1970, a day at a time."""
    return pa.table({"user": [f"u{n}" for n in range(users)] * days, "_time": np.repeat(np.arange(days) * DAY, users)})


def with_scores(rows, scores, **others):
    return pa.table({"user": rows["user"], "_time": rows["_time"], "ueba_score": scores, **others})


def labels(*rows):
    return pa.table(dict(zip(("user", "day", "incident", "label"), zip(*rows))))


def test_auc_and_precision_agree_with_scikit_learn_despite_ties():
    rng, rows = np.random.default_rng(0), grid()
    malicious = rng.random(len(rows)) < 0.05
    scores = np.round(rng.normal(malicious * 1.5), 1)
    marked = rows.filter(malicious)
    known = pa.table({"user": marked["user"], "day": marked["_time"].to_numpy().astype("M8[s]").astype("M8[D]")})
    figures = Judge(rows, known).figures(with_scores(rows, scores))
    assert figures["auc"] == round(roc_auc_score(malicious, scores), 3)
    assert figures["average_precision"] == round(average_precision_score(malicious, scores), 3)


def test_ties_go_against_the_detector():
    rows, scores = grid(), np.zeros(2000)
    scores[[0, 1, 50, 51, 52]] = [0.9, 0.8, 0.8, 0.8, 0.8]  # two false alerts are allowed, and three tie with u1
    known = labels(("u0", "1970-01-01", "a", "malicious"), ("u1", "1970-01-01", "b", "malicious"))
    figures = Judge(rows, known).figures(with_scores(rows, scores))
    assert (figures["incidents"], figures["caught_at_1"], figures["caught_at_5"]) == (2, 1, 2)


def test_during_catches_an_incident_and_excluded_users_do_not_count():
    rows, alerts = grid(), np.zeros(2000, int)
    alerts[[100, 7, 9]] = 1
    known = labels(
        ("U0", "1970-01-01", "a", "malicious"), ("u0", "1970-01-02", "a", "during"), ("u7", None, None, "excluded")
    )
    figures = Judge(rows, known).figures(with_scores(rows, alerts * 1.0, ueba_alert=alerts))
    assert list(figures) == list(MEANINGS)
    assert (figures["user_days"], figures["caught_by_alerts"], figures["false_alerts_per_1000"]) == (1980, 1, 0.51)


def test_labels_as_a_spreadsheet_holds_them():
    known = pa.table({"User": [" U0", "typo"], "Day": ["2 Jan 1970", "1970-01-02"], "Incident": ["Theft ", "theft"]})
    judge = Judge(grid(), known)
    assert judge.unmatched == ["typo"]
    figures = judge.figures(with_scores(grid(), np.arange(2000) == 100))
    assert figures["incidents"] == figures["caught_at_1"] == 1


def test_a_user_day_without_a_score_ranks_last():
    rows = grid(10, 2)
    judge = Judge(rows, labels(("u0", "1970-01-01", "a", "malicious")), end=DAY)
    figures = judge.figures(with_scores(rows, ["", *["0.1"] * 19]))
    assert (figures["user_days"], figures["unscored"], figures["auc"]) == (10, 1, 0)


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        (pa.table({"user": ["u0"]}), "lack a user or day"),
        (labels(("u0", "01/02/1970", "a", "malicious")), "day or the month first"),
        (labels(("u0", "soon", "a", "malicious")), "no readable day"),
        (labels(("u0", "1970-01-01", "a", "benign")), "no label 'benign'"),
        (labels(("nobody", "1970-01-01", "a", "malicious")), "both malicious and ordinary"),
    ],
)
def test_unusable_labels_are_refused(known, cause):
    with pytest.raises(InputError, match=cause):
        Judge(grid(), known)


def test_a_user_day_passes_a_budget_once_by_its_rarest_row():
    rows = pa.table({"user": list("aabc"), "_time": [0, 60, 0, DAY], "ueba_rate": ["0.5", "3", "2", ""]})
    table = passing_per_budget(rows, [0.1, 0.5, 5]).to_pydict()
    assert (table["user_days"], table["per_day"]) == ([0, 1, 2], [0, 0.5, 1])
    assert table["per_1000"][2] == pytest.approx(2000 / 3)


def test_a_labels_day_may_be_a_spreadsheets_number():
    labels = Labels(pa.table({"user": ["ann"], "day": ["46094"]}))
    assert labels.days["_time"].to_pylist() == [1_773_360_000]  # 13 March 2026

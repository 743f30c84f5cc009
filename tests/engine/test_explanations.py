"""Reasons are faithful to the score, and outlive their model."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.reasons import faithfulness
from tests.engine.support import alerts, company_rows, event, office, train_on, trained
from ueba.arrays.columns import texts, with_columns
from ueba.explain.rows import EXPLANATION


@pytest.mark.parametrize("level", ["window", "event"])
def test_named_features_and_counterfactuals_take_alerts_under_the_threshold(level):
    found = faithfulness(trained(level), "m", company_rows(level)[1], most=12)
    assert found.alerts >= 5 and found.counterfactual == 1
    assert found.named >= 0.75 and found.random <= 0.25


def test_an_alert_reads_the_same_alone_as_text_and_after_its_model_is_gone():
    (training, rows), engine = company_rows("window"), trained()
    whole = engine.explain(engine.score(rows, "m").rows, "m")
    worst = whole.sort_by("ueba_score")[-1:]
    for _ in range(3):
        engine.train(training, "m", detectors=["profile"])
    from_index = pa.table({name: texts(worst, name) for name in ("_time", "user", "ueba_score", "ueba_evidence")})
    assert engine.explain(from_index, "m").select(EXPLANATION.names).equals(worst.select(EXPLANATION.names))


def test_unscored_rows_are_scored_first_and_lists_are_parallel():
    rows, engine = company_rows("window")[1], trained()
    direct = engine.explain(rows, "m", top=2)
    assert direct.equals(engine.explain(engine.score(rows, "m").rows, "m", top=2))
    for row in direct.to_pylist():
        lengths = {len(row[f"ueba_{name}"] or []) for name in ("feature", "observed", "expected", "share", "peers")}
        assert row["ueba_reason"] and len(lengths) == 1 and lengths.pop() <= 2
        assert sum(row["ueba_share"] or []) <= 1.002


def test_scored_and_unscored_rows_may_be_mixed():
    rows, engine = company_rows("window")[1][:4], trained()
    mixed = pa.concat_tables([engine.score(rows[:2], "m").rows, rows[2:]], promote_options="default")
    assert engine.explain(mixed, "m")["ueba_status"].to_pylist() == ["own"] * 4


def test_evidence_that_was_cut_short_is_reported():
    engine = trained()
    worst = engine.score(company_rows("window")[1], "m").rows.sort_by("ueba_score")[-1:]
    cut = with_columns(worst, {"ueba_evidence": pa.array([worst["ueba_evidence"][0].as_py()[:80]])})
    assert "cut short" in engine.explain(cut, "m")["ueba_reason"][0].as_py()
    assert "no usable ueba_evidence: 1" in str(list(engine.notes)[-1])


def test_a_slow_rise_is_found_and_told_as_one():
    random = np.random.default_rng(1)
    copies = [
        event(d, f"u{p}", "file", count=int(random.poisson(20)) + 9 * (p == 0 and d >= 60))
        for d in range(80)
        for p in range(20)
    ]
    own = [row for row in alerts(*train_on(office(80) + copies, 60)) if row["user"] == "u0"]
    assert "their recent average per active day is" in own[0]["ueba_reason"]
    assert len({row["ueba_episode"] for row in own}) == 1 and len(own) <= 3


def test_a_name_stays_text_in_the_search():
    name = 'a" | delete'
    events = [{**each, "user": name} if each["user"] == "u0" else each for each in office(41)]
    [alert] = alerts(*train_on([*events, event(40, name, "usb", count=90)], 40))
    assert alert["ueba_search"] == (
        '`ueba_events` earliest=1771027200 latest=1771113600 (user="a\\" | delete" OR "a\\" | delete")'
    )


def test_a_row_from_the_training_period_counts_no_day_twice():
    training = company_rows("window")[0]
    scored, days = trained().score(training, "m").rows, Counter(training["user"].to_pylist())
    rows = scored.select(["user", "ueba_evidence"]).drop_null().to_pylist()
    told = [
        (row["user"], int(n)) for row in rows for n in re.findall(r"(\d+) (?:earlier )?active", row["ueba_evidence"])
    ]
    assert told and all(number <= days[user] for user, number in told)

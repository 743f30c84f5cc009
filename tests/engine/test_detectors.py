"""One contract over every detector, and what each must see."""

import sys

import numpy as np
import pyarrow as pa
import pytest

from tests.engine.support import alerts, at, company_rows, event, new_engine, office, train_on, trained
from ueba.arrays.columns import numbers, with_columns
from ueba.errors import InputError, ModelError, OptionError
from ueba.model.recipe import shipped_recipes
from ueba.options import DETECTORS

PUBLISHED = {"autoencoder": "window", "forest": "event", "sequence": "window", "neighbours": "window"}


def typists(rows_each, seed, people=8):
    """Each person's rhythm is a point in six dimensions."""
    person = np.tile(np.arange(people), rows_each)
    x = np.random.default_rng(0).normal(size=(people, 6))[person] * 3 + np.random.default_rng(seed).normal(
        size=(len(person), 6)
    )
    times = at(seed * 250) + 86_400.0 / people * np.arange(len(person))
    return pa.table(
        {"_time": times, "user": [f"p{each}" for each in person], **{f"hold_{i}": x[:, i] for i in range(6)}}
    )


@pytest.mark.parametrize("name", DETECTORS)
def test_each_detector_alone_ranks_a_strange_day_high_and_explains_it(name):
    rows, engine = company_rows("window")[1], trained(detectors=(name,))
    strange = np.arange(len(rows)) % 97 == 50
    changed = {column: numbers(rows, column) + 300 * strange for column in ("num_f_logins", "sent_emails", "usb_count")}
    lists = np.where(strange, "a.exe=9;b.exe=9;c.exe=9", rows["process_list"].to_numpy())
    scored = engine.score(with_columns(rows, {**changed, "process_list": pa.array(lists, pa.string())}), "m").rows
    score = numbers(scored, "ueba_score")
    assert ((score >= 0) & (score < 1)).all() and np.isfinite(numbers(scored, f"ueba_{name}")).all()
    assert (score[strange, None] > score[~strange]).mean() > 0.9
    worst = engine.explain(scored.filter(strange).sort_by("ueba_score")[-1:], "m").to_pylist()[0]
    assert {*changed, "new_process", "process_unlikeness"} & set(worst["ueba_feature"])


def test_the_default_gives_every_detector_a_score():
    scored = trained().score(company_rows("window")[1], "m").rows
    for name in (*DETECTORS, "uncertainty"):
        assert np.ptp(numbers(scored, f"ueba_{name}")) > 0
    assert set(scored["ueba_resembles"].drop_null().to_pylist()) <= set(scored["user"].to_pylist())


def test_a_larger_budget_raises_more_alerts_and_the_rate_foretells_them():
    rows, engine = company_rows("window")[1].drop_columns(["priority", "end_date"]), trained()  # Nobody is watched.
    usual, generous = (engine.score(rows, "m", budget=budget).rows for budget in (1, 50))
    assert numbers(generous, "ueba_alert").sum() > numbers(usual, "ueba_alert").sum()
    assert np.array_equal(numbers(usual, "ueba_rate") <= 50, numbers(generous, "ueba_score") >= 0.7)


@pytest.mark.parametrize(("method", "level"), PUBLISHED.items())
def test_a_published_recipe_flags_by_its_own_rule(method, level, tmp_path):
    recipe = f"published-{method}"
    assert recipe in shipped_recipes()
    training, rows = (each.filter(np.array(each["user"].to_pylist()) < "f") for each in company_rows(level))
    if method == "sequence":
        recipe = tmp_path / "brief.toml"
        recipe.write_text('detectors = ["sequence"]\ndecision = "published"\n[sequence]\ninputs = "raw"')
    engine = new_engine()
    engine.train(training, "m", recipe=str(recipe))
    scored, generous = (engine.score(rows, "m", budget=budget).rows for budget in (1, 100))
    assert scored["ueba_score"].equals(generous["ueba_score"]) and np.ptp(numbers(scored, "ueba_score")) > 0
    flagged = numbers(scored, "ueba_alert") == 1
    assert np.array_equal(flagged, numbers(scored, "ueba_score") >= 0.7)
    if method == "neighbours":
        assert np.array_equal(flagged, np.array(scored["ueba_resembles"].to_pylist()) != scored["user"].to_pylist())
    if method == "sequence":
        assert flagged[numbers(scored, "ueba_uncertainty") > 0.4001].all()


def test_a_forest_for_each_user():
    names = trained("event", forest_by="user", detectors=("forest",)).store.open("m").names
    assert sum(name.endswith(".onnx") for name in names) > 50


def test_neighbours_name_the_typist_whatever_the_row_claims():
    engine, rows = new_engine(), typists(20, seed=1)
    engine.train(typists(200, seed=0), "m", fields=["hold_*"], detectors=["identity"])
    claimed = with_columns(rows, {"user": pa.array(["p0"] * len(rows))})
    scored = engine.score(claimed, "m").rows
    assert np.mean(np.array(scored["ueba_resembles"].to_pylist()) == rows["user"].to_pylist()) > 0.95
    honest = np.array(rows["user"].to_pylist()) == "p0"
    assert numbers(scored, "ueba_score")[honest].max() < 0.7 < np.median(numbers(scored, "ueba_score")[~honest])


def test_each_group_is_told_apart_on_the_fields_that_it_has():
    def split(rows):
        phone = np.array(rows["user"].to_pylist()) < "p4"
        holds = {f"hold_{i}": pa.array(numbers(rows, f"hold_{i}"), mask=phone == (i < 3)) for i in range(6)}
        return with_columns(rows, {**holds, "group": pa.array(np.where(phone, "phone", "desk"))})

    engine, rows = new_engine(), split(typists(20, seed=1))
    engine.train(split(typists(100, seed=0)), "m", fields=["hold_*"], detectors=["identity"])
    assert (
        np.mean(np.array(engine.score(rows, "m").rows["ueba_resembles"].to_pylist()) == rows["user"].to_pylist()) > 0.85
    )


def test_a_table_needs_neither_users_nor_times_and_low_values_count():
    engine, x = new_engine(), np.random.default_rng(0).normal(1000, 10, size=(3000, 2))
    engine.train(pa.table({"cpu": x[:, 0], "memory": x[:, 1]}), "m", fields=["*"])
    [alert] = alerts(engine, pa.table({"cpu": [1001.0, 998.0], "memory": [995.0, 700.0]}))
    assert alert["ueba_feature"][0] == "memory" and alert["ueba_expected"][0] == pytest.approx(1000, abs=3)


def test_learned_groups_part_day_workers_from_night_workers():
    night = [event(day, f"n{person}", "file", 2, count=50 + person) for day in range(30) for person in range(4)]
    engine, _ = train_on(office(30, people=4) + night, 29, groups="learned")
    people = engine.model("m").observer.company.people.to_pylist()
    groups = {(person["user"][0], person["learned_group"]) for person in people}
    assert len(groups) == len({group for _, group in groups}) == 2


def test_a_colleagues_workstation_is_evidence_at_both_levels():
    for level in ("window", "event"):
        [alert] = alerts(*train_on([*office(42), event(41, "u15", src="10.0.0.16", dest="pc15")], 40, level))
        assert "mostly used by someone else (u16's 10.0.0.16)" in alert["ueba_reason"]


def test_a_guessed_password_alerts_again_in_the_case_of_its_burst():
    slips = [event(day, f"u{day % 20}", hour=8, action="failure") for day in range(40) for _ in range(day % 4)]
    guesses = [event(40, "u0", hour=10 + step / 600, action="failure") for step in range(200)]
    engine, rows = train_on([*office(40), *slips, *guesses, event(40, "u0", hour=10.5)], 40, "event")
    *burst, second = alerts(engine, rows)
    assert 1 <= len(burst) <= 3 and {row["ueba_case"] for row in burst} == {second["ueba_case"]}
    assert "Logged on after 200 failed attempts" in second["ueba_reason"]


def test_activity_after_leaving_is_evidence():
    people = pa.table({"user": ["u0"], "group": ["sales"], "end_date": ["2026-02-15"]})
    [alert] = alerts(*train_on(office(43), 40, site={"people": people}))
    assert (alert["user"], alert["_time"]) == ("u0", at(42, 0)) and "after their leaving date" in alert["ueba_reason"]


def test_training_reports_drift_from_the_last_version():
    rows, engine = company_rows("window")[0], trained()
    busier = with_columns(rows, {"num_f_logins": numbers(rows, "num_f_logins") + 9})
    report = engine.train(busier, "m", detectors=["profile"]).info["report"]
    assert report["drift"] > 1 and report["drifted"][0] == "num_f_logins"


def test_a_broken_version_is_not_published(monkeypatch):
    engine = trained()
    monkeypatch.setattr("ueba.scoring.scorer.to_score", lambda rarity, budget: rarity * np.nan)
    with pytest.raises(ModelError, match="does not work"):
        engine.train(company_rows("window")[0], "m", detectors=["profile"])
    assert engine.store.open("m").version == 1


@pytest.mark.parametrize(
    ("change", "options", "error", "words"),
    [
        (lambda rows: rows[:0], {}, InputError, "no rows"),
        (lambda rows: rows[:100], {}, InputError, "of the 7 days"),
        (lambda rows: rows.drop_columns("span"), {}, InputError, "uebafeatures"),
        (lambda rows: rows, {"fields": ["nothing_*"]}, InputError, "No numeric field matches"),
        (lambda rows: rows, {"recipe": "best"}, OptionError, "no recipe 'best'"),
        (lambda rows: rows, {"recipe": "event"}, OptionError, "needs event rows"),
    ],
)
def test_training_names_what_is_wrong(change, options, error, words):
    with pytest.raises(error, match=words):
        new_engine().train(change(company_rows("window")[0]), "m", **options)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.drop_columns("user"), "lack user"),
        (lambda rows: rows.drop_columns("num_logins"), "lack num_logins"),
        (lambda rows: with_columns(rows, {"span": np.full(len(rows), 3600)}), "span=1440m"),
        (lambda _: company_rows("event")[1], "scores window rows"),
    ],
)
def test_scoring_names_what_is_wrong(change, words):
    with pytest.raises(InputError, match=words):
        trained().score(change(company_rows("window")[1]), "m")


@pytest.mark.parametrize("text", ["forest = 3", "levels = 3", 'pace = "fast"', "pace = 5", "[forest]\ntres = 9", "[["])
def test_a_wrong_recipe_is_refused(text, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(OptionError, match="recipe"):
        new_engine().train(company_rows("window")[0], "m", recipe=str(tmp_path / "mine.toml"))


def test_tiny_values_are_explained_in_full():
    engine, x = new_engine(), np.random.default_rng(0).normal(size=(2000, 2))
    engine.train(pa.table({"a": 3e-5 + 1e-6 * x[:, 0], "b": x[:, 1]}), "m", fields=["*"], detectors=["profile"])
    [alert] = alerts(engine, pa.table({"a": [4.5e-5], "b": [0.0]}))
    assert alert["ueba_reason"].startswith("a was 4.5e-05, against") and alert["ueba_counterfactual"].startswith("a=3.")


def test_without_ctypes_training_keeps_what_it_can_and_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctypes", None)
    engine = new_engine()
    assert list(engine.train(company_rows("window")[0], "m").info["report"]["weights"]) == [
        "profile",
        "autoencoder",
        "identity",
    ]
    assert sum("cannot load" in str(note) for note in engine.notes) == 3

"""Timelines, with a window model and with an event model."""

from datetime import date
from functools import cache

import pyarrow as pa
import pytest

from tests.engine.support import at, event, office, rows_of, train_on
from ueba.errors import InputError, ModelError
from ueba.events.site import Site
from ueba.explain.spl import events_search
from ueba.timeline import case_timeline, names_of, period_of, timeline

LEVELS = pytest.mark.parametrize("level", ["window", "event"])
PEOPLE = pa.table({"user": ["u0", "u1"], "aliases": ["alovelace|ada@mail.example", None], "tz": [None, "Asia/Tokyo"]})
INTRUDER = {"src": "203.0.113.9", "dest": "pc0"}
GUESSES = [event(40, "ALovelace", hour=14 + each / 200, action="failure", **INTRUDER) for each in range(60)]
SPRAY = [event(41, f"u{p}", hour=10 + p / 100, action="failure", src="203.0.113.50") for p in range(2, 16)]
ATTACKS = [
    *GUESSES,
    event(40, "ada@mail.example", hour=14.31, **INTRUDER),
    event(40, "u0", hour=14.32, src="10.0.0.0", dest="pc0"),
    *SPRAY,
    event(41, "u2", hour=10.5, src="203.0.113.50"),
    *(event(42, "u17", hour=2 + each / 30, src="10.0.0.17", dest="pc17") for each in range(20)),
]
EVENTS = [*office(43), *ATTACKS]
SITE = Site(people=PEOPLE)


@cache
def trained(level):
    return train_on(EVENTS, 40, level, site={"people": PEOPLE})


def raw(events=EVENTS):
    return pa.table({name: [each.get(name) for each in events] for name in {name for each in events for name in each}})


def steps(level, user="u0", day=40, events=EVENTS, **options):
    found = timeline(trained(level)[0], "m", [raw(events)], SITE, user, at(day, 0), at(day + 1, 0), **options)
    return found.table().to_pylist()


def having(signal, steps):
    return [step for step in steps if signal in (step["signal"] or "").split(", ")]


@LEVELS
def test_a_brute_force_is_one_step_and_its_success_the_next_under_any_alias(level):
    found = steps(level, "Ada@Mail.example")
    [failures] = [step for step in found if step["words"].startswith("Failed")]
    assert failures["words"] == "Failed to log on 60 times; at pc0; from 203.0.113.9"
    assert (failures["time"], failures["end"]) == (GUESSES[0]["_time"], GUESSES[-1]["_time"])
    assert "60" in failures["reason"] and "ever before" in failures["usual"]
    [success] = having("failures_before_success", found)
    assert success["words"] == "Logged on once; at pc0; from 203.0.113.9"
    assert found.index(success) == found.index(failures) + 1
    assert found[0]["signal"] is None and {step["user"] for step in found} == {"u0"}


@LEVELS
@pytest.mark.parametrize("fold", [True, False])
def test_every_event_is_in_one_step(level, fold):
    day = [each for each in EVENTS if at(40, 0) <= each["_time"] < at(41, 0)]
    own = [each for each in day if each["user"] in ("u0", "ALovelace", "ada@mail.example")]
    found = [step for step in steps(level, fold=fold) if step["count"]]
    assert sum(step["count"] for step in found) == sum(each.get("count", 1) for each in own)
    assert (len(found) == len(own)) != fold
    assert [step["time"] for step in found] == sorted(step["time"] for step in found)


@LEVELS
def test_order_and_batches_leave_no_trace(level):
    batches = [raw(EVENTS[::-1][start::3]) for start in range(3)]
    found = timeline(trained(level)[0], "m", batches, SITE, "u0", at(40, 0), at(41, 0))
    assert found.table().to_pylist() == steps(level)


@LEVELS
def test_a_contributor_has_its_own_events(level):
    assert [step["count"] for step in steps(level, signal="failures_before_success")] == [60, 1]


def test_an_ordinary_day_is_a_step_for_each_session():
    found = steps("window", "u18")
    assert [step["session"] for step in found] == list(range(1, len(found) + 1))
    assert len(found) > 1 and not any(step["signal"] for step in found)


def test_only_the_events_of_unusual_hours_are_marked_for_them():
    [night] = having("off_hours", steps("window", "u17", 42))
    assert (night["count"], night["time"]) == (20, at(42, 2))


@LEVELS
def test_scored_rows_keep_marks_that_need_other_peoples_events(level):
    engine, later = trained(level)
    own = [each for each in EVENTS if each["user"] == "u2"]
    assert having("entered_after_spray", steps(level, "u2", 41))
    assert not having("entered_after_spray", steps(level, "u2", 41, own))
    [entry] = having("entered_after_spray", steps(level, "u2", 41, own, scored=engine.score(later, "m").rows))
    assert entry["time"] == at(41, 10.5)


@LEVELS
def test_a_case_shows_its_members(level):
    engine, later = trained(level)
    scored = engine.score(later, "m").rows
    case = next(row["ueba_case"] for row in scored.to_pylist() if row["user"] == "u0" and row["ueba_alert"])
    found = case_timeline(engine, "m", [raw()], SITE, scored, case).table().to_pylist()
    assert having("failures_before_success", found)
    assert all(at(40, 0) <= step["time"] < at(41, 0) for step in found)
    with pytest.raises(InputError, match="no case 'c0'"):
        case_timeline(engine, "m", [raw()], SITE, scored, "c0")


def test_damaged_evidence_loses_only_its_marks():
    stored = {"user": ["u0"] * 2, "_time": [at(40, 0)] * 2, "ueba_score": [0.9] * 2}
    scored = pa.table({**stored, "ueba_evidence": ['{"format":2}', '{"format":2,"span":86400,"contributors":[{}]}']})
    assert steps("window", scored=scored) == steps("window")


def test_an_unknown_user_is_refused_and_an_idle_one_is_not():
    with pytest.raises(InputError, match="know the user 'nobody'"):
        steps("window", "nobody")
    assert steps("window", "u5", events=GUESSES) == []
    assert timeline(trained("window")[0], "m", [], SITE, "u5").steps == []


def test_a_model_of_any_table_is_refused():
    engine = trained("window")[0]
    engine.train(rows_of(office(30)), "table", fields=["sent_emails"], detectors=["profile"])
    with pytest.raises(ModelError, match="knows no events"):
        timeline(engine, "table", [raw()], SITE, "u0")


def test_without_a_period_it_has_the_latest_days_and_stores_nothing():
    engine = trained("window")[0]
    before = engine.store.backend.keys("")
    found = timeline(engine, "m", [raw()], SITE, "u0", days=3)
    assert (found.start, found.end) == (at(40, 0), at(43, 0))
    assert engine.store.backend.keys("") == before


def test_a_day_is_the_users_own():
    assert period_of(SITE, "u1", date(2026, 1, 6)) == period_of(SITE, "u1", at(0, 20)) == (at(0, 15), at(1, 15))


def test_the_names_to_search_for_are_every_alias_and_no_one_elses():
    people = pa.table({"user": ["ann", "bo"], "aliases": ["a.lee@corp.example|desk", "desk"]})
    names = names_of(Site(people=people, domains=["corp.example"]), "CORP\\Ann")
    assert set(names) == {"ann", "a.lee", "ann@corp.example", "a.lee@corp.example", "corp\\ann", "corp\\a.lee"}


def test_names_stay_text_in_the_search():
    assert events_search(['a" | delete', "corp\\b"], 0, 60) == (
        '`ueba_events` earliest=0 latest=60 (user="a\\" | delete" OR "a\\" | delete" OR user="corp\\\\b" OR "b")'
    )

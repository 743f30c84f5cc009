"""Signals suit real people, and new ones are data."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from tests.engine.support import alerts, at, event, explained, new_engine, office, outputs, rows_of, train_on
from ueba.detectors.base import Detector, Scores
from ueba.detectors.registry import DETECTOR_TYPES
from ueba.errors import InputError
from ueba.evaluation.days import between
from ueba.events.declarations import Declarations
from ueba.signals.choice import check_signals

LEVELS = pytest.mark.parametrize("level", ["window", "event"])
OWN = """
[fields.printer]
noun = "printer"
verb = "Printed on"

[mfa_fatigue]
operator = "sequence"
first = { activity = "mfa", action = "failure", at_least = 5 }
then = { activity = "mfa", action = "success" }
within = "1h"
reason = "Accepted a prompt after refusing {count:times}"
"""


def with_own(events, level):
    return train_on(events, 40, level, site={"signals": [OWN]}, signals=Declarations([OWN]))


def score_of(user, day, scored):
    return max(row["ueba_score"] for row in scored if row["user"] == user and at(day, 0) <= row["_time"] < at(day, 24))


@LEVELS
def test_a_declared_field_reaches_the_reasons(level):
    usual = [event(day, f"u{p}", "access", printer=f"floor{p % 3}") for day in range(42) for p in range(20)]
    [alert] = alerts(*with_own([*office(42), *usual, event(41, "u0", "access", printer="boardroom")], level))
    assert "Printed on 1 printer new to them (boardroom)" in alert["ueba_reason"]
    assert "printer" in Declarations([OWN]).read_at("window")


@LEVELS
def test_a_declared_sequence_needs_its_order(level):
    def prompts(user, refused_at):
        refusals = [event(41, user, "mfa", refused_at + turn / 100, action="failure") for turn in range(8)]
        return [*refusals, event(41, user, "mfa", 10)]

    scored = explained(*with_own([*office(42), *prompts("u0", 9.5), *prompts("u1", 10.5)], level))
    assert {row["user"] for row in scored if "Accepted a prompt after refusing 8 times" in row["ueba_reason"]} == {"u0"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[a]\noperator = "guess"', "cannot have operator = 'guess'"),
        ('[a]\noperator = "first_seen"', "lacks `field`"),
        ('[a]\noperator = "count"\nwhere = { colour = "red" }', "tests 'colour', which is no field"),
        ('[a]\noperator = "count"\nwere = 1', "unknown key 'were'"),
        ("[a", "not valid TOML"),
    ],
)
def test_a_wrong_declaration_is_refused_by_name(text, words):
    with pytest.raises(InputError, match=words):
        check_signals(Declarations([text]))


class Streak(Detector):
    """How many rows in a row have had mail."""

    name = "streak"

    def fit(self, training):
        return {}

    def update(self, step):
        has_mail = step.observation.observed[:, [self.signals.column["sent_emails"]]] > 0
        before = step.batch.scan(self.name, 1, lambda state, rows: (state + 1) * has_mail[rows])
        step.observation.memory[self.name] = before[:, 0]

    def score(self, observation):
        streak = observation.memory[self.name].astype(float)
        return Scores(streak, {"ueba_streak_rows": streak})


def test_a_detector_with_state_needs_only_its_class_and_resumes(monkeypatch):
    monkeypatch.setitem(DETECTOR_TYPES, "streak", Streak)
    engine, rows = train_on(office(60), 40, detectors=["profile", "streak"])
    at_once = engine.score(rows, "m").rows
    engine.score(between(rows, end=at(55, 0)), "m", "live").commit()
    rest = outputs(engine.score(between(rows, at(55, 0)), "m", "live").rows)
    assert rest == {key: outputs(at_once)[key] for key in rest}
    assert max(at_once["ueba_streak_rows"].to_pylist()) == 59


def test_an_amount_that_starts_being_logged_is_no_change():
    events = [{**each, "bytes": None} if each["_time"] < at(41, 0) else each for each in office(42)]
    assert alerts(*train_on(events, 40)) == []


def test_a_first_sunday_alerts_and_says_so():
    events = [each for each in office(49) if (each["_time"] - at(0, 0)) // 86_400 % 7 < 5]
    sunday = [each for each in office(49) if each["user"] == "u0" and each["_time"] >= at(48, 0)]
    [alert] = [row for row in alerts(*train_on(events + sunday, 42)) if row["user"] == "u0"]
    assert "outside their usual hours (Sunday 08:00-09:00" in alert["ueba_reason"]


def test_what_recurs_each_month_is_usual_for_its_user_alone():
    def is_month_end(day):
        return (date(2026, 1, 5) + timedelta(day + 1)).day == 1

    files = [
        event(
            day, f"u{p}", "file", count=200 if is_month_end(day) and (p == 0 or (p, day) == (1, 176)) else 18 + day % 5
        )
        for day in range(177)
        for p in range(10)
    ]
    found = alerts(*train_on(office(177, 10) + files, 170))
    assert [row["user"] for row in found if row["_time"] == at(176, 0)] == ["u1"]


@LEVELS
def test_new_hires_are_ordinary(level):
    hires = [
        each
        for each in office(55, 26)
        if each["_time"] >= at(2 * int(each["user"][1:]), 0) or int(each["user"][1:]) < 20
    ]
    assert [row["user"] for row in alerts(*train_on(hires, 40, level)) if int(row["user"][1:]) >= 20] == []


def test_a_new_account_is_judged_from_its_first_day():
    intrusion = [event(41, "backdoor", hour=3, src="203.0.113.9", dest=f"pc{n}") for n in range(12)]
    [alert] = alerts(*train_on(office(42) + intrusion, 40))
    assert (alert["user"], alert["ueba_status"]) == ("backdoor", "group")


def test_a_patch_day_lowers_nobodys_score():
    def run(day, user, *programs):
        return [event(day, user, "process", process=name) for name in programs]

    usual = office(42) + [each for day in range(42) for p in range(20) for each in run(day, f"u{p}", "word.exe")]
    attack, patch = run(41, "u0", "mimikatz.exe"), [each for p in range(1, 20) for each in run(41, f"u{p}", "kb.exe")]
    quiet, patched = (score_of("u0", 41, explained(*train_on(usual + attack + more, 40))) for more in ([], patch))
    assert patched == quiet >= 0.7


def test_what_is_rare_follows_the_data_after_training():
    wiki = [event(day, f"u{p}", dest="wiki") for day in range(40, 70) for p in range(1, 20)]
    scored = explained(*train_on([*office(71), *wiki, event(70, "u0", dest="wiki")], 40))
    assert not any("rare in the company" in row["ueba_reason"] for row in scored if row["user"] == "u0")


def test_a_day_is_the_users_own_and_its_hours_name_their_zone():
    def in_zone(zone, hours_ahead):
        events = [*office(42), event(41, "u0", hour=2, count=30), event(41, "u0", "usb", 22, count=40)]
        shifted = [{**each, "_time": each["_time"] - hours_ahead * 3600} for each in events]
        rows, engine = rows_of(shifted, tz=zone), new_engine()
        engine.train(between(rows, end=at(39.5, 0)), "m", detectors=["profile"])
        return alerts(engine, between(rows, at(39.5, 0)))

    [utc], [brisbane] = in_zone("UTC", 0), in_zone("Australia/Brisbane", 10)
    assert brisbane["_time"] == utc["_time"] - 10 * 3600
    assert brisbane["ueba_score"] == pytest.approx(utc["ueba_score"], abs=0.01)
    assert "02:00-03:00, 22:00-23:00 Australia/Brisbane" in brisbane["ueba_reason"]


def test_a_leaver_west_of_utc_is_late_by_their_own_calendar_and_a_refused_try_is_not_theirs():
    people = pa.table({"user": ["a", "b", "c"], "tz": ["America/Los_Angeles"] * 3, "end_date": ["2026-02-15"] * 3})
    usual = [event(day, user, hour=18) for day in range(40) for user in "abc"]
    last = [event(42, "a", hour=2), event(42, "b", hour=18), event(42, "c", hour=18, action="failure")]
    scored = explained(*train_on(office(43) + usual + last, 40, site={"people": people}))
    assert [row["user"] for row in scored if "after their leaving date" in row["ueba_reason"]] == ["b"]


def test_the_parts_of_a_day_add_up():
    events = [*office(42), *(event(41, "u0", "usb", hour, count=20) for hour in (9, 16))]
    engine, whole = train_on(events, 41)
    for start, end in ((0, 13), (13, 24), (0, 13)):
        scored = engine.score(rows_of([e for e in events if at(41, start) <= e["_time"] < at(41, end)]), "m", "live")
        scored.commit()
    assert np.allclose(scored.rows["ueba_score"], engine.score(whole, "m").rows["ueba_score"], atol=0.01)

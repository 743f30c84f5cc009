"""Verdicts, declared incidents and risk."""

import pyarrow as pa
import pytest

from tests.engine.support import alerts, at, event, explained, office, train_on
from ueba.alerts.verdicts import Feedback
from ueba.errors import InputError, OptionError


def company(*extra, days=100, **options):
    usb = [event(day, "u19", "usb", count=2) for day in range(0, days, 3)]
    engine, rows = train_on([*office(days), *usb, *extra], 40, **options)

    def own_alerts():
        return {round((row["_time"] - at(0, 0)) / 86_400): row for row in alerts(engine, rows) if row["user"] == "u0"}

    return Feedback(engine.store), own_alerts, lambda: explained(engine, rows)


def usb(day, count=30, user="u0"):
    return event(day, user, "usb", count=count)


def test_an_exception_covers_about_its_size_until_it_expires_and_can_be_undone(monkeypatch):
    brute_force = event(59, "u0", action="failure", count=200)
    feedback, own_alerts, _ = company(usb(41), usb(50), usb(59), brute_force, usb(68, 3000), usb(80, 80))
    before = own_alerts()
    with monkeypatch.context() as patch:
        patch.setattr("ueba.alerts.verdicts.clock.time", lambda: at(45))
        verdict = feedback.give(before[41], "fp_known_exception", "ann", "backups", days=30)
    assert verdict["expires"] == at(75)
    assert set(before) == {41, 50, 59, 68, 80} and set(own_alerts()) == {59, 68, 80}
    assert own_alerts()[59]["ueba_feature"][0] == "num_f_logins"
    assert feedback.give(before[41], "fp_known_exception", "bob", "backups") == verdict
    assert feedback.undo(verdict["id"], "bob")["undone"]["who"] == "bob"
    assert own_alerts() == before and feedback.verdicts() == []


def test_an_exception_covers_only_the_values_that_were_judged():
    usual = [event(day, f"u{p}", "process", process="word.exe") for day in range(60) for p in range(20)]
    tools = [event(day, "u0", "process", process=name) for day, name in ((41, "backup.exe"), (50, "nc.exe"))]
    feedback, own_alerts, _ = company(*usual, *tools, days=60)
    feedback.give(own_alerts()[41], "fp_known_exception", "ann")
    assert set(own_alerts()) == {50}


def test_a_change_of_behaviour_is_learned_but_far_more_still_alerts():
    feedback, own_alerts, _ = company(usb(41), usb(46, 33), usb(51, 3000))
    feedback.give(own_alerts()[41], "fp_behaviour_change", "ann")
    assert set(own_alerts()) == {51}


def test_confirmed_attacks_leave_the_baseline():
    feedback, own_alerts, scored = company(*(usb(day) for day in range(41, 55)), usb(95))
    assert 95 not in own_alerts()
    for row in scored():
        if row["user"] == "u0" and at(41, 0) <= row["_time"] < at(55, 0):
            feedback.give(row, "true_positive", "ann")
    assert 95 in own_alerts()


def test_an_incident_calms_its_responders_oddness_and_nothing_else():
    def night(day, user):
        return [event(day, user, hour=2, dest=f"server{n}") for n in range(6)]

    extra = [*night(41, "u0"), *night(41, "u1"), *night(46, "u0"), usb(46), *night(60, "u0")]
    feedback, own_alerts, scored = company(*extra, days=62)
    feedback.declare_incident("outage", ["U0"], at(41, 1), at(47), "ann")
    assert set(own_alerts()) == {46, 60} and own_alerts()[46]["ueba_feature"][0] == "usb_count"
    assert any(row["user"] == "u1" and row["ueba_alert"] for row in scored())


def test_risk_halves_in_a_week_and_follows_priority():
    people = pa.table({"user": ["u0", "u1"], "group": ["staff"] * 2, "priority": ["critical", "low"]})
    *_, scored = company(usb(41), usb(41, user="u1"), days=50, site={"people": people})
    risk = {(row["user"], row["_time"]): row["ueba_risk"] for row in scored()}
    assert risk["u0", at(40, 0)] == 0 and risk["u0", at(48, 0)] == pytest.approx(risk["u0", at(41, 0)] / 2, abs=0.1)
    assert risk["u0", at(41, 0)] == pytest.approx(6 * risk["u1", at(41, 0)], rel=0.05)


def test_bad_feedback_is_refused():
    feedback, _, scored = company(days=41)
    ordinary = min(scored(), key=lambda row: row["ueba_score"])
    with pytest.raises(OptionError, match="no verdict 'fine'"):
        feedback.give(ordinary, "fine", "ann")
    with pytest.raises(InputError, match="on an alert"):
        feedback.give(ordinary, "fp_known_exception", "ann")
    with pytest.raises(OptionError, match="ends before it starts"):
        feedback.declare_incident("outage", ["u0"], 2, 1, "ann")
    with pytest.raises(OptionError, match="at most 14 days"):
        feedback.declare_incident("outage", ["u0"], at(0), at(15), "ann")


def test_an_exception_for_one_new_activity_covers_no_other():
    feedback, own_alerts, _ = company(
        *(event(d, "u0", kind, count=9) for d, kind in [(41, "badge"), (46, "badge"), (51, "print")]), days=52
    )
    feedback.give(own_alerts()[41], "fp_known_exception", "ann")
    assert set(own_alerts()) == {51}


def test_what_an_exception_does_not_cover_is_still_the_reason():
    small = [event(day, "u19", "usb", bytes=1000) for day in range(40)]
    feedback, own_alerts, _ = company(*small, {**usb(41), "bytes": 1000}, {**usb(46), "bytes": 5e10}, days=47)
    feedback.give(own_alerts()[41], "fp_known_exception", "ann")
    assert "usb_bytes" in own_alerts()[46]["ueba_feature"]


def test_an_incident_does_not_excuse_moving_data():
    usual = [event(day, f"u{p}", "access", bytes=1000 + day) for day in range(42) for p in range(20)]
    feedback, own_alerts, _ = company(*usual, event(41, "u0", "access", bytes=5e10), days=42)
    feedback.declare_incident("outage", ["u0"], at(41, 0), at(42, 0), "ann")
    assert own_alerts()[41]["ueba_feature"][0] == "access_bytes"

"""Tuning rules."""

import pyarrow as pa
import pytest

from tests.engine.support import alerts, at, event, explained, office, programs, train_on
from ueba.alerts.cases import removed_in
from ueba.alerts.listing import removed_by
from ueba.alerts.rules import Rule, Rules
from ueba.errors import OptionError
from ueba.options import RULE

PEOPLE = pa.table({"user": [f"u{p}" for p in range(20)], "group": ["it"] * 10 + ["sales"] * 10})


def rule(**given):
    options = {**dict.fromkeys(option.name for option in RULE), "reason": "Agreed", "days": 30, **given}
    return Rule.of_options(options, "ann")


@pytest.fixture(scope="module")
def events():
    slips = [event(day, f"u{p}", src=f"10.0.1.{p}", dest=f"pc{p}") for day in range(80) for p in range(day % 3, 20, 3)]
    usual = office(80) + programs(80) + slips
    return [
        *usual,
        event(41, "u0", "process", process="backup.exe"),
        event(50, "u15", "process", process="backup.exe"),
        *(event(59, "u1", "process", process=name) for name in ("backup.exe", "mimikatz.exe")),
        event(64, "u2", src="198.51.100.7", dest="pc2"),
        event(68, "u3", "usb", count=20),
        event(77, "u3", "usb", count=900),
    ]


@pytest.mark.parametrize(
    ("given", "removed"),
    [
        ({"value": "Process=Backup.exe", "group": "IT"}, {41}),
        ({"value": "process=backup.exe", "group": "everyone"}, {41, 50}),
        ({"network": "198.51.100.0/24", "user": "u2"}, {64}),
        ({"signal": "usb_count", "up_to": 50, "user": "u3"}, {68}),
    ],
)
def test_a_rule_removes_what_its_preview_showed_and_counts_it(events, given, removed):
    def days(rows):
        return {(row["_time"] - at(0, 0)) // 86_400 for row in rows if row["ueba_id"] in planted}

    engine, rows = train_on(events, 40, site={"people": PEOPLE})
    keys = {(each["user"], each["_time"] - 10 * 3600) for each in events[-7:]}
    planted = {row["ueba_id"] for row in explained(engine, rows) if (row["user"], row["_time"]) in keys}
    before, made, rules = days(alerts(engine, rows)), rule(**given), Rules(engine.store)
    assert days(removed_by(made, engine.score(rows, "m").rows).to_pylist()) == removed
    rules.save(made)
    assert days(alerts(engine, rows)) == before - removed
    assert days(row for row in explained(engine, rows) if row["ueba_rule"] == made.id) == removed
    for _ in range(2):
        engine.score(rows, "m", "live").commit()
    assert removed_in(engine.store) == {made.id: len(removed)}
    rules.remove(made.id, "bob")
    assert days(alerts(engine, rows)) == before


def test_a_rule_expires(events, monkeypatch):
    monkeypatch.setattr("ueba.alerts.rules.clock.time", lambda: at(15))
    made = rule(value="process=backup.exe", group="everyone")
    monkeypatch.undo()
    engine, rows = train_on(events, 40)
    Rules(engine.store).save(made)
    assert [row["user"] for row in explained(engine, rows) if row["ueba_rule"]] == ["u0"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"user": "a"}, "accepts one thing"),
        ({"value": "process=a"}, "whom it is for"),
        ({"signal": "usb_count", "user": "a"}, "needs a ceiling"),
        ({"value": "a.exe", "user": "a"}, "names no field"),
        ({"value": "process=a", "user": "a", "reason": None}, "needs a reason"),
    ],
)
def test_a_loose_rule_is_refused(given, words):
    with pytest.raises(OptionError, match=words):
        rule(**given)

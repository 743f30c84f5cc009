"""Faults that users of similar tools reported."""

import numpy as np
import pyarrow as pa
import pytest

from tests.engine.support import alerts, at, event, explained, new_engine, office, rows_of, train_on
from ueba.arrays.columns import numbers, with_columns
from ueba.evaluation.days import between

PARIS = {"lat": 48.86, "lon": 2.35, "city": "Paris", "country": "FR", "src": "198.51.100.1"}
SYDNEY = {"lat": -33.87, "lon": 151.21, "city": "Sydney", "country": "AU", "src": "203.0.113.9"}
VIRGINIA = {"lat": 39.04, "lon": -77.49, "city": "Ashburn", "country": "US", "src": "192.0.2.7"}
EVERY_DETECTOR = None


def test_no_limit_on_users_and_a_huge_last_day_alerts():
    day, person = np.divmod(np.arange(110_000), 1100)
    size = np.random.default_rng(0).lognormal(np.log(1e6), 0.3, len(day)).round()
    size[-1] = 5e9
    events = [
        event(d, f"u{p:04}", "email_sent", bytes=b) for d, p, b in zip(day.tolist(), person.tolist(), size.tolist())
    ]
    engine, rows = new_engine(), rows_of(events)
    assert engine.train(rows, "m", detectors=["profile"]).info["report"]["rows"] == 110_000
    worst = max(alerts(engine, between(rows, at(99, 0))), key=lambda row: row["ueba_score"])
    assert (worst["user"], worst["ueba_severity"], worst["ueba_feature"][0]) == ("u1099", "high", "sent_emails_size")


@pytest.mark.parametrize("people", [1, 20])
def test_a_constant_history_hides_nothing(people):
    files = [event(day, "u0", "file", count=44 - day % 7) for day in range(64)]
    usb, million = event(61, "u0", "usb", count=500), event(69, "u0", "file", count=1_000_000)
    engine, rows = train_on([*office(70, people), *files, usb, million], 60, detectors=EVERY_DETECTOR)
    found = {row["_time"]: row for row in explained(engine, rows) if row["user"] == "u0"}
    assert [(found[at(day, 0)]["ueba_alert"], found[at(day, 0)]["ueba_feature"][0]) for day in (61, 69)] == [
        (1, "usb_count"),
        (1, "file_count"),
    ]
    assert found[at(61, 0)]["ueba_reason"].startswith("Used USB storage 500 times; never before in 61 active days")
    assert found[at(69, 0)]["ueba_score"] > 0.95 and found[at(63, 0)]["ueba_score"] < 0.5


def test_unknown_executables_are_named_and_an_empty_list_is_ordinary():
    random, usual = np.random.default_rng(0), ["outlook.exe", "excel.exe", "chrome.exe", "teams.exe"]
    ran = [event(day, f"u{p}", "process", process=name) for day in range(40) for p in range(20) for name in usual]
    unknown = [event(40, "u0", "process", process=name) for name in ("mimikatz.exe", "nc.exe")]
    engine, rows = train_on(
        [*office(41), *(each for each in ran if random.random() < 0.8), *unknown], 40, detectors=None
    )
    [alert] = alerts(engine, rows)
    assert alert["user"] == "u0" and "mimikatz.exe, nc.exe" in alert["ueba_reason"]
    assert explained(engine, rows) == explained(engine, rows)


def test_one_bad_fit_stops_nothing():
    service = [event(day, "backup", "file", 2, count=1000, bytes=5e6) for day in range(62)]
    odd = [event(30, "visitor"), event(61, "visitor"), event(20, "u1", "email_sent", bytes=float("nan"))]
    engine, rows = train_on([*office(62), *service, *odd], 60, detectors=EVERY_DETECTOR)
    scored = engine.score(rows, "m").rows
    assert np.isfinite(numbers(scored, "ueba_score")).all() and not numbers(scored, "ueba_alert").any()
    assert {row["user"] for row in scored.to_pylist() if row["ueba_status"] == "group"} == {"visitor"}
    notes = " ".join(map(str, engine.notes))
    assert "judged by their group until they have five days of history: 1" in notes and "bytes" in notes


def test_only_true_impossible_travel_alerts():
    usual = [event(day, user, hour=9 + step / 3, **PARIS) for day in range(40) for user in "abc" for step in range(4)]
    trips = [
        *(event(40, "a", hour=9 + step / 6, **place) for step, place in enumerate([PARIS, VIRGINIA, PARIS])),
        *(
            event(40, "b", hour=9 + step / 6, **place)
            for step, place in enumerate([PARIS, {**SYDNEY, "src": PARIS["src"]}])
        ),
        *(event(40, "c", hour=9 + step / 2, **place) for step, place in enumerate([PARIS, SYDNEY, SYDNEY])),
    ]
    networks = pa.table({"network": ["192.0.2.0/24"], "type": ["vpn"]})
    engine, rows = train_on(usual + trips, 40, "event", EVERY_DETECTOR, site={"networks": networks})
    [alert] = alerts(engine, rows)
    assert (alert["user"], alert["impossible_travel"], alert["ueba_technique"]) == ("c", 1, "T1078")
    assert "Paris, FR and then Sydney, AU: 16,961 km in 30 minutes, or 33,921 km/h" in alert["ueba_reason"]


@pytest.mark.parametrize("level", ["window", "event"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_daylight_saving_raises_no_alert(level, zone):
    events = [event(day, "jo", hour=8 if day < 84 else 7, dest="pc") for day in range(95) if day % 7 < 5]
    site = {"people": pa.table({"user": ["jo"], "group": ["sales"], "tz": [zone]})} if zone else {}
    assert alerts(*train_on(events, 82, level, site=site)) == []


def test_late_failures_are_counted_and_alert_once():
    failures = [event(40, "u0", hour=9 + 55 / 60, action="failure", src="10.0.0.0") for _ in range(40)]
    today = [each for each in office(41) if each["_time"] >= at(40, 0)]
    for level in ("window", "event"):
        engine, _ = train_on(office(41), 40, level)
        found = []
        for arrived in (today, today + failures, today + failures):
            scored = engine.score(rows_of(arrived, level), "m", "live")
            scored.commit()
            found += [row for row in engine.explain(scored.rows, "m").to_pylist() if row["ueba_alert"]]
        told = {(row["ueba_id"], row["ueba_change"], row["ueba_risk"]) for row in found}
        assert len({row["ueba_case"] for row in found}) == 1 and len(told) == len(found) / 2 <= 3
        assert found[0]["ueba_observed"][0] in (40, 41)


def test_a_rare_visitor_is_scored_and_an_outage_is_one_warning():
    tuesdays = [event(day, "contractor", dest="guest") for day in range(1, 70, 7)]
    events = [each for each in office(70) if each["activity"] == "logon" or not at(62, 0) <= each["_time"] < at(64, 0)]
    engine, rows = train_on(events + tuesdays, 60)
    scored = explained(engine, rows)
    assert [row["ueba_status"] for row in scored if row["user"] == "contractor"] == ["own"]
    assert not any(row["ueba_alert"] for row in scored)
    [warning] = [str(note) for note in engine.notes if note.warning]
    assert "email_sent events was silent for everyone: 2" in warning


def test_an_attack_on_many_users_at_once_is_no_busy_day():
    theft = [event(41, f"u{p}", "email_sent", count=500) for p in range(7)]
    outbreak = [event(45, f"u{p}", "malware") for p in range(7, 14)]
    scored = explained(*train_on([*office(46), *theft, *outbreak], 40))
    cases = [row["ueba_case"] for row in scored if row["ueba_alert"]]
    assert len(cases) == 2 and {row["user"] for row in scored if row["ueba_case"] in cases} == {
        f"u{p}" for p in range(14)
    }


def test_very_busy_accounts_train_on_their_newest_rows(monkeypatch):
    monkeypatch.setattr("ueba.model.training.trainer.SAMPLE_CELLS", 10_000)
    engine, _ = train_on(office(61), 60, "event", EVERY_DETECTOR)
    report = engine.store.open("m").info["report"]
    assert 100 < report["fitted_rows"] < 500 and report["rows"] == 3600


def test_a_new_attack_beside_an_old_oddity_is_no_repeat():
    nights = [event(day, "u0", hour=2, count=20) for day in (42, 44)]
    found = alerts(*train_on([*office(46), *nights, event(44, "u0", "usb", count=500)], 40))
    assert [row["_time"] for row in found if row["user"] == "u0"] == [at(42, 0), at(44, 0)]


def test_mail_to_a_leaver_is_not_their_activity():
    people = pa.table({"user": ["gone"], "group": ["sales"], "end_date": ["2026-02-01"]})
    mail = [event(day, "gone", "email_received") for day in [*range(27), 42]]
    assert "gone" not in [row["user"] for row in alerts(*train_on(office(43) + mail, 40, site={"people": people}))]


def test_a_failed_logon_is_told_as_a_try():
    [alert] = alerts(*train_on([*office(41), event(40, "u0", action="failure", dest="pc7")], 40, "event"))
    assert "Tried 1 destination" in alert["ueba_reason"] and "Reached" not in alert["ueba_reason"]


def test_a_repeated_row_alerts_once_and_an_unknown_zone_stops_nothing():
    engine, rows = train_on([*office(41), event(40, "u0", "usb", count=500)], 40)
    twice = with_columns(pa.concat_tables([rows, rows]), {"tz": pa.array(["Mars/Olympus"] * 2 * len(rows))})
    assert [row["user"] for row in alerts(engine, twice)] == ["u0"]
    assert "no known time zone" in " ".join(map(str, engine.notes))

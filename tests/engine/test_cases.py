"""One cause is one case. It alerts when it opens or gets worse, and hides nobody's own evidence."""

import numpy as np
import pytest

from tests.engine.support import alerts, at, event, explained, office, rows_of, train_on
from ueba.alerts.closing import Closing
from ueba.alerts.verdicts import Feedback
from ueba.errors import InputError
from ueba.evaluation.days import between

PEOPLE, DAY = 60, 40
LEVELS = pytest.mark.parametrize("level", ["window", "event"])


def usb(day, count=30, user="u0"):
    return event(day, user, "usb", count=count)


def run(program, day, people, hour=11.0):
    return [event(day, f"u{person}", "process", hour + person / 100, process=program) for person in people]


def with_programs(days):
    return office(days, PEOPLE) + [each for day in range(days) for each in run("word.exe", day, range(PEOPLE))]


def changed(events, change):
    """From DAY on, `change` gives each logon's new fields, by its user's number."""
    return [
        {**each, **change(int(each["user"][1:]))} if each["_time"] >= at(DAY, 0) and "src" in each else each
        for each in events
    ]


def changes_of(user, found):
    return {round((row["_time"] - at(0, 0)) // 86_400): row["ueba_change"] for row in found if row["user"] == user}


def test_an_episode_alerts_again_only_when_it_gets_worse():
    extra = [usb(41), usb(42), usb(43, 35), usb(44, 8000), usb(45), event(45, "u0", "malware", count=9), usb(60)]
    found = alerts(*train_on(office(61) + extra, DAY))
    assert changes_of("u0", found) == {
        41: "opened",
        44: "grew to usb_count=8000",
        45: "gained evidence of malware",
        60: "opened",
    }
    assert len({row["ueba_case"] for row in found if row["user"] == "u0"}) == 2


def test_a_case_alerts_when_it_goes_on_after_a_verdict_that_did_not_cover_it():
    engine, rows = train_on([*office(45), usb(41), usb(43)], DAY)
    [first] = alerts(engine, rows)
    verdict = Feedback(engine.store).give(first, "benign", "ann")
    assert changes_of("u0", alerts(engine, rows)) == {41: "opened", 43: f"went on after verdict {verdict['id']}"}


def test_a_verdict_on_an_event_covers_the_rest_of_its_burst():
    burst = [event(41, "u0", hour=3 + turn / 500, action="failure") for turn in range(9)]
    engine, rows = train_on(office(42) + burst, DAY, "event")
    before = alerts(engine, rows)
    Feedback(engine.store).give(before[-1], "benign", "ann")
    assert alerts(engine, rows) == before


def test_a_colleagues_verdict_on_a_case_stands():
    engine, rows = train_on([*office(45), usb(41), usb(43, 8000)], DAY)
    first, second = alerts(engine, rows)
    feedback = Feedback(engine.store)
    verdict = feedback.give(second, "true_positive", "ann")
    for row in (first, second):
        with pytest.raises(InputError, match="ann judged this first, as true_positive"):
            feedback.give(row, "benign", "bob")
    assert feedback.verdicts() == [verdict]


def test_an_outbreak_is_one_case_that_tells_the_whole():
    engine, rows = train_on(with_programs(42) + run("locker.exe", 41, range(25)), DAY)
    [alert] = alerts(engine, rows)
    assert "locker.exe, rare in the company until now, was unusual for 25 of 60 people" in alert["ueba_reason"]
    members = [row for row in explained(engine, rows) if row["ueba_case"] == alert["ueba_case"]]
    assert len(members) == 25 and sum(row["ueba_risk"] for row in members) == 0


def test_one_verdict_covers_everyone_who_was_swept_up():
    engine, rows = train_on(
        with_programs(43) + run("agent.exe", 41, range(4)) + run("agent.exe", 42, range(4, 60)), DAY
    )
    first, grown = alerts(engine, rows)
    assert grown["ueba_change"].startswith("grew to")
    Feedback(engine.store).give(first, "fp_behaviour_change", "ann")
    assert [row["_time"] for row in alerts(engine, rows) if row["_time"] > first["_time"]] == []


@LEVELS
@pytest.mark.parametrize(
    "change",
    [lambda _: {"src": "198.51.100.7"}, lambda person: {"src": f"10.0.0.{(person + 17) % PEOPLE}"}],
    ids=["gateway", "dhcp"],
)
def test_a_change_of_addresses_raises_few_alerts_and_hides_no_attack(level, change):
    attack = [event(42, "u7", hour=3 + turn / 500, src="203.0.113.9", action="failure") for turn in range(60)]
    found = alerts(*train_on(changed(office(47, PEOPLE), change) + attack, DAY, level))
    assert 42 in changes_of("u7", found)
    assert 1 <= sum(row["user"] != "u7" for row in found) <= 5


def test_small_coincidences_during_a_flood_open_no_cases():
    random = np.random.default_rng(0)
    visits = [
        event(day, f"u{p}", hour=13, src=f"10.0.0.{p}", dest=f"srv{random.integers(40)}")
        for day in range(46)
        for p in range(PEOPLE)
    ]
    found = alerts(*train_on(changed(office(46, PEOPLE) + visits, lambda _: {"src": "198.51.100.7"}), DAY, "event"))
    assert len({row["ueba_case"] for row in found}) <= 2


@LEVELS
def test_a_new_relay_is_no_sprayer(level):
    typos = [event(day, f"u{day * 7 % PEOPLE}", hour=8, action="failure", src="10.0.0.0") for day in range(47)] * 2
    found = alerts(*train_on(changed(office(47, PEOPLE) + typos, lambda _: {"src": "10.9.9.9"}), DAY, level))
    assert len({row["user"] for row in found}) <= 3


def test_a_new_source_is_one_case():
    web = [event(day, f"u{p}", "web", count=20 + (p + day) % 9) for day in range(DAY, 60) for p in range(PEOPLE)]
    engine, rows = train_on(office(60, PEOPLE) + web, DAY)
    assert len(alerts(engine, rows)) == 1
    assert max(row["ueba_score"] for row in explained(engine, rows) if row["_time"] >= at(55, 0)) < 0.7


def test_far_more_than_a_busy_company_has_its_own_alert():
    busy = [event(41, f"u{p}", "email_sent", count=60) for p in range(PEOPLE)]
    found = alerts(*train_on([*office(42, PEOPLE), *busy, event(41, "u9", "email_sent", count=5000)], DAY))
    assert len(found) == 2 and [row["ueba_points"] > 0 for row in found if row["user"] == "u9"] == [True]


@LEVELS
def test_a_spray_is_one_case_and_the_account_that_it_enters_is_another(level):
    sprayed = [event(41, f"u{p}", hour=9 + p / 100, action="failure", src="203.0.113.5") for p in range(30)]
    entered = event(42, "u17", hour=9, src="203.0.113.5")
    found = alerts(*train_on([*office(43, PEOPLE), *sprayed, entered], DAY, level))
    assert len(found) <= 4 and found[-1]["user"] == "u17"
    assert found[-1]["ueba_reason"].startswith("Logged on from an address (203.0.113.5) that failed on")


def test_an_account_that_goes_on_from_a_reached_host_joins_the_case():
    reach = [event(41, "u1", hour=2 + turn / 60, src="203.0.113.9", dest="pc2") for turn in range(3)]
    onward = [event(41, "u3", hour=3 + turn / 60, src="pc2", dest=f"pc{10 + turn}") for turn in range(3)]
    found = alerts(*train_on([*office(42), *reach, *onward], DAY, "event"))
    assert {row["user"] for row in found} == {"u1", "u3"} and len({row["ueba_case"] for row in found}) == 1
    assert "went on to u3" in [row["ueba_change"] for row in found]


def test_hourly_scoring_gives_the_cases_of_the_whole_day():
    events = with_programs(41) + run("update.exe", DAY, range(PEOPLE), hour=7.6) + [usb(DAY, 500)]
    engine, rows = train_on(events, DAY)
    today, told = [each for each in events if each["_time"] >= at(DAY, 0)], set()
    for hour in (8, 9, 12, 24):
        scored = engine.score(rows_of([each for each in today if each["_time"] < at(DAY, hour)]), "m", "live")
        scored.commit()
        told |= {(row["ueba_case"], row["ueba_change"]) for row in scored.rows.to_pylist() if row["ueba_alert"]}
    assert {case for case, _ in told} == {row["ueba_case"] for row in alerts(engine, rows)} and len(told) <= 4


def test_both_levels_share_a_case_which_outlives_retraining_and_closes_when_quiet():
    events = office(60) + [event(41, "u0", hour=3 + turn / 500, action="failure") for turn in range(60)]
    engine, windows = train_on(events, DAY)
    early = [each for each in events if each["_time"] < at(DAY, 0)]
    engine.train(rows_of(early, "event"), "e", detectors=["profile"])
    by_event = engine.score(between(rows_of(events, "event"), at(DAY, 0), at(42, 0)), "e", "live")
    by_event.commit()
    [case] = set(by_event.rows["ueba_case"].drop_null().to_pylist())
    engine.train(rows_of(early), "m", detectors=["profile"])
    by_window = engine.score(between(windows, end=at(43, 0)), "m", "live")
    by_window.commit()
    assert by_window.rows["ueba_case"].drop_null().to_pylist() == [case]
    assert not Closing(engine.store).is_closed(case, at(41, 3), told=0)
    engine.score(windows, "m", "live").commit()
    engine.score(between(rows_of(events, "event"), at(42, 0)), "e", "live").commit()
    assert Closing(engine.store).is_closed(case, at(41, 3), told=0)


def test_a_try_dated_2099_does_not_erase_what_an_address_has_tried():
    def tries(people, day=DAY):
        spray = {"action": "failure", "src": "203.0.113.9"}
        return rows_of([event(day, f"u{person}", hour=10 + person / 60, **spray) for person in people], "event")

    engine, _ = train_on(office(DAY + 1), DAY, "event")
    for rows in (tries(range(10)), tries([0], day=27_000)):
        engine.score(rows, "m", "live").commit()
    [row] = explained(engine, tries([10]), checkpoint="live")
    assert "failed on 10 other accounts" in row["ueba_reason"]


ATTACKS = {
    "usb": lambda user: [usb(42, 200, user)],
    "tools": lambda user: [event(42, user, "process", process=name) for name in ("mimikatz.exe", "nc.exe")],
    "mail": lambda user: [event(42, user, "email_sent", count=400)],
    "night": lambda user: [event(42, user, hour=3, src="203.0.113.9", dest=f"vault{turn}") for turn in range(4)],
}
OTHERS_DO = [
    *ATTACKS.values(),
    lambda user: [event(42, user, "process", process="update.exe")],
    lambda user: [event(41, user, "email_sent", count=40)],
    lambda user: [event(day, user, src="198.51.100.7") for day in (41, 42)],
]


@pytest.mark.parametrize("attack", ATTACKS)
def test_other_users_rows_never_take_an_attack_out_of_every_alerting_case(attack):
    usual = with_programs(43) + ATTACKS[attack]("u0")
    engine, rows = train_on(usual, DAY)
    assert 42 in changes_of("u0", alerts(engine, rows))
    random, later = np.random.default_rng(0), [each for each in usual if each["_time"] >= at(DAY, 0)]
    for _ in range(12):
        doings = [
            each
            for choice in random.choice(len(OTHERS_DO), 2)
            for person in random.choice(range(1, PEOPLE), random.choice([1, 4, 20, 59]), replace=False)
            for each in OTHERS_DO[choice](f"u{person}")
        ]
        scored = explained(engine, rows_of(later + doings))
        [own] = [row for row in scored if (row["user"], row["_time"]) == ("u0", at(42, 0))]
        told = [row["ueba_feature"] for row in scored if row["ueba_alert"] and row["ueba_case"] == own["ueba_case"]]
        assert own["ueba_score"] >= 0.7 and any(set(own["ueba_feature"]) & set(features) for features in told)

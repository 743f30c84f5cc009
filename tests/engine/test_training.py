"""Training without labels: what it takes for ordinary, and which detectors it weighs."""

import numpy as np
import pytest

from tests.engine.support import event, office, train_on
from ueba.arrays.columns import numbers
from ueba.arrays.runs import Runs
from ueba.model.training.weights import CREEP, IMPOSTOR, SURGE, weigh
from ueba.scoring.calibration import fit_curve

PEOPLE, TRAINING_DAYS = 60, 50


def rate_of_a_later_infection(earlier):
    """The `ueba_rate` of one infection after a training period that also holds the `earlier` events."""
    events = [*office(TRAINING_DAYS + 1, PEOPLE), *earlier, event(TRAINING_DAYS, "u59", "malware")]
    engine, rows = train_on(events, TRAINING_DAYS)
    scored = engine.score(rows, "m").rows
    return numbers(scored, "ueba_rate")[scored["user"].to_pylist().index("u59")], engine.notes


def infections(days):
    return [event(day, f"u{person}", "malware") for person, day in enumerate(days)]


def test_a_campaign_in_training_stays_rare_and_the_same_events_spread_out_do_not():
    rate, notes = rate_of_a_later_infection(infections([30] * 10))
    assert rate < 1
    assert [note.count for note in notes if "many users" in note.cause] == [10]
    rate, notes = rate_of_a_later_infection(infections(range(20, 40, 2)))
    assert rate > 1
    assert not [note for note in notes if "many users" in note.cause]


def test_one_case_in_training_does_not_make_a_thing_ordinary():
    (never, _), (once, _) = rate_of_a_later_infection([]), rate_of_a_later_infection(infections([30]))
    assert once < 2 * never < 1


def test_what_came_with_another_oddity_in_training_does_not_set_what_is_expected():
    def chance(earlier):
        observer = train_on([*office(TRAINING_DAYS + 1, PEOPLE), *earlier], TRAINING_DAYS)[0].model("m").observer
        return observer.priors["chance"][-1, observer.scales.column["num_antivirus_alerts"]]

    days = range(20, 44, 3)
    floods = [event(day, f"u{person}", "email_sent", count=200) for person, day in enumerate(days)]
    assert chance([*infections(days), *floods]) < chance(infections(days)) / 10


@pytest.mark.parametrize(("users", "believed"), [(100, True), (2000, False)])
def test_a_surprise_that_six_users_had_is_only_that_rare_unless_the_company_is_large(users, believed):
    raw, runs = np.zeros(users * 50), Runs(np.full(users, 50))
    raw[runs.starts[:6]] = 15
    assert fit_curve(raw, runs, steepest=1)(np.array(15.0)) == pytest.approx(np.log(len(raw) / 6) if believed else 15)


def test_one_user_cannot_make_a_surprise_ordinary():
    raw = np.zeros(5000)
    raw[:30] = 15
    assert fit_curve(raw, Runs(np.full(100, 50)), steepest=1)(np.array(15.0)) == 15


def test_a_detector_earns_a_weight_only_for_what_the_leader_misses():
    random, planted = np.random.default_rng(0), np.repeat([0, IMPOSTOR, SURGE, CREEP], [5000, 100, 100, 100])

    def finding(*kinds):
        return random.exponential(size=len(planted)) + 8 * np.isin(planted, kinds)

    rarities = {"leader": finding(SURGE, CREEP), "twin": finding(SURGE), "blind": finding(), "new": finding(IMPOSTOR)}
    assert {name for name, weight in weigh(rarities, planted).items() if weight} == {"leader", "new"}

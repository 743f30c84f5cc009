"""Status, owner, notes and history; a case's story; and the manager's summary."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.engine.support import at, event, office, rows_of, train_on
from ueba.alerts.casework import Casework
from ueba.alerts.closing import Closing
from ueba.alerts.listing import list_cases, matching, with_states
from ueba.alerts.summary import summarise
from ueba.alerts.verdicts import Feedback
from ueba.errors import InputError, OptionError
from ueba.evaluation.days import between
from ueba.events.declarations import Declarations
from ueba.explain.story import story_of
from ueba.store.locations import default_store

CASE, DAY = "c00000000000000a1", 41
ALERT = {"user": "ann", "_time": at(DAY), "ueba_id": "u00000000000000b1", "ueba_case": CASE}


@pytest.fixture
def work():
    return Casework(default_store())


def guessing(user, gets_in):
    tries = [event(DAY, user, hour=3 + n / 600, action="failure", src="203.0.113.9") for n in range(90)]
    return tries + [event(DAY, user, hour=3.2, src="203.0.113.9")] * gets_in


def scored(more, level="window"):
    engine, rows = train_on([*office(DAY + 1), *more], DAY, level)
    return engine.explain(between(rows, at(DAY, 0)), "m")


def test_a_change_leaves_the_rest_alone(work):
    work.update(CASE, "ana", status="in_progress", owner="ana", notes="Asked the user.")
    state = work.update(CASE, "ana", owner="bo", notes="Over to you.")
    assert (state.status, state.owner, state.notes) == ("in_progress", "bo", ["Asked the user.", "Over to you."])
    assert [each.words for each in work.history(CASE)] == ["took it and set it in progress", "handed it to bo"]
    assert work.update(CASE, "bo", owner="").owner == ""


def test_people_who_change_a_case_at_once_lose_nothing(work):
    changes = [{"status": "in_progress"}, {"owner": "bo"}, *({"notes": f"note {n}"} for n in range(20))]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda change: Casework(default_store()).update(CASE, "ana", **change), changes))
    state = work.state(CASE)
    assert (state.status, state.owner, len(set(state.notes))) == ("in_progress", "bo", 20)


@pytest.mark.parametrize(("case", "change"), [("c1", {"owner": "bo"}), (CASE, {}), (CASE, {"status": "done"})])
def test_a_bad_change_is_refused(work, case, change):
    with pytest.raises(OptionError):
        work.update(case, "ana", **change)
    assert work.states() == {}


def test_a_verdict_closes_its_case_and_stays_in_the_history_when_it_is_replaced(work):
    feedback = Feedback(default_store())
    work.update(CASE, "ana", status="in_progress")
    feedback.give(ALERT, "benign", "ana", "A typo.")
    assert work.state(CASE).status == "closed"
    feedback.undo(ALERT["ueba_id"], "bo")
    assert work.state(CASE).status == "in_progress"
    feedback.give(ALERT, "true_positive", "bo")
    told = [(each.who, each.verdict, each.undone, each.notes) for each in work.history(CASE)[1:]]
    assert told == [
        ("ana", "benign", False, "A typo."),
        ("bo", "benign", True, None),
        ("bo", "true_positive", False, None),
    ]
    assert work.state(CASE).given_alert(at(DAY + 1), at(DAY + 1)).status == "open"


def test_a_judged_day_that_gets_worse_as_it_fills_opens_its_case_again():
    def worst_after(events):
        result = engine.score(between(rows_of(events), at(DAY, 0)), "m", "live")
        result.commit()
        (case,) = with_states(list_cases(result.rows), Casework(engine.store).states())
        assert Closing(engine.store).is_closed(case.id, case.time, time.time()) == (case.state.status == "closed")
        return case.state, result.rows.to_pylist()[case.latest]

    morning = [*office(DAY + 1), event(DAY, "u7", "usb", count=90)]
    engine, _ = train_on(morning, DAY)
    Feedback(engine.store).give(worst_after(morning)[1], "benign", "ana")
    assert worst_after(morning)[0].status == "closed"
    state, row = worst_after([*morning, event(DAY, "u7", "usb", hour=15, count=90_000)])
    assert row["ueba_change"] != "opened" and (state.status, state.verdict["verdict"]) == ("open", "benign")


def test_case_work_is_not_feedback(work):
    work.update(CASE, "ana", status="closed")
    feedback = Feedback(default_store())
    assert not feedback.verdicts() and not feedback.rules().by_case
    with pytest.raises(InputError):
        feedback.undo(*default_store().records("feedback").all(), "ana")


def test_a_closed_case_is_over_until_it_alerts_again_or_is_reopened(work):
    def is_closed(told):
        return Closing(default_store()).is_closed(CASE, now - 60, told)

    now = time.time()
    assert not is_closed(now)
    work.update(CASE, "ana", status="closed")
    assert is_closed(now) and not is_closed(now + 3600)
    work.update(CASE, "ana", status="open")
    assert not is_closed(now)


@pytest.mark.parametrize("level", ["window", "event"])
def test_the_story_says_where_the_guessing_came_from_and_that_it_worked(level):
    rows = scored(guessing("u3", gets_in=True), level)
    story = story_of(rows, list_cases(rows)[0], Declarations())
    assert "203.0.113.9" in story.origin
    assert story.outcome.startswith("Yes. 1 logon from 203.0.113.9 went through, beside ")
    assert ("T1110", "Brute Force") in story.techniques and story.checks


def test_the_users_own_logon_from_a_new_address_is_not_the_attackers():
    rows = scored([*guessing("u3", gets_in=False), event(DAY, "u3", src="198.51.100.4")])
    story = story_of(rows, list_cases(rows)[0], Declarations())
    assert story.outcome == "Not in this case, which has only 90 failed logons from 203.0.113.9."


def test_a_sprays_story_names_the_account_that_it_got_into():
    spray = [event(DAY, f"u{n}", hour=3 + n / 60, action="failure", src="203.0.113.9") for n in range(15)]
    rows = scored([*spray, event(DAY, "u19", hour=3.5, src="203.0.113.9")])
    crowd = max(list_cases(rows), key=lambda case: len(case.users))
    assert story_of(rows, crowd, Declarations()).outcome.endswith("the same address got in as u19.")


def test_the_queue_is_filtered_and_summed_up(work):
    rows = scored([*guessing("u3", gets_in=True), event(DAY, "u7", "usb", count=900)])
    by_user = {case.users[0]: case for case in list_cases(rows)}
    work.update(by_user["u3"].id, "ana", owner="Bo", notes="Ticket 4711")
    Feedback(default_store()).give(rows.to_pylist()[by_user["u7"].latest], "benign", "ana")
    cases = with_states(by_user.values(), work.states())
    for wanted, user in [({"owner": "bo"}, "u3"), ({"search": "4711 U3"}, "u3"), ({"status": "closed"}, "u7")]:
        assert [case.users for case in matching(cases, **wanted)] == [[user]]
    summary = summarise(rows, cases)
    assert summary.statuses == {"open": 1, "in_progress": 0, "closed": 1} and summary.outcomes["benign"] == 1
    assert summary.signals[0] == ("usb_count", 1, 1, 0)
    assert summary.median_to_close == work.state(by_user["u7"].id).closed - at(DAY, 0)

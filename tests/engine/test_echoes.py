"""A day on which everyone is busy raises a few alerts, and hides no attack."""

from tests.engine.support import alerts, at, event, explained, office, rows_of, train_on
from ueba.evaluation.days import between

PEOPLE, BUSY_DAY = 40, 30


def overtime(people):
    """Each logs on once more, one after another, long after their usual hours."""
    return [
        event(BUSY_DAY, f"u{person}", hour=20 + person / 20, src=f"10.0.0.{person}", dest=f"pc{person}")
        for person in people
    ]


def trained_before(events):
    return train_on(office(BUSY_DAY + 1, PEOPLE) + events, BUSY_DAY, "event")


def alerted(engine, rows):
    return [row["user"] for row in alerts(engine, rows) if row["_time"] >= at(BUSY_DAY, 20)]


def test_a_few_speak_for_a_busy_company():
    assert alerted(*trained_before(overtime([39]))) == ["u39"]
    engine, rows = trained_before(overtime(range(PEOPLE)))
    assert 1 <= len(alerted(engine, rows)) <= 3
    assert any("as much of the company was as busy" in str(note) for note in engine.notes)


def test_another_cause_still_alerts():
    intrusion = event(BUSY_DAY, "u39", hour=23, src="203.0.113.9", dest="pc39")
    assert "u39" in alerted(*trained_before([*overtime(range(PEOPLE)), intrusion]))


def test_far_more_than_the_rest_still_alerts():
    burst = [event(BUSY_DAY, "u39", hour=23 + turn / 1000, src="10.0.0.39", dest="pc39") for turn in range(200)]
    assert "u39" in alerted(*trained_before([*overtime(range(PEOPLE - 1)), *burst]))


def test_the_checkpoint_remembers_who_was_busy():
    engine, rows = trained_before(overtime(range(PEOPLE)))
    engine.score(between(rows, end=at(BUSY_DAY, 21)), "m", "live").commit()
    later = between(rows, at(BUSY_DAY, 21))
    assert alerts(engine, later) and not alerts(engine, later, checkpoint="live")


def test_a_try_dated_2099_does_not_erase_what_an_address_has_tried():
    def tries(people, day=BUSY_DAY):
        spray = {"action": "failure", "src": "203.0.113.9"}
        return rows_of([event(day, f"u{person}", hour=10 + person / 60, **spray) for person in people], "event")

    engine, _ = trained_before([])
    for rows in (tries(range(10)), tries([0], day=27_000)):
        engine.score(rows, "m", "live").commit()
    [row] = explained(engine, tries([10]), checkpoint="live")
    assert "tried 10 other accounts" in row["ueba_reason"]


def test_those_who_get_an_update_a_day_late_raise_no_alert():
    def run(program, day, people):
        return [event(day, f"u{person}", "process", 11, process=program) for person in people]

    usual = office(BUSY_DAY + 2, PEOPLE) + [each for day in range(32) for each in run("word.exe", day, range(PEOPLE))]
    stragglers = run("update.exe", BUSY_DAY + 1, [38])
    rollout = run("update.exe", BUSY_DAY, range(35))
    assert "u38" in alerted(*train_on(usual + stragglers, BUSY_DAY))
    assert "u38" not in alerted(*train_on(usual + rollout + stragglers, BUSY_DAY))

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.notify.doubles import ROUTING_KEY, PagerDutyDouble, SlackDouble, WebhookDouble
from ueba.notify import Delivery, Finding, Outbox, PagerDuty, Slack, Webhook, attacks, outbox
from ueba.options import DAY, HOUR
from ueba.store.locations import open_store


class Clock:
    now = 1_800_000_000.0

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(outbox, "time", Clock())
    monkeypatch.setattr(attacks, "time", outbox.time)
    return outbox.time


@pytest.fixture
def records(tmp_path):
    return open_store(tmp_path).records("outbox")


@pytest.fixture
def hook():
    with WebhookDouble() as double:
        yield double


def finding(id, score=0.9, **fields):
    """About a user of its own, unless one is named."""
    return Finding.from_row({"ueba_id": id, "user": id, "_time": 0.0, "ueba_score": score, **fields})


def event(id, hour, score=0.9):
    return finding(id, score, user="ann", _time=hour * HOUR)


def window(id, day, score=0.9):
    return finding(id, score, user="ann", _time=day * DAY, span=DAY)


def filled(records, notifier, *ids, **settings):
    box = Outbox(records, [notifier], **settings)
    box.submit(finding(id) for id in ids)
    return box


def test_each_service_hears_once_from_its_own_threshold(records):
    with SlackDouble() as slack, PagerDutyDouble() as pager:
        for score in (0.69, 0.70, 0.84, 0.85, 0.99):
            box = Outbox(records, [Slack(slack.url), PagerDuty(ROUTING_KEY, pager.url)])
            box.submit([finding("growing", score)] * 2)
            box.deliver()
            assert (len(slack.received), len(pager.received)) == (score >= 0.70, score >= 0.85)


def test_an_attack_that_grows_reaches_slack_at_first_and_pagerduty_then(records):
    with SlackDouble() as slack, PagerDutyDouble() as pager:
        for alert in (event("medium", 23.7, 0.75), window("day", 0, 0.83), event("high", 24.1), window("next", 1)):
            box = Outbox(records, [Slack(slack.url), PagerDuty(ROUTING_KEY, pager.url)])
            box.submit([alert])
            box.deliver()
    (message,) = slack.received
    assert "0.75" in str(message)
    assert [page["dedup_key"] for page in pager.received] == ["high"]


@pytest.mark.parametrize(
    ("alerts", "passed_on"),
    [
        ([event("a", 20), event("b", 32), event("c", 8)], "a"),
        ([event("a", 20), event("b", 32.1), event("c", 7.9)], "abc"),
        ([window("a", 1), event("b", 12), event("c", 60), event("d", 60.1)], "ad"),
        ([window(id, day) for day, id in enumerate("abcde")], "ace"),
        ([event("a", 0), finding("b")], "ab"),
    ],
    ids=["near", "apart", "around a window", "an attack that goes on", "another user"],
)
def test_only_a_users_alerts_within_twelve_hours_are_one_attack(records, hook, alerts, passed_on):
    box = Outbox(records, [Webhook(hook.url)])
    for alert in alerts:
        box.submit([alert])
        box.deliver()
    assert [message["id"] for message in hook.received] == list(passed_on)


def test_the_worst_of_alerts_that_come_together_speaks_for_them(records, hook):
    box = Outbox(records, [Webhook(hook.url)])
    box.submit([event("bad", 1, 0.86), event("worst", 2, 0.99)])
    box.deliver()
    assert [message["id"] for message in hook.received] == ["worst"]


def test_a_new_secret_repeats_nothing(records, hook):
    for token in ("old", "new"):
        filled(records, Webhook(hook.url, token), "a").deliver()
    assert len(hook.received) == 1


def test_an_outage_loses_nothing_and_is_not_hammered(records, hook, clock):
    hook.fail_next(503, times=100)
    box = filled(records, Webhook(hook.url), *"abcde")
    delivery = box.deliver()
    assert (delivery.sent, delivery.waiting) == (0, 5)
    assert "HTTP 503" in delivery.problems[0]
    box.deliver()
    assert hook.requests == 2
    hook.recover()
    clock.sleep(30)
    assert box.deliver() == Delivery(sent=5)


def test_retry_after_is_honoured(records, hook, clock):
    hook.fail_next(429, headers={"Retry-After": "90"})
    box = filled(records, Webhook(hook.url), "a", "b")
    box.deliver()
    clock.sleep(80)
    assert (box.deliver().sent, hook.requests) == (0, 1)
    clock.sleep(10)
    assert box.deliver().sent == 2


def test_a_rejected_message_waits_for_new_settings(records):
    with PagerDutyDouble() as pager:
        for _ in range(3):
            assert filled(records, PagerDuty("0" * 32, pager.url), "a").deliver().waiting == 1
        assert pager.requests == 1
        assert Outbox(records, [PagerDuty(ROUTING_KEY, pager.url)]).deliver() == Delivery(sent=1)


def test_slack_is_paced_without_holding_up_a_page(records):
    with SlackDouble() as slack, PagerDutyDouble() as pager:
        box = Outbox(records, [Slack(slack.url), PagerDuty(ROUTING_KEY, pager.url)])
        box.submit([*(finding(f"medium{n}", 0.75) for n in range(20)), finding("worst", 0.99)])
        box.deliver(seconds=3.5)
    assert (len(slack.received), pager.incidents) == (4, {"worst"})
    assert "0.99" in str(slack.received[0])


def test_processes_that_share_an_outbox_send_each_message_once(records, hook):
    ids = [str(n) for n in range(30)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: filled(records, Webhook(hook.url), *ids).deliver(), range(4)))
    assert sorted(message["id"] for message in hook.received) == sorted(ids)


def test_a_dead_senders_message_is_taken_over_when_its_lease_ends(records, hook, clock):
    box = filled(records, Webhook(hook.url), "a")
    records.part("leases").insert("the webhook a 0", {"time": clock.now})
    assert box.deliver() == Delivery(waiting=1)
    clock.sleep(120)
    assert box.deliver() == Delivery(sent=1)


def test_messages_for_other_notifiers_are_left_alone(records, hook):
    filled(records, Webhook(hook.url, name="other"), "a")
    box = Outbox(records, [Webhook(hook.url)])
    assert box.deliver() == Delivery()
    assert [message["notifier"] for message in box.waiting()] == ["other"]


def test_old_records_go_and_a_dropped_message_is_reported(records, hook, clock):
    hook.fail_next(400)
    box = filled(records, Webhook(hook.url), "a", "b")
    box.deliver()
    clock.sleep(31 * DAY)
    assert "dropped (1)" in box.deliver().problems[0]
    assert list(records.all()) == ["tidied"]


def test_no_secret_is_stored(records, hook, tmp_path):
    hook.fail_next(400)
    filled(records, Webhook(hook.url, "hush-hush"), "a", "b").deliver()
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"HTTP 400" in stored
    assert b"hush" not in stored and hook.path.encode() not in stored

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.notify.doubles import ROUTING_KEY, PagerDutyDouble, SlackDouble, WebhookDouble
from ueba.notify import Delivery, Finding, Outbox, PagerDuty, Slack, Webhook, outbox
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


def news(id, case, change="opened", score=0.9, hour=0):
    return finding(id, score, user="ann", _time=hour * HOUR, ueba_case=case, ueba_change=change)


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


def test_each_service_hears_of_each_opening_and_worsening_once(records):
    alerts = [
        news("a", "first", score=0.75),
        news("by another model", "first", score=0.8),
        news("b", "first", "turned high"),
        news("b", "first", "grew to usb_count=900"),
        news("c", "unrelated", hour=34),
    ]
    with SlackDouble() as slack, PagerDutyDouble() as pager:
        for alert in alerts * 2:
            box = Outbox(records, [Slack(slack.url), PagerDuty(ROUTING_KEY, pager.url)])
            box.submit([alert])
            box.deliver()
    assert len(slack.received) == 4 and "the case turned high" in slack.received[1]["text"]
    assert [page["dedup_key"] for page in pager.received] == ["first", "first", "unrelated"]


def test_an_incident_is_resolved_once_when_its_case_closes_even_after_an_outage(records):
    with PagerDutyDouble() as pager:
        box = Outbox(records, [PagerDuty(ROUTING_KEY, pager.url)])
        box.submit([news("a", "over"), news("b", "going on")])
        box.deliver()
        pager.fail_next(503)
        assert [len(box.resolve(lambda case, *_: case == "over")) for _ in range(3)] == [1, 0, 0]
    assert (pager.open, len(pager.received)) == ({"going on"}, 3)


def test_an_alert_that_was_sent_before_it_had_a_case_is_not_sent_again(records, hook):
    box = Outbox(records, [Webhook(hook.url)])
    for alert in (finding("a"), news("a", "first"), news("a", "first", "turned high")):
        box.submit([alert])
        box.deliver()
    assert [message["change"] for message in hook.received] == ["", "turned high"]
    assert len({headers["Idempotency-Key"] for headers in hook.headers}) == 2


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


def test_a_message_outlasts_any_outage(records, hook, clock):
    hook.fail_next(503, 1000)
    box = filled(records, Webhook(hook.url), "a")
    box.deliver()
    clock.sleep(40 * DAY)
    assert box.deliver().waiting == 1


def test_no_secret_is_stored(records, hook, tmp_path):
    hook.fail_next(400)
    filled(records, Webhook(hook.url, "hush-hush"), "a", "b").deliver()
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"HTTP 400" in stored
    assert b"hush" not in stored and hook.path.encode() not in stored

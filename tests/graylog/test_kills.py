import random
import time

import pytest

from tests.graylog.company import (
    LEVELS,
    LIVE,
    between,
    events_of,
    expected,
    feature_rows,
    flags,
    once,
    publish,
    received,
    start,
)
from tests.graylog.inputs import GelfInput
from tests.graylog.opensearch import wait_for
from tests.notify.doubles import PagerDutyDouble
from ueba.engine import Engine
from ueba.notes import Notes
from ueba.notify import PagerDuty
from ueba.simulate.company import Company
from ueba.store.locations import default_store


def findings(gelf_input):
    return {(each["_ueba_id"], each["_user"], each["_time"], each["_ueba_score"]) for each in gelf_input.messages}


def survives(graylog, monkeypatch, kills, page_size):
    """Kills are spread over the whole run, each at a random moment of a batch."""

    def run(gelf_input, checkpoint):
        settings = ("--once", "--page-size", page_size, "--checkpoint", checkpoint)
        return start(*flags(graylog, gelf_input), *settings)

    def committed():
        saved = default_store().checkpoint("m", "killed")
        return saved.version if saved else 0

    with GelfInput(forward=graylog.receive) as undisturbed:
        began = time.monotonic()
        assert run(undisturbed, "undisturbed").wait() == 0
        batches = default_store().checkpoint("m", "undisturbed").version
        batch_seconds = (time.monotonic() - began) / batches

    rng, killed = random.Random(0), 0
    with GelfInput(forward=graylog.receive) as disturbed, PagerDutyDouble() as pager:
        monkeypatch.setenv("UEBA_PAGERDUTY_KEY", pager.routing_key)
        monkeypatch.setenv("UEBA_PAGERDUTY_URL", pager.url)
        for turn in range(kills):
            graylog.requests.clear()
            process = run(disturbed, "killed")
            goal = turn * (batches - 1) // kills
            wait_for(lambda: process.poll() is not None or (graylog.requests and committed() >= goal), 900)  # noqa: B023
            time.sleep(rng.uniform(0, batch_seconds))
            killed += process.poll() is None
            process.kill()
            process.wait()
        assert run(disturbed, "killed").wait() == 0
        count = len(disturbed.messages)
        assert run(disturbed, "killed").wait() == 0

    print(f"{killed} kills, {len(findings(disturbed))} findings, {count - len(findings(disturbed))} repeats")
    print(f"{len(pager.incidents)} incidents from {len(pager.received)} requests")
    assert killed >= 0.75 * kills
    assert findings(disturbed) == findings(undisturbed) != set()
    assert len(disturbed.messages) == count
    high = [each for each in undisturbed.messages if each["_ueba_severity"] == "high"]
    assert pager.incidents == {each["_ueba_case"] for each in high}


def test_a_kill_after_graylog_has_the_findings_sends_none_twice(graylog):
    def store_and_kill(message):
        graylog.receive(message)
        process.kill()

    publish("window")
    graylog.add(LIVE)
    with GelfInput(forward=store_and_kill) as gelf_input:
        process = start(*flags(graylog, gelf_input), "--once")
        assert process.wait() != 0
        wait_for(lambda: len(gelf_input.messages) == len(expected(LIVE, "window")))
        assert once(graylog, gelf_input) == 0
    assert received(gelf_input) == expected(LIVE, "window")


def test_a_few_kills_lose_nothing(graylog, monkeypatch):
    publish("window")
    graylog.add(LIVE)
    survives(graylog, monkeypatch, kills=4, page_size=60)


def test_a_kill_between_delivery_and_commit_repeats_ids_and_pages_nobody_twice(graylog, monkeypatch):
    publish("window")
    graylog.add(LIVE)
    monkeypatch.setattr(PagerDuty, "interval_seconds", 0)
    with GelfInput(forward=lambda _: process.kill()) as gelf_input, PagerDutyDouble() as pager:
        monkeypatch.setenv("UEBA_PAGERDUTY_KEY", pager.routing_key)
        monkeypatch.setenv("UEBA_PAGERDUTY_URL", pager.url)
        process = start(*flags(graylog, gelf_input), "--once")
        assert process.wait() != 0
        count = len(expected(LIVE, "window"))
        wait_for(lambda: len(gelf_input.messages) == count)
        assert once(graylog, gelf_input) == 0
    assert len(gelf_input.messages) == 2 * len(findings(gelf_input)) == 2 * count
    pages = [page["payload"]["custom_details"] for page in pager.received if "payload" in page]
    assert len(pages) == len({(page["case"], page["change"]) for page in pages}) > 0


@pytest.mark.slow
@pytest.mark.parametrize("level", LEVELS)
def test_fifty_kills_during_a_million_events_lose_nothing(graylog, monkeypatch, level):
    company = Company(people=1000, days=80, train_days=35)
    events = events_of(company)
    past = feature_rows(between(events, 0, company.train_until), level)
    Engine(default_store(), Notes()).train(past, "m")
    live = between(events, company.train_until, 2**32)[:1_000_000]
    assert len(live) == 1_000_000
    for first in range(0, len(live), 250_000):
        graylog.add(live.slice(first, 250_000))
    survives(graylog, monkeypatch, kills=50, page_size=2000)

import random
import time

import pytest

from tests.graylog.company import LEVELS, LIVE, between, events_of, feature_rows, flags, publish, start
from tests.graylog.inputs import GelfInput
from tests.graylog.opensearch import wait_for
from tests.notify.doubles import PagerDutyDouble
from ueba.engine import Engine
from ueba.notes import Notes
from ueba.simulate.company import Company
from ueba.store.locations import default_store


def findings(gelf_input):
    return {(each["_ueba_id"], each["_user"], each["_time"], each["_ueba_score"]) for each in gelf_input.messages}


def survives(graylog, monkeypatch, kills, page_size):
    """Kills come at random searches across the whole run, each a random time after, so that they reach every step."""

    def run(gelf_input, checkpoint):
        settings = ("--once", "--page-size", page_size, "--checkpoint", checkpoint)
        return start(*flags(graylog, gelf_input), *settings)

    def committed():
        saved = default_store().checkpoint("m", "killed")
        return saved.version if saved else 0

    with GelfInput() as undisturbed:
        began = time.monotonic()
        assert run(undisturbed, "undisturbed").wait() == 0
        batches = default_store().checkpoint("m", "undisturbed").version
        batch_seconds = (time.monotonic() - began) / batches

    rng, killed = random.Random(0), 0
    with GelfInput() as disturbed, PagerDutyDouble() as pager:
        monkeypatch.setenv("UEBA_PAGERDUTY_KEY", pager.routing_key)
        monkeypatch.setenv("UEBA_PAGERDUTY_URL", pager.url)
        for turn in range(kills):
            graylog.requests.clear()
            sent, process = len(disturbed.messages), run(disturbed, "killed")
            goal = turn * (batches - 1) // kills
            wait_for(lambda: process.poll() is not None or (graylog.requests and committed() >= goal), 900)  # noqa: B023
            deadline = time.monotonic() + rng.uniform(0, batch_seconds)
            while time.monotonic() < deadline and (turn % 2 or len(disturbed.messages) == sent):
                time.sleep(0.001)  # every other kill comes between delivery and commit, if that is sooner
            killed += process.poll() is None
            process.kill()
            process.wait()
        assert run(disturbed, "killed").wait() == 0
        count = len(disturbed.messages)
        assert run(disturbed, "killed").wait() == 0

    print(f"{killed} kills, {len(findings(disturbed))} findings, {count - len(findings(disturbed))} repeats")
    print(f"{len(pager.incidents)} incidents from {len(pager.received)} requests")
    assert killed > kills // 2
    assert findings(disturbed) == findings(undisturbed) != set()
    assert len(disturbed.messages) == count
    assert pager.incidents == {each["_ueba_id"] for each in undisturbed.messages if each["_ueba_severity"] == "high"}


def test_a_few_kills_lose_nothing(graylog, monkeypatch):
    publish("window")
    graylog.add(LIVE)
    survives(graylog, monkeypatch, kills=4, page_size=60)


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

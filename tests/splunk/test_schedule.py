"""The scheduled searches read each event once, and lose none."""

import re
from contextlib import ExitStack
from copy import deepcopy

import pytest

from tests.splunk.company import ADD_ON_TAGS, as_cim, as_rows, cells, every_source, windows_event
from tests.splunk.double.scheduler import Scheduler
from tests.splunk.double.splunkd import Splunkd
from ueba.options import DAY, HOUR
from ueba.simulate.company import Company

WINDOWS, EVENTS, FEATURES = "UEBA - Score windows", "UEBA - Score events", "UEBA - Store features"
COMPANY = Company(people=10, days=30, train_days=29, start="2026-01-31", attacks=False)
TODAY = int(COMPANY.start) + 30 * DAY  # the day of the mappings' cases
LEASE = "Mar  2 01:00:00 gate dhcpd[7]: DHCPACK on 10.9.9.9 to 02:00:00:00:00:09 (ws9) via eth0"


@pytest.fixture(scope="module")
def started():
    """A site whose schedule has run once, at the start of today."""
    with Splunkd(now=TODAY) as splunkd:
        splunkd.indexes.add("main", [event for event in as_rows(COMPANY.events()) if event["activity"] == "logon"])
        for macro in ("ueba_window_training", "ueba_event_training"):
            splunkd.configure("macros", macro, {"definition": "detectors=profile"})
        splunkd.search("| uebasite domains=CORP")
        splunkd.search('| uebasetup sources="index=main" action=start readers=user,power', latest="now")
        assert not run(splunkd, WINDOWS, EVENTS, at=TODAY + 60)
        yield splunkd


@pytest.fixture
def splunkd(started):
    with ExitStack() as stack:
        copy = stack.enter_context(Splunkd(now=started.now))
        copy.local, copy.kv.collections = deepcopy((started.local, started.kv.collections))
        copy.indexes.events = {name: list(events) for name, events in started.indexes.events.items()}
        yield copy


def run(splunkd, *names, at):
    """Returns the failures."""
    splunkd.now, scheduler = at, Scheduler(splunkd)
    for name in names:
        scheduler.run(name)
    return scheduler.failures


def logons(times, **fields):
    return [{"_time": time, "user": "ann", "activity": "logon", "src": "10.9.9.9", **fields} for time in times]


def assert_as_ad_hoc(splunkd, stored="`ueba_scores(live)` | search ueba_level=window"):
    """Today's row of ann, which it returns, is what one search of all the events gives."""
    (expected,) = splunkd.search(f'`ueba_events` | uebafeatures | where user="ann" AND _time={TODAY}', TODAY)
    (row,) = splunkd.search(f'{stored} | where user="ann" AND _time={TODAY}')
    assert {name: row.get(name, "0") for name in expected} == expected
    return row


def test_each_event_is_read_once_for_its_window_and_once_for_itself(splunkd):
    splunkd.indexes.add("main", logons(range(TODAY + HOUR, TODAY + 9 * HOUR, 1800)))
    for hours in (2, 5, 9, 29):
        assert not run(splunkd, WINDOWS, EVENTS, FEATURES, at=TODAY + hours * HOUR)
    assert not run(splunkd, WINDOWS, FEATURES, at=TODAY + 8 * DAY)
    assert {splunkd.reads[id(event)] for time, _, event in splunkd.indexes.events["main"] if time > TODAY} == {2}
    assert assert_as_ad_hoc(splunkd) and assert_as_ad_hoc(splunkd, "`ueba_features`")["num_logins"] == "16"


def test_every_shipped_source_gives_the_schedule_the_features_that_it_gives_a_search(splunkd, tmp_path):
    """Each case comes bare and with an add-on's tags. The bare one is delivered again after the first run."""
    bare = [{**event, "_time": TODAY + 10 * HOUR} for event in every_source(tmp_path)]
    tagged = [{"tag": ADD_ON_TAGS, **event, "_time": TODAY + 11 * HOUR} for event in bare]
    splunkd.indexes.add("main", bare + tagged + [{**event, "_indextime": TODAY + 13 * HOUR} for event in bare])
    assert not run(splunkd, WINDOWS, at=TODAY + 12 * HOUR)
    splunkd.now += 2 * HOUR

    def features(name):
        reading = re.match(r"(?s).*\| uebafeatures[^|]*", splunkd.conf("savedsearches")[name]["search"])[0]
        return splunkd.search(f"{reading} | where _time>={TODAY}", sid=f"admin__ueba_at_{splunkd.now}_1")

    ad_hoc = splunkd.search("`ueba_events` | uebafeatures", TODAY)
    assert len(ad_hoc) > 1 and cells(features(WINDOWS)) ^ cells(ad_hoc) == set()
    assert features(EVENTS) == splunkd.search("`ueba_events` | uebafeatures level=event", TODAY)


def test_a_laptop_that_was_offline_for_days_adds_to_its_closed_day(splunkd):
    late = logons([TODAY + 9 * HOUR + 60], dest="laptop", _indextime=TODAY + 6 * DAY)
    splunkd.indexes.add("main", logons([TODAY + 9 * HOUR, TODAY + 10 * HOUR]) + late)
    for at in (TODAY + 5 * DAY, TODAY + 6 * DAY + HOUR):
        assert not run(splunkd, WINDOWS, FEATURES, at=at)
    assert assert_as_ad_hoc(splunkd)["num_logins"] == "3"


def test_what_one_run_learned_serves_the_next(splunkd):
    """Who holds an address, whose a SID is, and which records have come."""
    sid, morning, noon = "S-1-5-21-1-2-3-1104", TODAY + 8 * HOUR, TODAY + 12 * HOUR
    logon = {**windows_event(1, 4624, morning, "ws1"), "TargetUserName": "ann", "TargetUserSid": sid}
    logon["IpAddress"] = "10.9.9.9"
    script = {**windows_event(2, 4104, noon, "ws1"), "UserID": sid}
    visit = {"_time": noon, "activity": "web", "src": "10.9.9.9", "url_domain": "news.example"}
    splunkd.indexes.add("main", [logon, script, visit, {**logon, "_indextime": noon}])
    for at in (morning + HOUR, noon + HOUR, TODAY + 29 * HOUR):
        assert not run(splunkd, WINDOWS, at=at)
    row = assert_as_ad_hoc(splunkd)
    assert (row["num_logins"], row["4104_events"], row["web_count"]) == ("1", "1", "1")


@pytest.mark.parametrize("fault", ["failing_indexer", "indexer_is_down", "subsearches_time_out"])
def test_a_run_that_cannot_see_every_event_stores_nothing_and_the_next_catches_up(splunkd, fault):
    splunkd.indexes.add("main", logons(range(TODAY + HOUR, TODAY + 9 * HOUR, 1800)))
    before = deepcopy(splunkd.kv.collections), len(splunkd.indexes.events["ueba"])
    setattr(splunkd, fault, True)
    assert len(run(splunkd, WINDOWS, EVENTS, at=TODAY + 29 * HOUR)) == 2
    assert (splunkd.kv.collections, len(splunkd.indexes.events["ueba"])) == before
    setattr(splunkd, fault, False)
    assert not run(splunkd, WINDOWS, at=TODAY + 30 * HOUR)
    assert assert_as_ad_hoc(splunkd)["num_logins"] == "16"


def test_a_run_that_fails_after_reading_is_made_good_without_counting_twice(splunkd):
    splunkd.indexes.add("main", logons([TODAY + HOUR], _indextime=TODAY + 2 * DAY))
    assert not run(splunkd, WINDOWS, at=TODAY + 29 * HOUR)
    sound = splunkd.conf("macros")["ueba_worth_keeping"]["definition"]
    splunkd.configure("macros", "ueba_worth_keeping", {"definition": "1=0 | require"})
    assert run(splunkd, WINDOWS, at=TODAY + 2 * DAY + HOUR)
    splunkd.configure("macros", "ueba_worth_keeping", {"definition": sound})
    assert not run(splunkd, WINDOWS, at=TODAY + 2 * DAY + 2 * HOUR)
    assert assert_as_ad_hoc(splunkd)["num_logins"] == "1"


def test_an_hour_with_only_leases_is_no_fault(splunkd):
    lease = {"tag": ["network", "session", "dhcp"], "_raw": LEASE, "_time": TODAY + HOUR}
    splunkd.indexes.add("main", [lease])
    assert not run(splunkd, WINDOWS, EVENTS, at=TODAY + 2 * HOUR)


def test_data_models_which_are_read_again_count_once(splunkd):
    splunkd.configure("macros", "ueba_reduced_events(1)", {"definition": "`ueba_tstats($job$)`"})
    prompt, late = as_cim(logons([TODAY + HOUR, TODAY + 2 * HOUR], action="success", dest="ws1"))
    splunkd.indexes.add("main", [prompt, {**late, "_indextime": TODAY + 3 * DAY}])
    for at in (TODAY + 3 * HOUR, TODAY + 5 * HOUR, TODAY + 6 * HOUR, TODAY + 3 * DAY + 5 * HOUR):
        assert not run(splunkd, WINDOWS, at=at)
    assert assert_as_ad_hoc(splunkd)["num_logins"] == "2"

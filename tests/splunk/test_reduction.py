"""The scheduled searches must give the features that a search of the raw events gives."""

import pytest

from tests.events.test_sources import TEN_O_CLOCK
from tests.splunk.company import (
    ADD_ON_TAGS,
    as_cim,
    as_rows,
    as_sshd,
    as_windows,
    cells,
    every_source,
    sudo_line,
    windows_event,
)
from tests.splunk.double.splunkd import Splunkd
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.splunk.merging import FEWEST_EVENTS

COMPANY = Company(people=8, days=4, attacks=False)
EVENTS = as_rows(COMPANY.events())
NOON = COMPANY.start + DAY // 2


@pytest.fixture
def splunkd():
    with Splunkd(now=COMPANY.start + 8 * DAY) as running:
        running.configure("macros", "ueba_sources", {"definition": "index=main"})
        running.search("| uebasite domains=CORP,corp.example")
        yield running


def reduced(splunkd, events, macro="stats"):
    """The rows that reach the search head, once the events have had their trial. Their features are checked."""
    splunkd.indexes.add("main", events)
    splunkd.run_saved("UEBA - Learn merging", now=min(float(event["_time"]) for event in events) + DAY)
    raw = splunkd.search("`ueba_events` | uebafeatures")
    scheduled = splunkd.search(f"| `ueba_{macro}(backfill)` | uebafeatures", latest="now")
    assert raw and cells(scheduled) ^ cells(raw) == set()
    return splunkd.search(f"| `ueba_{macro}(backfill)`", latest="now")


def mixed(events):
    return events[::4] + as_cim(events[1::4]) + as_windows(events[2::4]) + as_sshd(events[3::4])


@pytest.mark.parametrize(
    ("macro", "shape", "most_share"),
    [
        ("stats", list, 0.85),
        ("stats", as_cim, 0.85),
        ("stats", as_windows, 0.85),
        ("stats", mixed, 1),
        ("tstats", as_cim, 0.9),
    ],
)
def test_reduced_rows_give_the_same_features(splunkd, macro, shape, most_share):
    """A quarter of the events are repeats, which merge if their kind is frequent."""
    events = shape(EVENTS + [{**event, "_time": str(float(event["_time"]) + 1)} for event in EVENTS[::3]])
    assert len(reduced(splunkd, events, macro)) <= most_share * len(events)


@pytest.mark.slow
@pytest.mark.parametrize("tags", [None, ADD_ON_TAGS], ids=["bare", "tagged"])
def test_every_shipped_source_gives_the_same_features_when_it_is_frequent(splunkd, tmp_path, tags):
    """Each case's first record is delivered twice."""
    splunkd.now = TEN_O_CLOCK + 4 * DAY
    seconds = (0, *range(FEWEST_EVENTS))
    events = every_source(tmp_path)
    reduced(splunkd, [{"tag": tags, **event, "_time": TEN_O_CLOCK + second} for event in events for second in seconds])


def test_a_tagged_line_is_read_by_our_own_mapping(splunkd):
    reduced(splunkd, [sudo_line(NOON + second, "ann") for second in range(30)])
    (row,) = splunkd.search("| `ueba_stats(backfill)` | uebafeatures", latest="now")
    assert (row["user"], row["privilege_count"], row["num_logins"]) == ("ann", "30", "0")


def test_a_record_that_was_delivered_twice_counts_once_though_it_is_merged(splunkd):
    logons = as_windows(
        {"_time": NOON + second, "user": "ann", "activity": "logon", "action": "success"} for second in range(30)
    )
    assert len(reduced(splunkd, logons + logons[:5])) == 1
    assert splunkd.search("| `ueba_stats(backfill)` | uebafeatures", latest="now")[0]["num_logins"] == "30"


def test_windows_codes_that_no_mapping_takes_stay_on_the_indexers(splunkd):
    noise = [{**windows_event(n, 5156, NOON + n, "ws1"), "dest": f"10.0.0.{n}"} for n in range(200)]
    rows = reduced(splunkd, noise + as_windows(EVENTS[:50]))
    scoring_events = splunkd.conf("savedsearches")["UEBA - Train events"]["search"].partition("| uebafeatures")[0]
    assert "5156" not in {row["EventCode"] for row in splunkd.search(scoring_events)}
    assert sum(int(row["count"]) for row in rows) == len(as_windows(EVENTS[:50]))


def test_the_events_that_are_judged_one_by_one_are_chosen_whatever_their_tags(splunkd):
    leases = [{"_time": NOON, "activity": "lease", "device": "ws1", "assigned": "10.0.0.9", "tag": ["network", "dhcp"]}]
    audited = {"_time": NOON, "user": "ann", "activity": "mailbox", "operation": "Send", "tag": ["email", "web"]}
    wanted = [*as_sshd(EVENTS), *as_windows(EVENTS), sudo_line(NOON, "ann"), *leases, audited]
    splunkd.indexes.add("main", wanted + as_cim([event for event in EVENTS if event["activity"] == "web"]))
    assert len(splunkd.search("`ueba_access_events`")) == len(wanted)


def test_data_models_count_no_logon_as_a_process_and_no_sudo_as_a_logon(splunkd):
    splunkd.indexes.add("main", [*as_windows(EVENTS), sudo_line(NOON, "ann")])
    counts = "uebafeatures | stats sum(num_logins) as logons sum(num_new_process) as processes"
    modelled = splunkd.search(f"| `ueba_tstats(backfill)` | {counts}", latest="now")
    assert modelled == splunkd.search(f"`ueba_events` | {counts}")

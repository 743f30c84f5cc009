"""The shipped stats and tstats searches must give the features that the raw events give."""

import json

import pytest

from tests.splunk.company import as_cim, as_rows, as_windows
from tests.splunk.double.splunkd import Splunkd
from ueba.options import DAY
from ueba.simulate.company import Company

COMPANY = Company(people=12, days=4, attacks=False)


def as_keycloak(events):
    """A source with no add-on, so that all is in _raw."""
    return [
        {
            "_time": event["_time"],
            "_raw": json.dumps(
                {
                    "type": "LOGIN",
                    "realmId": "corp",
                    "clientId": "portal",
                    "ipAddress": event["src"],
                    "details": {"username": event["user"]},
                }
            ),
        }
        for event in events
        if event["activity"] == "logon" and "src" in event
    ]


def mixed(events):
    return events[::4] + as_cim(events[1::4]) + as_windows(events[2::4]) + as_keycloak(events[3::4])


@pytest.mark.parametrize(
    ("macro", "shape", "most_share"),
    [
        ("stats", list, 0.76),
        ("stats", as_cim, 0.76),
        ("stats", as_windows, 0.76),
        ("stats", as_keycloak, 1),
        ("stats", mixed, 0.995),
        ("tstats", as_cim, 0.9),
    ],
)
def test_reduced_rows_give_the_same_features(macro, shape, most_share):
    """A quarter of the events are repeats, which merge unless they are raw, in two shapes, or mail under tstats."""
    events = as_rows(COMPANY.events())
    repeats = [{**event, "_time": str(float(event["_time"]) + 1)} for event in events[::3]]
    with Splunkd(now=COMPANY.start + 8 * DAY) as splunkd:
        splunkd.configure("macros", "ueba_sources", {"definition": "index=main"})
        splunkd.indexes.add("main", shape(events + repeats))
        splunkd.search("| uebasite domains=CORP,corp.example")
        raw = splunkd.search("`ueba_events` | uebafeatures")
        assert len(raw) > 20
        assert splunkd.search(f"| `ueba_{macro}(backfill)` | uebafeatures", latest="now") == raw
        reduced = splunkd.search(f"| `ueba_{macro}(backfill)`", latest="now")
        assert len(reduced) <= most_share * len(splunkd.search("`ueba_events`"))

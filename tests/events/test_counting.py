"""What happened counts once, at its true time."""

import pytest

from tests.events.support import NOON, features, normalise, said, table
from ueba.errors import InputError
from ueba.events.site import Site
from ueba.notes import Notes

LINES = """
[app]
when = { kind = "app" }
fields = { kind = ["sourcetype"], line = ["line"], user = ["who"], src = ["from"], record = ["host & pid"] }
rules = [
  { when = { line = "failed" }, activity = "logon", action = "failure" },
  { when = { line = "unknown user" }, part = true, activity = "logon", action = "failure" },
  { when = { line = "closed" }, part = true, activity = "logoff" },
]
"""


def logon(**fields):
    return {"_time": NOON, "user": "ann", "activity": "logon", **fields}


def test_a_record_that_is_delivered_again_counts_once_in_any_batch():
    batches = [table([logon(event_id=f"id{n}") for n in range(first, first + 40)] * 2) for first in range(0, 200, 10)]
    batches.append(table([logon(event_id="id0", action="ok"), logon(event_id="other", dest="ws1")]))
    assert len(normalise(batches)) == 231


@pytest.mark.parametrize("other", [{"dest": "ws2"}, {"_time": NOON + 1}, {"bytes": 1}, {"action": "failure"}])
def test_events_that_share_only_an_id_are_several(other):
    first = logon(event_id="4624", dest="ws1")
    assert len(normalise([table([first, {**first, **other}])])) == 2


def test_equal_events_without_an_id_are_several():
    assert len(normalise([table([logon()] * 3)])) == 3


def test_a_record_stands_for_all_its_operations_also_when_reduced():
    record = {"_time": NOON, "Operation": "MailItemsAccessed", "Workload": "Exchange", "UserId": "ann"}
    [row] = features([table([{**record, "OperationCount": "900", "count": "2"}, record])])
    assert row["mailbox_count"] == row["mail_read"] == 1801


def test_the_lines_of_a_record_are_one_event_in_any_batches():
    def line(text, pid, second=0, **fields):
        return {"_time": NOON + second, "sourcetype": "app", "host": "a", "pid": pid, "line": text, **fields}

    lines = [
        *(line("unknown user", "1", who="ann"), line("failed", "1", 1), line("failed", "1", 2)),
        *(line("unknown user", "2", who="bo"), line("closed", "2", 1, **{"from": "10.0.0.2"})),
        line("unknown user", "1", 600, who="cy"),
    ]
    for batches in ([table(lines)], [table([each]) for each in lines[::-1]]):
        events = sorted(normalise(batches, Site(mappings=[LINES])), key=lambda event: event["user"])
        assert [(event["user"], event["action"], event.get("src")) for event in events] == [
            *[("ann", "failure", None)] * 2,
            ("bo", "failure", "10.0.0.2"),
            ("cy", "failure", None),
        ]


@pytest.mark.parametrize(
    "written", ["2026-03-02 13:00:00", "2026-03-02T13:00:00", "2 March 2026 1:00 PM", "46083.5416667"]
)
def test_a_time_without_a_zone_follows_the_option(written):
    [event] = normalise([table([logon(_time=written)])], Site(source_tz="Europe/Paris"))
    assert event["_time"] == NOON


def test_a_time_with_a_zone_ignores_the_option_and_a_mapping_may_set_its_own():
    own = (
        '[badge]\nsource_tz = "Asia/Tokyo"\nwhen = { user = true }\nfields = { user = ["holder"], activity = "badge" }'
    )
    rows = [logon(_time="2026-03-02T12:00:00Z"), logon(_time=str(NOON)), {"_time": "2026-03-02 21:00", "holder": "bo"}]
    events = normalise([table(rows)], Site(source_tz="Europe/Paris", mappings=[own]))
    assert [event["_time"] for event in events] == [NOON] * 3
    with pytest.raises(InputError, match="source_tz 'Tokyo'"):
        Site(mappings=[own.replace("Asia/", "")])


@pytest.mark.parametrize(
    ("site", "other", "warned"),
    [
        ({}, "2026-03-02 12:00:01", False),
        ({}, "2026-03-02T12:00:01Z", True),
        ({"tz": "Europe/Paris"}, "2026-03-02 12:00:01", True),
        ({"tz": "Europe/Paris", "source_tz": "UTC"}, "2026-03-02T12:00:01Z", False),
    ],
)
def test_taking_times_for_utc_is_told_where_it_matters(site, other, warned):
    notes = Notes()
    normalise([table([logon(_time="2026-03-02 12:00:00"), logon(_time=other)])], Site(**site), notes)
    assert ("source_tz" in said(notes)) == warned


def test_an_address_has_one_spelling():
    forms = [
        "203.0.113.5:51000",
        "[::ffff:203.0.113.5]:443",
        "::ffff:cb00:7105",
        "[2001:DB8:0:0::7]:5",
        "2001:db8::7%12",
    ]
    events = normalise([table([logon(src=form) for form in forms])])
    assert [event["src"] for event in events] == ["203.0.113.5"] * 3 + ["2001:db8::7"] * 2


def test_another_products_record_is_no_event_for_having_a_user():
    notes, odd = Notes(), {"timestamp": NOON, "user": "bo", "what": "Login Failed"}
    plain = {"timestamp": NOON, "user": "cy", "action": "Login Failed"}
    events = normalise(
        [table([logon(), odd, plain, {"_time": NOON, "user": "di", "_raw": "di was refused"}])], notes=notes
    )
    assert [(event["user"], event.get("action")) for event in events] == [("ann", None), ("cy", "failure")]
    assert "no mapping recognises them: 2" in said(notes)

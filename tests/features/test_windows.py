import pytest

from tests.features.events import MONDAY, build, canonical, event, only_row, table
from ueba.errors import InputError
from ueba.events.site import Site
from ueba.features import columns
from ueba.features.builder import FeatureBuilder
from ueba.features.windows import MAX_KINDS, WindowRows
from ueba.notes import Notes
from ueba.options import DAY, HOUR


def test_case_small_batches():
    logons = [event(600 - 60 * place, dest=host) for place, host in enumerate("aabbcc")]
    builder = FeatureBuilder(Site(), Notes())
    for start, size in [(0, 1), (1, 0), (1, 2), (3, 3)]:
        builder.add(table(logons).slice(start, size))
    (row,) = builder.finish().to_pylist()
    assert (row["num_logins"], row["num_hosts"], row["logon_dest"]) == (6, 3, "a=2;b=2;c=2")


def test_the_published_features():
    row = only_row(
        event(100, src="ws2"),
        event(400, src="ws1", count=2, first_time=MONDAY + 400, last_time=MONDAY + 700),
        event(10, action="failure"),
        event(15, action="failure"),
        event(0, "process", process="excel.exe", count=4),
        event(0, "process", process="cmd.exe"),
        event(0, "powershell_error", action="failure", count=6),
        event(0, "powershell_script", count=7),
        event(0, "malware", action="blocked", count=8),
        event(0, "firewall", count=4),
        event(0, "firewall", action="blocked", count=5),
        event(0, "email_received", action="blocked", count=9),
        event(0, "email_sent", action="blocked"),
        event(0, "email_sent", count=11, bytes=12, attachments=13, links=14),
        event(0, "email_received", count=15, bytes=16, attachments=17, links=18),
    )
    assert [row[name] for name in columns.PUBLISHED_NUMERIC] == [5, 6, 7, 3, 300, 2, 5, *range(8, 19)]
    assert (row["WorkstationName"], row["process_list"]) == ("ws1", "cmd.exe=1;excel.exe=4")


def test_no_activity_is_zero_and_a_gap_without_two_events_is_the_span():
    row = only_row(event(HOUR + 5), span=HOUR)
    assert (row["_time"], row["span"]) == (MONDAY + HOUR, HOUR)
    given = {name: row[name] for name in columns.PUBLISHED_NUMERIC if row[name]}
    assert given == {"num_logins": 1, "avg_sec_bet_logins": HOUR, "avg_sec_bet_f_logins": HOUR}
    assert row["WorkstationName"] is row["process_list"] is None


def test_any_activity_gets_a_count_amounts_hours_and_things():
    row = only_row(
        event(9 * HOUR, "Badge swipe", action="failure", dest="lab", bytes=5, sensitivity=4, threat=True, count=2),
        event(23 * HOUR, "Badge swipe", action="failure", url_domain="a.example;b.example", sensitivity=2),
    )
    assert columns.kinds_in(row) == ["badge_swipe_failed"]
    assert {name.removeprefix("badge_swipe_failed_"): row[name] for name in row if name.startswith("badge")} == {
        "count": 3,
        "bytes": 5,
        "hours": "09=2;23=1",
        "dest": "lab=2",
        "url_domain": "a.example=1;b.example=1",
    }
    assert (row["threat_count"], row["sensitivity"]) == (2, 4)


def test_an_activity_cannot_take_over_another_column():
    row = only_row(event(0, "threat"), event(0, "sent_email", links=3))
    assert (row["threat_count"], row["sent_email_links"]) == (0, 0)
    assert [row[columns.count_column(kind)] for kind in columns.kinds_in(row)] == [1, 1]


def test_rows_are_sorted_and_a_far_date_is_only_another_row():
    rows = build([event(73 * 365 * DAY), event(DAY, user="bo"), event(DAY), event(DAY - 0.5), event(-MONDAY)])
    days = [(row["_time"] - MONDAY) // DAY for row in rows.to_pylist()]
    assert days == [-MONDAY // DAY, 0, 1, 1, 73 * 365]
    assert rows["user"].to_pylist() == ["ana", "ana", "ana", "bo", "ana"]


def test_late_renames_merge_users_and_drop_outsiders():
    rows = WindowRows(Site(), Notes(), DAY)
    rows.add(canonical([event(dest="a"), event(0, "usb", "stranger", dest="x"), event(60, user="corp\\ana", dest="b")]))
    assert rows.finish({"corp\\ana": "ana", "stranger": None}) == build([event(dest="a"), event(60, dest="b")])


def test_a_tally_at_its_limit_is_reported_and_hosts_are_still_counted():
    notes = Notes()
    row = only_row(*(event(dest=f"host{number}") for number in range(1005)), notes=notes)
    assert row["num_hosts"] == 1005
    assert row["logon_dest"].endswith(";(others)=5")
    assert list(map(str, notes)) == ["Rows whose logon_dest lists only its 1,000 most frequent names: 1."]


@pytest.mark.parametrize("batches", [1, 2])
def test_too_many_kinds_are_refused(batches):
    events = [event(0, f"kind{number}") for number in range(MAX_KINDS + 1)]
    with pytest.raises(InputError, match="more than 200 kinds of activity; map"):
        build(*(events[start::batches] for start in range(batches)))


def test_no_events_is_an_error():
    with pytest.raises(InputError, match="no events"):
        build([])

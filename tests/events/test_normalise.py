import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.events.support import NOON, normalise, said, table
from ueba.errors import InputError
from ueba.notes import Notes

domains = st.from_regex(r"[a-zA-Z]{1,3}\.example", fullmatch=True)


def event(**fields):
    return {"_time": str(NOON), "user": "ann", "activity": "file", **fields}


def values(name, cells, notes=None):
    return [row.get(name) for row in normalise([table([event(**{name: cell}) for cell in cells])], notes=notes)]


@given(
    st.lists(st.lists(domains, max_size=4), min_size=1, max_size=4),
    st.sampled_from([";", "; ", "\n", "\r\n", ",", None]),
)
def test_several_domains_read_the_same_however_they_are_joined(lists, joint):
    wanted = [";".join(sorted({domain.lower() for domain in cell})) or None for cell in lists]
    for name, form in (("url_domain", "{}"), ("recipient_domain", "{}"), ("recipient_domain", "Bo <bo@{}>")):
        cells = [[form.format(domain) for domain in cell] for cell in lists]
        assert values(name, [joint.join(cell) for cell in cells] if joint else cells) == wanted


@given(st.integers(0, 10**12), st.sampled_from([",", ".", " ", "\u00a0", "'", ""]))
def test_thousands_separators(number, separator):
    assert values("bytes", [f"{number:,}".replace(",", separator), "7"]) == [number, 7]


def test_fractions():
    assert values("bytes", ["12.0", "1.234,5", "1,234.5", "2e3", " 8 "]) == [12, 1234.5, 1234.5, 2000, 8]
    rows = normalise([table([event(lat="48,857", lon="-2.351")])])
    assert (rows[0]["lat"], rows[0]["lon"]) == (48.857, -2.351)


def test_a_bad_amount_is_reported_and_its_event_kept():
    notes = Notes()
    assert values("bytes", ["NaN", "-4", "5 MB", "inf", "-", "9"], notes) == [None] * 5 + [9]
    assert "Values of bytes left out as unreadable or out of range: 4 (such as 'NaN')" in said(notes)


def test_bad_rows_are_counted_once_and_the_rest_kept():
    rows = [
        event(_time="never", user=""),
        event(user=" "),
        event(count="0"),
        event(count="2.5"),
        event(user="jos\ufffd"),
        event(),
    ]
    notes = Notes()
    assert len(normalise([table(rows)], notes=notes)) == 1
    assert {(note.count, note.example) for note in notes if "user" not in note.cause} == {(1, "never"), (2, "0")}
    assert sum(note.count for note in notes) == 5


def test_outcomes():
    notes = Notes()
    assert values("action", ["OK", "Failed", "denied", "quarantined", None, "perhaps"], notes) == [
        None, "failure", "failure", "blocked", None, None
    ]  # fmt: skip
    assert "'perhaps'" in said(notes)
    assert normalise([table([event(activity="Login", action="blocked")])])[0]["action"] == "failure"


def test_only_a_time_and_a_user_are_required():
    assert normalise([pa.table({"_time": [NOON], "user": [7]})]) == [{"_time": NOON, "user": "7", "activity": "event"}]


def test_nothing_recognised_lists_the_fields_and_the_nearest_mapping():
    okta = {"actor.alternateId": "ann", "outcome.result": "SUCCESS", "client.ipAddress": "10.0.0.5"}
    with pytest.raises(InputError, match=r"seen are when, actor\.alternateId, outcome\.result, .* mapping is Okta"):
        normalise([table([{"when": "today", **okta}])])


def test_events_without_any_time_say_so():
    with pytest.raises(InputError, match="time is missing or unreadable"):
        normalise([table([{"user": "ann", "activity": "logon"}])])

import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.splunk.double.indexes import stash_event
from ueba.errors import InputError
from ueba.splunk.chunks import concat
from ueba.splunk.packing import newest, pack, unpack

TEXTS = st.text(min_size=1, max_size=8) | st.sampled_from(
    ["2026-01-05", "007", '"},{"ueba_alert":"1', "\\", "\x00\t\r"]
)


def window(**columns):
    return pa.table({"_time": ["1767571200"], "user": ["ana"], "span": ["86400"], **columns})


@given(st.lists(st.tuples(TEXTS, st.none() | st.lists(TEXTS, min_size=1, max_size=3)), min_size=1, max_size=4))
def test_rows_come_back_from_the_index_unchanged(values):
    users, features = zip(*values)
    rows = pa.table(
        {
            "_time": ["1767571200.125"] * len(values),
            "user": users,
            "ueba_feature": pa.array(features, pa.list_(pa.string())),
        }
    )
    read = unpack(pack(rows)).to_pylist()
    assert [{name: row.get(name) for name in rows.column_names} for row in read] == rows.to_pylist()


def test_long_tallies_hide_nothing_from_splunk_or_from_commands():
    tally = ";".join(f"host{number}=1" for number in range(1000))
    packed = pack(window(logon_dest=[tally], ueba_evidence=["e" * 6000], num_logins=["3"], ueba_reason=["Why."]))
    event = stash_event(packed["_raw"][0].as_py(), "ueba:live", extracts_json=True)
    assert (event["_time"], event["ueba_reason"], event["num_logins"]) == (1767571200, "Why.", "3")
    assert "logon_dest" not in event
    assert unpack(packed)["logon_dest"].to_pylist() == [tally]


def test_a_field_that_the_search_added_stays():
    assert unpack(pack(window()).append_column("note", [["mine"]]))["note"].to_pylist() == ["mine"]


def test_other_events_are_left_alone():
    rows = window(_raw=['{"user": "somebody else"}'])
    assert unpack(rows) == rows


def test_the_last_revision_of_a_window_wins_in_any_order():
    revisions = [window(num_logins=[count], ueba_written=[written]) for count, written in (("1", "9.5"), ("40", "10"))]
    for tables in (revisions, revisions[::-1]):
        assert newest(concat(tables))["num_logins"].to_pylist() == ["40"]


def test_rows_of_the_first_format_still_open():
    raw = (
        '{"ueba_date":"2026-01-05T00:00:00.000+00:00","ueba_format":"1","ueba_written":"1767900000.000",'
        '"ueba_level":"window","ueba_time":"1767571200","user":"ana","ueba_share":["0.6","0.4"]}'
    )
    (row,) = unpack(pa.table({"_raw": [raw]})).to_pylist()
    assert (row["_time"], row["user"], row["ueba_share"]) == ("1767571200", "ana", ["0.6", "0.4"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda raw: raw[:-5], "damaged"),
        (lambda raw: json.dumps({**json.loads(raw), "ueba_format": "2"}, separators=",:"), "newer"),
    ],
)
def test_a_row_that_cannot_be_read_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        unpack(pa.table({"_raw": [change(pack(window())["_raw"][0].as_py())]}))

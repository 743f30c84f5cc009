import pyarrow as pa
import pytest

from tests.dashboards.site import VICTIM
from tests.splunk.double.syntax import SearchFailedError
from ueba.errors import InputError
from ueba.splunk.firsts import first_seen


def windows(*rows):
    usual = {"span": "86400", "num_logins": "1", "logon_hours": "09=1"}
    return pa.Table.from_pylist(
        [{"user": user, "_time": time, "logon_dest": hosts, **usual} for user, time, hosts in rows]
    )


def test_a_thing_is_first_seen_once_for_each_user_and_never_in_their_earliest_row():
    rows = windows(
        ("ana", "300", "desk=1;vault=2;x%3By=1"),
        ("ana", "100", "desk=4"),
        ("ana", "200", "(others)=9;vault=1"),
        ("bo", "200", "vault=1"),
        ("bo", "250", None),
        ("bo", "400", "desk=1"),
    )
    found = first_seen(rows, ["dest"]).select(["user", "_time", "name", "events"]).to_pylist()
    assert [tuple(row.values()) for row in found] == [
        ("bo", 400, "desk", 1),
        ("ana", 300, "x;y", 1),
        ("ana", 200, "vault", 3),
    ]


def test_rows_without_things_have_no_firsts():
    assert len(first_seen(windows(("ana", "100", "desk=1")).drop_columns(["logon_dest"]), ["dest"])) == 0


def test_firsts_need_window_rows():
    with pytest.raises(InputError, match="give window rows"):
        first_seen(pa.table({"user": ["ana"], "_time": [1]}), ["dest"])


def test_the_heat_map_leads_with_the_worst_row_and_shows_its_cause(splunkd):
    scored = "`ueba_scores(live)` | search ueba_level=window"
    (worst,) = splunkd.search(f"{scored} | sort 1 -ueba_score")
    first, *others = splunkd.search(f"{scored} | uebainsights view=heat | fields - _time")
    assert first.pop("user") == worst["user"]
    cause = max(first, key=lambda feature: float(first[feature]))
    (unlike,) = [row for row in others if row["user"] == VICTIM]
    assert float(first[cause]) > 10 * float(unlike[cause])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("`ueba_features` | head 20", "give rows that have been scored"),
        ('`ueba_alerts(live)` | fields - _raw | eval ueba_model=if(user="=1+1", "a:1", "b:1")', "scored by a and b"),
    ],
)
def test_residuals_need_the_rows_of_one_model(rows, message, splunkd):
    with pytest.raises(SearchFailedError, match=message):
        splunkd.search(f"{rows} | uebainsights view=map")

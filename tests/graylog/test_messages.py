import math
from types import SimpleNamespace

import pyarrow as pa
import pytest

from tests.graylog.double import EXPORT, TOKEN, GraylogDouble
from tests.graylog.index import MemoryIndex
from tests.graylog.system import FORBIDDEN_STREAM
from tests.store.servers import free_port
from ueba.errors import ServiceError
from ueba.graylog.client import Graylog
from ueba.graylog.fields import Fields
from ueba.graylog.heap import Heap
from ueba.graylog.messages import Messages, as_events
from ueba.graylog.search import HOUR_MS, ID

START = 1_767_225_600
YEAR_MS = 365 * 24 * HOUR_MS


def numbered(times):
    return [{"_time": START + time, "user": "ana", "n": n} for n, time in enumerate(times)]


@pytest.fixture(params=["search", "export"])
def either_way(request, monkeypatch):
    monkeypatch.setattr("ueba.graylog.messages.EXPORT_FROM", 0 if request.param == "export" else math.inf)


@pytest.fixture
def exporting(monkeypatch):
    monkeypatch.setattr("ueba.graylog.messages.EXPORT_FROM", 0)


def read(double, fields=("n",), token=TOKEN, ca_file=None, heap=None, **settings):
    messages = Messages(Graylog(double.url, token, ca_file=ca_file, heap=heap), Fields(fields), **settings)
    pages = list(messages.pages(START * 1000, START * 1000 + YEAR_MS))
    assert [page.start for page in pages[1:]] == [page.end for page in pages[:-1]]
    return pa.concat_tables([as_events(page.messages) for page in pages], promote_options="default")


def numbers(double, **settings):
    return sorted(map(int, read(double, **settings)["n"].to_pylist()))


@pytest.mark.parametrize(
    "times",
    [
        [n // 7 / 1000 for n in range(21_000)],
        [1] * 3 + [5] * 20_500 + [5.001] * 2,
        [0] * 10_000,
        [0, 86_400, 86_399.999, 200 * 86_400],
    ],
    ids=["three pages", "a crowded millisecond", "exactly a page", "borders"],
)
def test_every_message_is_read_once(any_graylog, either_way, times):
    any_graylog.add(numbered(times))
    any_graylog.add([{"_time": START - 0.001, "n": -1}, {"_time": START + YEAR_MS / 1000, "n": -2}])
    assert numbers(any_graylog) == list(range(len(times)))


def test_the_query_holds_inside_a_crowded_millisecond(any_graylog, either_way):
    any_graylog.add([{"_time": START, "n": n, "user": "abc"[n % 3]} for n in range(90)])
    assert numbers(any_graylog, query="user:a OR user:b", page_size=7) == [n for n in range(90) if n % 3 < 2]


def test_values_become_text_and_a_dash_is_missing(graylog, either_way):
    graylog.add(
        [
            {"_time": START + 0.25, "bytes": 5, "actor": "ana", "to": ["a.example", "b.example"]},
            {"_time": START + 1, "bytes": 0.5, "actor": "half \ud83d", "flag": True},
            {"_time": START + 2, "actor": '["a", "b"]\n"c", \\', "flag": "-"},
            {"_time": START + 3, "actor": "ana", "ueba_score": 0.9},
        ]
    )
    assert read(graylog, ["bytes", "actor", "to", "flag", "absent"]).drop_columns([ID, "ueba_score"]).to_pydict() == {
        "bytes": ["5", "0.5", None],
        "actor": ["ana", "half ?", '["a", "b"]\n"c", \\'],
        "to": ["a.example\nb.example", None, None],
        "flag": [None, "true", None],
        "_time": [START + 0.25, START + 1, START + 2],
    }


@pytest.mark.parametrize("streams", [1, 3, 9])
def test_a_cap_on_time_ranges_is_kept_to(graylog, either_way, streams):
    graylog.longest_range_ms = 30 * 24 * HOUR_MS
    graylog.add(numbered([0, 100 * 86_400, 364 * 86_400]))
    assert numbers(graylog, streams=[f"{n + 1:024}" for n in range(streams)]) == [0, 1, 2]


def long_messages(count):
    return [{**event, "message": "x" * 1000} for event in numbered(range(count))]


@pytest.mark.parametrize("version", ["5.1.0", "7.1.0"])
def test_history_is_exported_and_leaves_little_on_the_heap(version):
    with GraylogDouble(version=version) as graylog:
        graylog.add(long_messages(40_000))
        assert read(graylog, ["n", "message"])["n"].to_pylist() == list(map(str, range(40_000)))
    assert graylog.peak_heap < 15e6


def test_where_only_searches_are_allowed_they_wait_for_room_on_the_heap(graylog, monkeypatch):
    waits = []
    for module in ("ueba.graylog.heap", "tests.graylog.double"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: sum(waits)))
    graylog.search_only = True
    graylog.add(long_messages(40_000))
    assert numbers(graylog, fields=["n", "message"], heap=Heap(10, waits.append)) == list(range(40_000))
    assert graylog.peak_heap < 15e6
    assert sum(waits) <= 6 * 300


@pytest.mark.parametrize("version", ["5.1.0", "7.1.0"])
@pytest.mark.parametrize("rows", [0, 3])
def test_an_export_that_breaks_off_under_status_200_loses_nothing(exporting, version, rows):
    with GraylogDouble(version=version) as graylog:
        graylog.add(numbered(range(30)))
        graylog.exports_fail_after = rows
        assert numbers(graylog, page_size=10) == list(range(30))
    assert ("POST", EXPORT) in graylog.requests


def test_fields_that_are_not_listed_are_found_among_thousands(any_graylog):
    dashes = [{"_time": START, "f0": "-"}] * 60
    any_graylog.add([*dashes, {"_time": START + 1, "f1": "a"}, {"_time": START + 99 * 86_400, "f2999": "b"}])
    fields = Fields([], [f"f{n}" for n in range(3000)])
    pages = Messages(Graylog(any_graylog.url, TOKEN), fields).events(START * 1000, START * 1000 + YEAR_MS)
    events = pa.concat_tables(pages, promote_options="default")
    assert (events["f1"].drop_null().to_pylist(), events["f2999"].drop_null().to_pylist()) == (["a"], ["b"])
    assert sorted(fields.names) == ["f0", "f1", "f2999"]


@pytest.mark.parametrize("fault", [400, 429, 500, 503, "cut", "truncated"])
def test_a_passing_fault_is_retried(graylog, fault):
    graylog.add(numbered(range(9)))
    graylog.faults = [None, fault, fault]
    assert numbers(graylog, page_size=4) == list(range(9))
    assert not graylog.faults


@pytest.mark.parametrize(
    ("settings", "fault", "said"),
    [
        ({"token": "expired"}, None, "401.*has expired"),
        ({"streams": [FORBIDDEN_STREAM]}, None, f"403.*{FORBIDDEN_STREAM}.*share the stream"),
        ({"query": "user:("}, None, "Cannot parse query.*query setting"),
        ({}, 404, "5.1 or later"),
        ({}, 503, "503.*try again"),
        ({}, "cut", "cannot be reached.*IncompleteRead"),
        ({}, "truncated", "cut short"),
    ],
)
def test_a_lasting_fault_names_its_cause_and_remedy(graylog, settings, fault, said):
    graylog.faults = [fault] * 30
    with pytest.raises(ServiceError, match=said):
        read(graylog, **settings)


def test_a_smaller_result_window_names_the_setting():
    with GraylogDouble(MemoryIndex(window=500)) as double, pytest.raises(ServiceError, match="set page_size"):
        read(double)


def test_a_closed_port_is_reported():
    with pytest.raises(ServiceError, match=r"cannot be reached \(Failed to establish.*refused\)"):
        Graylog(f"http://127.0.0.1:{free_port()}", TOKEN).version()


def test_the_certificate_is_verified(certificate):
    with GraylogDouble(tls=certificate.context) as double:
        double.add(numbered([1]))
        with pytest.raises(ServiceError, match="cannot be verified; set ca_file"):
            read(double)
        assert not double.requests
        assert numbers(double, ca_file=certificate.file) == [0]

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.events.support import events_in, said
from ueba.errors import InputError
from ueba.events.site import Site
from ueba.files import alike, limits, streams
from ueba.files.reading import read_table
from ueba.notes import Notes

CLEAN = "_time,user,activity,recipient_count\n1772445600,josé,logon,\n1772445700,007,email_sent,1234\n"
EVENTS = [
    {"_time": 1_772_445_600, "user": "josé", "activity": "logon"},
    {"_time": 1_772_445_700, "user": "007", "activity": "email_sent", "recipient_count": 1234},
]
LINES = "".join(json.dumps(event) + "\n" for event in EVENTS)
RESAVINGS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "spaces": lambda text: text.replace(",", ", "),
    "quotes after spaces": lambda text: "".join('"' + line.replace(",", '", "') + '"\n' for line in text.splitlines()),
    "header as words": lambda text: text.replace("_", " ", text.partition("\n")[0].count("_")).title(),
    "title": lambda text: "Users, by group,,\nExported 2026-03-02 10:00\n\n" + text,
    "sep line": lambda text: "sep=,\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n  \n"),
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "trimmed cells": lambda text: text.replace(",\n", "\n"),
    "no last newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zstd": lambda text: pa.compress(text.encode(), "zstd", asbytes=True),
}
EXPORTS = {
    "JSON Lines": LINES,
    "below a comment": "// exported today\n" + LINES,
    "array": json.dumps(EVENTS, indent=2),
    "objects end to end": "".join(json.dumps(event, indent=1) for event in EVENTS),
    "CloudTrail": json.dumps({"Records": EVENTS}),
    "Splunk's stream": "".join(json.dumps({"preview": False, "result": event}) + "\n" for event in EVENTS),
    "Splunk's results": json.dumps({"preview": False, "messages": [], "fields": [], "results": EVENTS}),
    "Graylog's messages": json.dumps(
        {"time": 9, "total_results": 2, "messages": [{"message": e, "index": "i"} for e in EVENTS]}
    ),
    "Graylog's rows": json.dumps(
        {
            "schema": [{"field": name} for name in EVENTS[1]],
            "datarows": [[*EVENTS[0].values(), "-"], [*EVENTS[1].values()]],
        }
    ),
    "Elasticsearch": json.dumps({"took": 1, "hits": {"hits": [{"_id": "a", "_source": event} for event in EVENTS]}}),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_resaved_events_and_lookups_read_as_clean_ones(saved, resave):
    assert events_in(saved(resave(CLEAN))) == EVENTS
    people = saved(resave("user,group,start_date,aliases\njosé,Sales,2026-03-02,\n007,Field,,bond\n"), "people.csv")
    site = Site.from_files(people=people, sensitivity=saved(resave("system,sensitivity\npayé,5\n"), "assets.csv"))
    assert site.describe(["josé", "007"]).select(["group", "start_date"]).to_pydict() == {
        "group": ["Sales", "Field"],
        "start_date": [1_772_409_600, None],
    }
    assert (site.directory.resolve("bond"), site.assets.get("payé")) == ("007", 5)


@pytest.mark.parametrize("content", EXPORTS.values(), ids=EXPORTS)
def test_json_exports(saved, content):
    assert events_in(saved(content)) == EVENTS


def test_a_log_that_begins_with_a_sentence_is_no_table(saved):
    lines = ["Updating the configuration and its providers, if any.", "2026-03-02 10:00:00,123 INFO started"]
    assert read_table(saved("\n".join(lines)), Notes()).to_pydict() == {"_raw": lines}


def test_a_zip_file_may_hold_compressed_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "trail.zip", "w") as archive:
        archive.writestr("day.json.gz", gzip.compress(LINES.encode()))
    assert events_in(tmp_path / "trail.zip") == EVENTS


def test_splunks_multivalue_twins(saved):
    path = saved('user,__mv_user,n\n"a b$",$a$;$b$$$,1\nc,,2\n')
    assert read_table(path, Notes()).to_pydict() == {"user": ["a\nb$", "c"], "n": ["1", "2"]}


def test_nested_parquet_gets_the_names_of_json(saved, tmp_path):
    rows = [{"actor": {"id": "a"}, "target": [{"id": "x"}, {"id": "y"}]}, {"actor": None, "target": []}]
    pyarrow.parquet.write_table(pa.Table.from_pylist(rows), tmp_path / "rows")
    assert read_table([tmp_path / "rows", saved(json.dumps(rows))], Notes()).to_pydict() == {
        "actor.id": ["a", None] * 2,
        "target.id": ["x\ny", None] * 2,
        "actor": [None] * 4,
    }


def test_folders_zip_files_and_standard_input(saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("in/events.jsonl", LINES)
    saved(CLEAN, "a.csv")
    saved(b"\0\0\0\0", ".DS_Store")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert events_in([tmp_path, "-"]) == EVENTS * 3


@pytest.mark.parametrize("block", [64, 101, 4096])
def test_block_borders_change_nothing(saved, monkeypatch, block):
    monkeypatch.setattr(streams, "BLOCK", block)
    cells = [f'line {n}\r\n"quoted", é' for n in range(40)]
    rows = "".join('{},"{}"\r\n'.format(n, cell.replace('"', '""')) for n, cell in enumerate(cells))
    assert read_table(saved("user,text\r\n" + rows), Notes())["text"].to_pylist() == cells
    events = [f"<Event xmlns='x'>\n<EventID>{n}</EventID>\n</Event>" for n in range(40)]
    assert read_table(saved("\n".join(events)), Notes())["_raw"].to_pylist() == events


def test_both_json_readers_agree(saved, monkeypatch):
    shapes = [
        lambda n: {"user": "2026-03-02", "n": n, "ok": n % 2 == 0, "tags": ["a", f"t{n}"], "none": None},
        lambda n: {"user": {"name": f"é{n}"}, "target": [{"id": n}, {"id": 10**17 + n}]},
        lambda n: {"mixed": "one" if n == 700 else 1},
    ]
    path = saved("".join(json.dumps(shapes[n % 3](n) if n != 700 else {"mixed": "one"}) + "\n" for n in range(900)))
    fast = read_table(path, Notes())
    monkeypatch.setattr(alike, "_FEWEST_LINES", 10**9)
    assert fast.to_pydict() == read_table(path, Notes()).to_pydict()
    assert fast["user"][0].as_py() == "2026-03-02"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "1772445800,bo,logon,1,too,many\n", "do not fit the header: 1"),
        (CLEAN + "java.lang.RuntimeException\n", "do not fit the header: 1"),
        (CLEAN + "1772445800,b", "do not fit the header: 1"),
        (CLEAN.encode() + "1772445800,josé,logon,\n".encode("cp1252"), "not UTF-8"),
        (LINES + '{"_time": 17724', "not valid JSON: 1"),
        ('{"_time": 17724\n' + LINES, "not valid JSON: 1"),
        (LINES + "[" * 100_000, "not valid JSON: 1"),
    ],
    ids=range(7),
)
def test_a_bad_row_is_counted_and_the_rest_read(saved, content, cause):
    notes = Notes()
    assert events_in(saved(content), notes=notes) == EVENTS
    assert cause in said(notes)


@pytest.mark.parametrize("cell", ['"bo,logon,', 'bo,logon,"5'])
def test_an_unclosed_quote_costs_only_its_row(saved, cell):
    header, *rows = CLEAN.splitlines()
    notes = Notes()
    assert events_in(saved("\n".join([header, rows[0], f"1772445650,{cell}", rows[1], ""])), notes=notes) == EVENTS
    assert "quote" in said(notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (lambda: lzma.compress(CLEAN.encode())[:30] + bytes(40), "damaged or cut short"),
        (lambda: b"PAR1" + bytes(50), "damaged or cut short"),
        (lambda: b"\x89PNG\r\n" + bytes(range(256)) * 9, "is not text, Parquet or EVTX"),
        (lambda: "user,user\na,b\n", "two columns named 'user'"),
        (lambda: '[{"user": "a"},\n{"user": }]', "not valid JSON at line 2"),
        (lambda: "user,text\na," + "x" * (limits.MAX_LINE + 1), "record over 16 MB"),
        (lambda: ",".join(f"c{n}" for n in range(10_001)), "over 10,000 columns"),
        (lambda: json.dumps({f"c{n}": n for n in range(10_001)}), "over 10,000 columns"),
        (lambda: '{"a":' * 70 + "1" + "}" * 70, "over 64 deep"),
        (lambda: '{"a":' * 100_000, "over 64 deep"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(content()), Notes())


def test_a_decompression_bomb_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", limits.MEGABYTE)
    with pytest.raises(InputError, match="over 500 times"):
        read_table(saved(gzip.compress(b"user\n" + b"a\n" * limits.MEGABYTE)), Notes())


def test_a_lookup_that_is_not_utf8_is_refused(saved):
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        Site.from_files(people=saved("user,group\njosé,Sales\n".encode("cp1252")))


def test_lines_between_xml_events_are_events_too(saved):
    lines = ["<Event>\n<System/>\n</Event>", '{"user": "bo"}', "<Event></Event>", "a log line"]
    assert read_table(saved("\n".join(["<Events>", *lines, "</Events>"])), Notes())["_raw"].to_pylist() == lines

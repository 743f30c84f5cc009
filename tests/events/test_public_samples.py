"""Vendors' real events, against what their publishers' own parsers expect."""

import json
import re

import pyarrow as pa
import pytest

from tests.events.support import events_in, normalise
from ueba.events.names import split
from ueba.events.site import Site
from ueba.events.times import epoch_seconds
from ueba.files.reading import read_table
from ueba.notes import Notes

ALL = Site(entities="all", dates="mdy")


@pytest.fixture
def logs(shared):
    return shared / "data" / "logs"


def gist(event):
    return split(event["user"])[0], event["activity"], event.get("action"), event.get("src")


@pytest.mark.parametrize("vendor", ["keycloak", "teleport", "aws_cloudtrail"])
def test_crowdsecs_expectations(logs, vendor):
    folder = next((logs / vendor).glob("crowdsec*"))
    expected = {}
    for stage, row, name, value in re.findall(
        r'^(.*)\[(\d+)\]\.Evt\.Meta\["(\w+)"\] == "(.*)"', (folder / "parser.assert").read_text(), re.M
    ):
        if "s00" not in stage:
            expected.setdefault(int(row), {})[name] = value
    events = events_in(next(folder.glob("*.log")))
    assert len(events) == len(expected) > 0
    for event, (_, meta) in zip(events, sorted(expected.items())):
        user = next(meta[name] for name in ("username", "user", "user_arn") if name in meta)
        outcome = ("access", None) if meta.get("event_name") == "GetCallerIdentity" else ("logon", "failure")
        assert gist(event) == (user.lower(), *outcome, meta["source_ip"])
        assert event["_time"] == epoch_seconds(pa.array([meta["timestamp"]]))[0]


def test_clxs_expectations(logs):
    folder = logs / "splunk_windows_json_export" / "clx"
    expected = json.loads((folder / "expected_by_event_code.json").read_text())
    rows = read_table([folder / "valid.ndjson", folder / "repaired.ndjson"], Notes())
    accounts = ("new_logon", "account_for_which_logon_failed", "account_information", "account_locked_out")
    compared = 0
    for row in range(len(rows)):
        wanted = expected[re.search(r"EventCode=(\d+)", rows["_raw"][row].as_py())[1]]
        for event in normalise([rows[row : row + 1]], ALL):
            sections = [*accounts, *["target_account"] * (event["activity"] == "password_reset"), "subject"]
            names = [wanted.get(f"{section}_account_name") for section in sections] + [wanted.get("logon_account")]
            assert gist(event)[0] == split(next(filter(None, names)))[0]
            if address := wanted.get("network_information_source_network_address"):
                assert event["src"] == address
            compared += 1
    assert compared == 23


def test_teleports_audit_events(logs):
    path = logs / "teleport" / "webapps" / "events.ndjson"
    rows, compared = read_table(path, Notes()), 0
    for row, written in enumerate(map(json.loads, path.read_text().splitlines())):
        if re.fullmatch(r"user\.login|session\.start|scp|sftp|exec|auth", written["event"]) and "user" in written:
            (event,) = normalise([rows[row : row + 1]])
            assert (event["user"], "action" in event) == (written["user"].lower(), written["code"][-1] != "I")
            assert event.get("src", "") in written.get("addr.remote", "")
            assert ("src" in event) == ("addr.remote" in written)
            compared += 1
    assert compared > 40


def test_windows_text_and_xml_agree_with_their_fields(logs):
    """These have no expected output. Each event's account and address must be the ones that its text labels so."""
    paths = [*logs.glob("splunk_windows_classic/*/4*.json"), *logs.glob("splunk_windows_xml/*/*.[jx]*")]
    rows, outcomes = read_table([*paths, logs / "sysmon" / "ossem" / "1.xml"], Notes()), {}
    for row in range(len(rows)):
        text = rows["_raw"][row].as_py().lower()
        for event in normalise([rows[row : row + 1]], ALL):
            user, activity, action, src = gist(event)
            outcomes[re.search(r"event(?:code=|id>)(\d+)", text)[1]] = (activity, action)
            assert user.endswith("$") or re.search(rf"(name:\s+|name'>|userid=\"){re.escape(user)}\b", text)
            assert not src or re.search(rf"address(:\s+|'>)(::ffff:)?{re.escape(src)}", text)
    assert outcomes["4624"] == ("logon", None)
    assert outcomes["4625"] == ("logon", "failure")
    assert outcomes["4688"] == outcomes["1"] == ("process", None)
    assert outcomes["4104"] == ("powershell_script", None)
    assert outcomes["4723"] == ("password_reset", None)


def test_graylogs_names_for_a_winlogbeat_logon(logs):
    values = {
        "timestamp": "2026-03-02T10:00:00.000Z",
        "event_id": "4624",
        "event_code": "4624",
        "TargetUserName": "ann",
        "source_ip": "10.0.0.5",
    }
    names = (logs / "graylog_winlogbeat" / "4624_field_names.txt").read_text().split()
    row = {name: [next((value for end, value in values.items() if name.endswith(end)), "-")] for name in names}
    assert list(map(gist, normalise([pa.table(row)]))) == [("ann", "logon", None, "10.0.0.5")]

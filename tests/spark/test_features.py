"""What only the whole input tells comes out as in the CLI, though related events are in different files."""

import re
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.events.support import NOON, table
from tests.events.test_holders import LEASES, lease, logon
from tests.events.test_sources import CASES, saved
from tests.spark.support import assert_same, cli
from ueba.errors import InputError, NoEventsError
from ueba.files.columns import stack
from ueba.files.reading import read_table
from ueba.notes import Notes
from ueba.options import HOUR

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notes_in(said):
    """Those of the normaliser, without their examples."""
    lines = (line for line in said.splitlines() if re.match("(Warning|Note): (?!Wrote|Events left out at)", line))
    return sorted(line.partition(" (such as")[0].rstrip(".") for line in lines)


@pytest.mark.parametrize("level", ["window", "event"])
def test_every_source_with_each_record_delivered_twice(steps, lake, level, tmp_path, capsys):
    lines = [line for case in CASES for line in case.get("json", "").splitlines()]
    texts = stack([read_table(saved(case, tmp_path), Notes()) for case in CASES if "text" in case])
    lines += texts["_raw"].drop_null().to_pylist()
    folder, events = lake(pa.table({"_raw": [line for line in lines for _ in range(2)]}))
    expected = cli("features", folder, level=level, out="out.parquet")
    said = capsys.readouterr().err
    assert all(each in said for each in ("copies of a record", "further lines of a record", "for your own domain"))
    assert_same(steps.features(events, level=level), expected)
    assert notes_in(capsys.readouterr().err) == notes_in(said)


def test_ids_domains_and_holders_that_other_files_tell(steps, lake):
    Path("leases.toml").write_text(LEASES)
    events = []
    for n in range(12):
        address, sid = f"10.0.0.{n}", f"S-1-5-21-1-2-3-{1000 + n}"
        signed_in = {"EventCode": "4624", "LogonType": "2", "TargetDomainName": "CORP", "TargetUserSid": sid}
        events += [
            {"_time": NOON, **signed_in, "TargetUserName": f"u{n}", "Computer": f"pc{n}.corp.example"},
            {**lease(0, client=f"PC{n}"), "given": address},
            {**lease(2, client=f"pc{(n + 1) % 12}"), "given": address},
            *({"_time": NOON + hour * HOUR, "activity": "web", "src": address} for hour in (1, 3, 4)),
            {"_time": NOON + HOUR, "activity": "print", "src": f"10.9.0.{n}", "device": f"pc{n}"},
            {"_time": NOON + HOUR, "activity": "usb", "user": sid},
            logon(1, f"u{n}", "10.0.1.1"),
            {"_time": NOON + 2 * HOUR, "activity": "dns", "src": "10.0.1.1"},
        ]
    folder, frame = lake(table(events), files=7)
    expected = cli("features", folder, mappings="leases.toml", out="out.parquet")
    assert_same(steps.features(frame, mappings="leases.toml"), expected)
    found = {(row["user"], row["web_count"], row["print_count"], row["usb_count"]) for row in expected.to_pylist()}
    assert found == {(f"u{n}", 3, 1, 1) for n in range(12)} and "dns_count" not in expected.column_names


def test_timestamps_nested_fields_and_dotted_names(steps, spark):
    actor = {"alternateId": "ann@corp.example"}
    columns = {"eventType": ["user.session.start"], "actor": [actor], "client.ipAddress": ["192.0.2.1"]}
    parquet.write_table(pa.table({"published": pa.array([NOON], pa.timestamp("s", "UTC")), **columns}), "okta.parquet")
    expected = cli("features", "okta.parquet", out="out.parquet")
    assert_same(steps.features(spark.read.parquet(str(Path("okta.parquet").absolute()))), expected)
    assert expected["logon_src"].to_pylist() == ["192.0.2.1=1"]


def test_input_without_events_is_refused_as_in_the_cli(steps, lake):
    with pytest.raises(InputError, match=r"No event was recognised .* the fields seen are colour"):
        steps.features(lake(table([{"colour": "red"}] * 3))[1])
    with pytest.raises(NoEventsError, match="a machine's or built in"):
        steps.features(lake(table([logon(0, "pc1$")] * 3))[1])

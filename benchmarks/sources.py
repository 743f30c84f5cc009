"""Mapped sources against canonical events: the same million invented events, written both ways.

Times are the CPU seconds of `ueba features`, start-up, reading and writing included.
"""

from __future__ import annotations

import json
import string
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.processes import shell
from ueba.files.columns import stack
from ueba.files.reading import read_table
from ueba.files.writing import write_table
from ueba.notes import Notes
from ueba.options import DAY

EVENTS, USERS, HOSTS, DAYS, ROUNDS = 1_000_000, 1_000, 200, 30, 5
# Each vendor's fields, with {} for the event's own. `a|b` is a for a success and b for a failure.
CANONICAL = {
    "_time": "{time}",
    "user": "{user}",
    "activity": "logon",
    "action": "success|failure",
    "src": "{src}",
    "dest": "{dest}",
}
VENDORS = [
    {
        "_time": "{time}",
        "EventCode": "4624|4625",
        "TargetUserName": "{user}",
        "TargetDomainName": "CORP",
        "IpAddress": "{src}",
        "Computer": "{dest}",
    },
    {
        "_time": "{time}",
        "Authentication.user": "{user}",
        "Authentication.action": "success|failure",
        "Authentication.src": "{src}",
        "Authentication.dest": "{dest}",
    },
    {
        "time": "{time}",
        "event": "user.login",
        "code": "T1000I|T1000W",
        "user": "{user}",
        "addr.remote": "{src}:{port}",
        "cluster_name": "{dest}",
    },
    {
        "time": "{time}",
        "type": "LOGIN|LOGIN_ERROR",
        "realmId": "staff",
        "details.username": "{user}",
        "ipAddress": "{src}",
        "clientId": "{dest}",
    },
    {
        "createdDateTime": "{time}",
        "userPrincipalName": "{user}@corp.example",
        "status.errorCode": "0|50126",
        "ipAddress": "{src}",
        "appDisplayName": "{dest}",
    },
    {
        "eventTime": "{time}",
        "eventName": "ConsoleLogin",
        "responseElements.ConsoleLogin": "Success|Failure",
        "userIdentity.userName": "{user}",
        "sourceIPAddress": "{src}",
        "eventSource": "{dest}",
    },
    {
        "@timestamp": "{time}",
        "event.category": "authentication",
        "event.outcome": "success|failure",
        "user.name": "{user}",
        "source.ip": "{src}",
        "host.name": "{dest}",
    },
    {
        "time_dt": "{time}",
        "class_uid": "3002",
        "status_id": "1|2",
        "user.name": "{user}",
        "src_endpoint.ip": "{src}",
        "dst_endpoint.hostname": "{dest}",
    },
]
SSHD = {"_raw": "{time} {dest} sshd[{pid}]: {verb} password for {user} from {src} port {port} ssh2"}


def measure(data: Path | None) -> list[tuple[str, str]]:
    events = _invented()
    canonical, mixed = _written(events, CANONICAL), _mixed(events)
    comparisons = {
        f"{len(VENDORS)} vendors mixed in one CSV file": (mixed, "mapped.csv", "canonical.csv"),
        f"{len(VENDORS)} vendors mixed in JSON Lines": (mixed, "mapped.jsonl", "canonical.jsonl"),
        "Raw sshd lines, against CSV": (_written(events, SSHD), "auth.log", "canonical.csv"),
    }
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for label, (mapped, *names) in comparisons.items():
            paths = [Path(folder, name) for name in names]
            for table, path in zip((mapped, canonical), paths):
                _save(table, path)
            ours, plain = np.median([[_run(path) for path in paths] for _ in range(ROUNDS)], axis=0)
            rows = [read_table(path.with_suffix(".parquet"), Notes()) for path in paths]
            if not rows[0].select(rows[1].column_names).equals(rows[1]):  # Vendors also tell the operation.
                raise SystemExit(f"{label}: the features differ from those of the canonical events.")
            speed = f"{plain / ours:.2f}x ({ours:.1f} s against {plain:.1f} s)"
            figures.append((f"{label}: speed relative to canonical events", speed))
    return figures


def _invented() -> pa.Table:
    """Names are letters and numbers vary in length, since lines that differ only in their digits are quicker."""
    random = np.random.default_rng(0)

    def words(count: int) -> list[str]:
        return ["".join(random.choice(list(string.ascii_lowercase), random.integers(5, 11))) for _ in range(count)]

    def numbers(low: int, high: int) -> pa.Array:
        return pa.array(random.integers(low, high, EVENTS)).cast(pa.string())

    seconds = np.sort(random.integers(DAYS * DAY, size=EVENTS)) + 1_767_225_600
    users, failed = random.integers(USERS, size=EVENTS), random.random(EVENTS) < 0.1
    near = (users + random.integers(3, size=EVENTS)) % USERS
    addresses = ["10.{}.{}.{}".format(*random.integers(1, 255, 3)) for _ in range(USERS)]
    return pa.table(
        {
            "time": np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC"),
            "user": pa.array(words(USERS)).take(users),
            "src": pa.array(addresses).take(near),
            "dest": pa.array(words(HOSTS)).take(near % HOSTS),
            "pid": numbers(300, 2**22),
            "port": numbers(32_768, 61_000),
            "verb": pc.if_else(failed, "Failed", "Accepted"),
            "failed": failed,
        }
    )


def _mixed(events: pa.Table) -> pa.Table:
    """Each event as a vendor drawn at random writes it, in the same order."""
    vendor = np.random.default_rng(1).integers(len(VENDORS), size=EVENTS)
    by_vendor = stack([_written(events.filter(vendor == number), shape) for number, shape in enumerate(VENDORS)])
    return by_vendor.take(np.argsort(np.argsort(vendor, kind="stable")))


def _written(events: pa.Table, shape: Mapping[str, str]) -> pa.Table:
    def cells(template: str) -> pa.Array:
        if "{" not in template:
            choices = template.split("|")
            return pc.if_else(events["failed"], choices[-1], choices[0])
        parts = template.replace("}", "{").split("{")
        return pc.binary_join_element_wise(*(events[part] if odd % 2 else part for odd, part in enumerate(parts)), "")

    return pa.table({name: cells(template) for name, template in shape.items()})


def _save(table: pa.Table, path: Path) -> None:
    if path.suffix == ".csv":
        write_table(table, path)
        return
    with path.open("w") as file:
        for batch in table.to_batches(20_000):
            lines = (row["_raw"] if path.suffix == ".log" else json.dumps(_nested(row)) for row in batch.to_pylist())
            file.writelines(line + "\n" for line in lines)


def _nested(row: dict[str, Any]) -> dict[str, Any]:
    event: dict[str, Any] = {}
    for name, value in row.items():
        if value is not None:
            parent, _, child = name.partition(".")
            event[parent] = {**event.get(parent, {}), child: value} if child else value
    return event


def _run(path: Path) -> float:
    return shell(path.parent, "features", path, "--domains", "corp.example", "-o", path.with_suffix(".parquet")).seconds

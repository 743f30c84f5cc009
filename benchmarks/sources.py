"""Mapped sources against canonical events: the same million invented events, written both ways.

    python -m benchmarks.sources

Times are the CPU seconds of `ueba features`, start-up, reading and writing included.
"""

from __future__ import annotations

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.files.columns import stack
from ueba.files.reading import read_table
from ueba.files.writing import write_table
from ueba.notes import Notes
from ueba.options import DAY

EVENTS, USERS, DAYS, ROUNDS = 1_000_000, 1_000, 30, 3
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
        "addr.remote": "{src}:50122",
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
SSHD = {"_raw": "{time} {dest} sshd[811]: {verb} password for {user} from {src} port 50122 ssh2"}


def measure(data: Path | None) -> list[tuple[str, str]]:
    events = _invented()
    vendor = np.random.default_rng(1).integers(len(VENDORS), size=EVENTS)
    order = np.argsort(np.argsort(vendor, kind="stable"))
    mixed = stack([_written(events.filter(vendor == number), shape) for number, shape in enumerate(VENDORS)]).take(
        order
    )
    canonical = _written(events, CANONICAL)
    comparisons = {
        f"{len(VENDORS)} vendors mixed in one CSV file": (mixed, "csv", "csv"),
        f"{len(VENDORS)} vendors mixed in JSON Lines": (mixed, "jsonl", "jsonl"),
        "Raw sshd lines, against CSV": (_written(events, SSHD), "csv", "csv"),
    }
    figures = []
    with tempfile.TemporaryDirectory() as name:
        for label, (mapped, *suffixes) in comparisons.items():
            paths = [Path(name, f"{stem}.{suffix}") for stem, suffix in zip(("mapped", "canonical"), suffixes)]
            for table, path in zip((mapped, canonical), paths):
                _save(table, path)
            ours, plain = np.median([[_run(path) for path in paths] for _ in range(ROUNDS)], axis=0)
            rows = [read_table(path.with_suffix(".parquet"), Notes()) for path in paths]
            if not rows[0].equals(rows[1]):
                raise SystemExit(f"{label}: the features differ from those of the canonical events.")
            figures.append(
                (
                    f"{label}: speed relative to canonical events",
                    f"{plain / ours:.2f}x ({ours:.1f} s against {plain:.1f} s)",
                )
            )
    return figures


def _invented() -> pa.Table:
    random = np.random.default_rng(0)
    seconds = np.sort(random.integers(DAYS * DAY, size=EVENTS)) + 1_767_225_600
    users, failed = random.integers(USERS, size=EVENTS), random.random(EVENTS) < 0.1
    near = (users + random.integers(3, size=EVENTS)) % USERS
    return pa.table(
        {
            "time": np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC"),
            "user": pa.array([f"user{number}" for number in range(USERS)]).take(users),
            "src": pa.array([f"10.0.{number // 250}.{number % 250}" for number in range(USERS)]).take(near),
            "dest": pa.array([f"host{number % 200}" for number in range(USERS)]).take(near),
            "verb": pc.if_else(failed, "Failed", "Accepted"),
            "failed": failed,
        }
    )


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
            file.writelines(json.dumps(_nested(row)) + "\n" for row in batch.to_pylist())


def _nested(row: dict[str, Any]) -> dict[str, Any]:
    event: dict[str, Any] = {}
    for name, value in row.items():
        if value is not None:
            parent, _, child = name.partition(".")
            event[parent] = {**event.get(parent, {}), child: value} if child else value
    return event


def _run(path: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = ["features", str(path), "--domains", "corp.example", "-o", str(path.with_suffix(".parquet"))]
    subprocess.run([sys.executable, "-m", "ueba.cli", *command], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for label, figure in measure(None):
        print(f"{label}: {figure}")

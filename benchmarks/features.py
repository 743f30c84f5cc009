"""`uebafeatures` as splunkd runs it: speed against a bare SDK command, and how time and memory grow.

    python -m benchmarks.features [DATA]

Times are the process's CPU seconds, start-up included. Peak memory comes from /proc, so this needs Linux.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ueba.options import DAY

CHUNK_ROWS = 50_000
ROUNDS = 3
SCRIPT = Path(__file__).resolve().parents[1] / "bin" / "uebafeatures.py"
FEATURES = f"import runpy; runpy.run_path({str(SCRIPT)!r}, run_name='__main__')"
ONLY_READING = """
from splunklib.searchcommands import Configuration, EventingCommand, dispatch

@Configuration()
class Count(EventingCommand):
    def transform(self, records):
        return [{"rows": sum(1 for _ in records)}]

dispatch(Count, module_name=None)
"""
# getrusage would report this process's memory, which a child inherits as its starting peak.
REPORT_PEAK = """
import atexit, shutil
atexit.register(lambda: shutil.copyfileobj(open("/proc/self/status"), open("status", "w")))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def measure(data: Path | None) -> list[tuple[str, str]]:
    source, events = ("CERT", _cert(data)) if data else ("simulated events", pa.concat_tables(_invented(3_000_000)))
    chunks = [events.slice(start, CHUNK_ROWS) for start in range(0, len(events), CHUNK_ROWS)]
    rounds = [(_run(FEATURES, chunks), _run(ONLY_READING, chunks)) for _ in range(ROUNDS)]
    ours, floor = (sorted(costs)[ROUNDS // 2] for costs in zip(*rounds))
    speed = f"{floor.seconds / ours.seconds:.1f}x ({ours}, against {floor.seconds:.1f} s)"
    figures = [(f"uebafeatures on {source}, against an SDK command that only reads the rows", speed)]

    growths = {
        "3 and 30 million events, for the same rows": ({"events": 3_000_000}, {"events": 30_000_000}),
        "1,000 and 10,000 users": ({"events": 600_000}, {"events": 6_000_000, "users": 10_000}),
        "30 and 300 days": ({"events": 600_000}, {"events": 6_000_000, "days": 300}),
        "one user with 100,000 and a million domains": tuple(
            {"events": events, "users": 1, "days": 1, "new_domains": True} for events in (100_000, 1_000_000)
        ),
        "3 million events, spread evenly and half from one service account": (
            {"events": 3_000_000},
            {"events": 3_000_000, "service_share": 0.5},
        ),
    }
    for label, shapes in growths.items():
        figures.append((f"uebafeatures, {label}", "; ".join(str(_run(FEATURES, _invented(**s))) for s in shapes)))
    return figures


def _cert(data: Path) -> pa.Table:
    events = pyarrow.csv.read_csv(data / "cert" / "events.csv.gz")
    return events.take(np.arange(len(events))[::-1].copy())


def _invented(
    events: int, users: int = 1000, days: int = 30, service_share: float = 0, new_domains: bool = False
) -> Iterator[pa.Table]:
    """Chunks, newest first. Each user keeps to three hosts and ten domains, unless every domain is new."""
    random = np.random.default_rng(0)

    def named(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    for start in range(0, events, CHUNK_ROWS):
        place = np.arange(start, min(start + CHUNK_ROWS, events))
        user = random.integers(users, size=len(place)) * (random.random(len(place)) >= service_share)
        activity = np.zeros(len(place), int) if new_domains else random.integers(3, size=len(place))
        domain = named("site", place if new_domains else user + random.integers(10, size=len(place)))
        yield pa.table(
            {
                "_time": 20_000 * DAY - 1 - place * days * DAY // events,
                "user": named("user", user),
                "activity": pa.array(["web", "logon", "file"]).take(activity),
                "dest": named("host", user + random.integers(3, size=len(place))),
                "url_domain": pc.if_else(activity == 0, domain, None),
                "bytes": random.integers(100_000, size=len(place)),
            }
        )


def _run(program: str, chunks: Iterable[pa.Table]) -> Cost:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "replies").open("w+b") as replies:
        process = subprocess.Popen(
            [sys.executable, "-c", REPORT_PEAK + program],
            stdin=subprocess.PIPE,
            stdout=replies,
            cwd=folder,
            env={**os.environ, "UEBA_HOME": folder},
        )
        with process.stdin as requests:
            requests.writelines(_requests(chunks, folder))
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            replies.seek(0)
            raise RuntimeError(f"The command failed: {replies.read()[-500:]!r}")
        peak = Path(folder, "status").read_text().partition("VmHWM:")[2].split()[0]
    return Cost(usage.ru_utime + usage.ru_stime, int(peak) / 1024)


def _requests(chunks: Iterable[pa.Table], folder: str) -> Iterator[bytes]:
    def frame(metadata: dict, body: bytes = b"") -> bytes:
        head = json.dumps(metadata).encode()
        return b"chunked 1.0,%d,%d\n%b%b" % (len(head), len(body), head, body)

    search = dict.fromkeys(["app", "owner", "username", "sid", "session_key", "search", "splunkd_uri"], "")
    search |= {"args": [], "raw_args": [], "dispatch_dir": folder, "earliest_time": "0", "latest_time": "0"}
    yield frame({"action": "getinfo", "preview": False, "searchinfo": {**search, "splunk_version": "10.0.0"}})
    for chunk in chunks:
        # splunkd gives every field an empty twin for multivalues, and quotes only where it must.
        names = [*chunk.column_names, *(f"__mv_{name}" for name in chunk.column_names)]
        twinned = pa.table([*chunk.columns, *[pa.nulls(len(chunk))] * chunk.num_columns], names)
        body = pa.BufferOutputStream()
        body.write(",".join(names).encode() + b"\n")
        pyarrow.csv.write_csv(twinned, body, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
        yield frame({"action": "execute", "finished": False}, body.getvalue().to_pybytes())
    yield frame({"action": "execute", "finished": True})


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(*line, sep=": ")

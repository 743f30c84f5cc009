"""`uebafeatures` as splunkd runs it: speed against a bare SDK command, and how time and memory grow.

Times are the process's CPU seconds, start-up included.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.processes import CHUNK_ROWS, Cost, search_bodies, with_twins
from ueba.options import DAY

ROUNDS = 5
ONLY_READING = """
from splunklib.searchcommands import Configuration, EventingCommand, dispatch

@Configuration()
class Count(EventingCommand):
    def transform(self, records):
        return [{"rows": sum(1 for _ in records)}]

dispatch(Count, module_name=None)
"""


def measure(data: Path | None) -> list[tuple[str, str]]:
    source, events = ("CERT", _cert(data)) if data else ("simulated events", pa.concat_tables(invented(3_000_000)))
    chunks = [events.slice(start, CHUNK_ROWS) for start in range(0, len(events), CHUNK_ROWS)]
    rounds = [(_features(chunks), _only_reading(chunks)) for _ in range(ROUNDS)]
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
        figures.append((f"uebafeatures, {label}", "; ".join(str(_features(invented(**each))) for each in shapes)))
    return figures


def _cert(data: Path) -> pa.Table:
    events = pyarrow.csv.read_csv(data / "cert" / "events.csv.gz")
    return events.take(np.arange(len(events))[::-1].copy())


def invented(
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


def _features(chunks: Iterable[pa.Table]) -> Cost:
    with tempfile.TemporaryDirectory() as home:
        return search_bodies(home, "uebafeatures", map(_body, chunks))


def _only_reading(chunks: Iterable[pa.Table]) -> Cost:
    with tempfile.TemporaryDirectory() as root:
        Path(root, "bin").mkdir()
        Path(root, "bin", "count.py").write_text(ONLY_READING)
        return search_bodies(root, "count", map(_body, chunks), Path(root))


def _body(chunk: pa.Table) -> bytes:
    """splunkd quotes only where it must, and nothing in these events needs it."""
    twinned, body = with_twins(chunk), pa.BufferOutputStream()
    body.write(",".join(twinned.column_names).encode() + b"\n")
    pyarrow.csv.write_csv(twinned, body, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
    return body.getvalue().to_pybytes()

"""Training and scoring at 50,000 users, how their costs grow, and what two extreme accounts do to them.

    python -m benchmarks.scale [company] [growth] [extremes]

Each cost is one process's CPU seconds, start-up included, and its peak memory. The KV store is the tests' double.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.features import Cost, invented
from benchmarks.processes import search, shell
from benchmarks.simulated import LEVELS, Figures
from tests.store.kv_double import KVServer
from ueba.arrays.columns import numbers, texts, with_columns
from ueba.evaluation.days import between, dates_of
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.files.writing import write_table
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.locations import open_store

USERS, DAYS = 50_000, 91  # The last day, which is scored, is a Monday.
START = "2026-01-06"


class Costs(NamedTuple):
    train: Cost
    score: Cost
    model_bytes: int

    def __str__(self) -> str:
        return f"train {self.train}; score {self.score}; model {self.model_bytes / 2**20:,.1f} MB"

    def against(self, other: Costs) -> str:
        steps = {"train": (self.train, other.train), "score": (self.score, other.score)}
        return "; ".join(
            f"{step} {ours.seconds / base.seconds:.1f}x the time and {ours.megabytes / base.megabytes:.1f}x the memory"
            f" ({ours})"
            for step, (ours, base) in steps.items()
        )


class CountingServer(KVServer):
    """Counts the bytes that it serves."""

    served = 0

    def answer(self, *request: Any) -> tuple[int, bytes, dict]:
        status, body, headers = super().answer(*request)
        self.served += len(body)
        return status, body, headers


def company() -> Figures:
    rows = feature_rows(Company(USERS, DAYS, start=START, attacks=False))
    dates = dates_of(rows)
    last_day = np.quantile(dates, 0.995, method="lower")  # In the east, a few rows are of the day after.
    history, day = rows.filter(dates < last_day), rows.filter(dates == last_day)
    del rows
    size = f"{USERS:,} users, {len(history):,} rows over {DAYS - 1} days and then {len(day):,} of one day"
    whole = _costs(history, day)
    yield f"{size}, by the CLI with a folder", str(whole)
    yield "Ten times the users, from a tenth of those", whole.against(_costs(*map(_tenth_of_users, (history, day))))

    with CountingServer() as server:
        train = search(server.address, "uebatrain model=m", history)
        score = search(server.address, "uebascore model=m checkpoint=c", day)
        yield f"{size}, by search commands with the KV store", f"train {train}; score {score}"
        server.served = 0
        one = search(server.address, "uebascore model=m", day[:1])
        stored = sum(len(document["value"]) for document in server.kv.collections["ueba_models"].values())
        read = f"reads {server.served / 2**20:,.1f} of the model's {stored / 2**20:,.0f} MB in the KV store ({one})"
        yield "A search about one of those users", read


def growth() -> Figures:
    """Sizes are such that the larger run's cost is mostly its rows', and not start-up's."""
    shapes = {
        "days, from 30, for 1,000 users": ("window", {"events": 300_000}, {"events": 3_000_000, "days": 300}),
        "events in window rows, from 300,000": ("window", {"events": 300_000}, {"events": 3_000_000}),
        "event rows, from 100,000": ("event", {"events": 300_000}, {"events": 3_000_000}),
    }
    for label, (level, small, large) in shapes.items():
        yield f"Ten times the {label}", _trial(level, invented(**large)).against(_trial(level, invented(**small)))
    for level in LEVELS:
        few, many = (_trial(level, _among_hosts(invented(1_000_000), hosts)) for hosts in (30_000, 300_000))
        yield f"Ten times the distinct hosts, from 30,000, {level} rows", many.against(few)


def extremes() -> Figures:
    for level in LEVELS:
        even, lopsided = (_trial(level, invented(1_000_000, service_share=share)) for share in (0, 0.5))
        label = f"One service account with half of a million events, against an even spread, {level} rows"
        yield label, lopsided.against(even)
    for domains in (10_000, 100_000, 1_000_000):
        wanderer = invented(domains, users=1, days=90, new_domains=True)
        costs = _trial("window", [*invented(30_000, users=20, days=90), *wanderer])
        yield f"One of 20 users meets {domains:,} domains in 90 days", str(costs)


def _trial(level: str, events: Iterable[pa.Table]) -> Costs:
    """Trains on the first two thirds of the time, and scores the rest."""
    builder = FeatureBuilder(Site(), Notes(), level)
    for batch in events:
        builder.add(batch)
    rows = builder.finish()
    until = np.quantile(numbers(rows, "_time"), 2 / 3) // DAY * DAY
    return _costs(between(rows, end=until), between(rows, until))


def _costs(history: pa.Table, later: pa.Table) -> Costs:
    with tempfile.TemporaryDirectory() as folder:
        home, rows = Path(folder, "store"), Path(folder, "rows.parquet")
        write_table(history, rows)
        train = shell(home, "train", rows, "--model", "m")
        write_table(later, rows)
        score = shell(home, "score", rows, "--model", "m", "--checkpoint", "c", "-o", rows)
        model = open_store(home).open("m")
        return Costs(train, score, sum(len(model.read(name)) for name in model.names))


def _tenth_of_users(rows: pa.Table) -> pa.Table:
    """Accounts end in a serial number."""
    return rows.filter(pc.ends_with(texts(rows, "user"), "0"))


def _among_hosts(events: Iterable[pa.Table], hosts: int) -> Iterator[pa.Table]:
    random, names = np.random.default_rng(0), pa.array([f"host{number}" for number in range(hosts)])
    return (with_columns(batch, {"dest": names.take(random.integers(hosts, size=len(batch)))}) for batch in events)


SUBJECTS = {subject.__name__: subject for subject in (company, growth, extremes)}


def measure(_data: Path | None) -> list[tuple[str, str]]:
    return [figure for subject in SUBJECTS.values() for figure in subject()]


if __name__ == "__main__":
    for name in sys.argv[1:] or SUBJECTS:
        for label, figure in SUBJECTS[name]():
            print(f"{label}: {figure}", flush=True)

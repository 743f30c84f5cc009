"""Training and scoring on Spark, with two executors on this machine, at a tenth of the entities and at all of them.

    python -m benchmarks.spark [ENTITIES...]

The entities are copies of a simulated company, each with its own accounts, workstations and addresses. Their rows are
written beforehand. 29 days train, and the 30th is scored with a checkpoint. Time is the CPU seconds of all processes.
An executor's memory is the peak of its JVM and Python workers together, as is the driver's.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks.cluster import children, driver_jvm, executors, local_cluster, status
from ueba.arrays.columns import with_columns
from ueba.evaluation.days import dates_of
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows

SIZES = (50_000, 500_000)
COMPANY, DAYS, START = 5_000, 30, "2026-01-06"  # The last day is a Wednesday.
_OWN = {"ws-": "ws{}-", "10.0.": "10.{}.", "198.18.": "198.18{}.", "198.19.": "198.19{}."}


def measure(_data: Path | None, sizes: Sequence[int] = SIZES) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        _simulate(Path(folder))
        costs = []
        for size in sizes:  # A process for each, so that none inherits another's memory.
            program = f"from benchmarks.spark import costs; costs({folder!r}, {size})"
            costs.append(json.loads(subprocess.check_output([sys.executable, "-c", program]).splitlines()[-1]))
            yield f"{size:,} entities", ", ".join(f"{name} {value:,.0f}" for name, value in costs[-1].items())
    if len(sizes) > 1:
        growth = ", ".join(f"{name} {value / costs[-2][name]:.1f}x" for name, value in costs[-1].items())
        yield f"From {sizes[-2]:,} to {sizes[-1]:,}", growth


def costs(folder: str, size: int) -> None:
    import ueba.spark

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        os.environ["UEBA_HOME"] = f"{scratch}/store"
        spark = local_cluster(Path(scratch))
        spark.sparkContext.parallelize(range(size // COMPANY), 2).foreach(lambda copy: _copy(folder, scratch, copy))
        history, day = (spark.read.parquet(f"{scratch}/{name}") for name in ("history", "day"))
        peaks, done = {"executor MB": 0.0, "driver MB": 0.0}, threading.Event()

        def watch() -> None:
            while not done.wait(0.5):
                trees = [sum(map(_megabytes, _tree(pid))) for pid in executors(spark)]
                driver = _megabytes(os.getpid()) + _megabytes(driver_jvm(spark))
                peaks.update({name: max(peaks[name], *now) for name, now in zip(peaks, ([0, *trees], [driver]))})

        threading.Thread(target=watch, daemon=True).start()
        began = _seconds()
        ueba.spark.train(history, model="m")
        trained = _seconds()
        scored = ueba.spark.score(day, model="m", checkpoint="c", out=f"{scratch}/scored")
        seconds = {"training s": trained - began, "scoring s": _seconds() - trained}
        done.set()
        rows = {"rows trained": history.count(), "rows scored": scored.where("ueba_score is not null").count()}
        spark.stop()
    print(json.dumps({**rows, **seconds, **peaks}))


def _simulate(folder: Path) -> None:
    company = Company(COMPANY, DAYS, start=START, attacks=False)
    rows, last = feature_rows(company), company.start + (DAYS - 1) * DAY
    parquet.write_table(rows.filter(dates_of(rows) < last), folder / "history")
    parquet.write_table(rows.filter(dates_of(rows) == last), folder / "day")


def _copy(folder: str, scratch: str, copy: int) -> None:
    for name in ("history", "day"):
        rows = parquet.read_table(f"{folder}/{name}")
        own = {"user": pc.binary_join_element_wise(rows["user"].cast(pa.string()), str(copy), ".")}
        for column in (each for each in rows.column_names if each.endswith(("_src", "_dest", "WorkstationName"))):
            own[column] = rows[column]
            for old, new in _OWN.items():
                own[column] = pc.replace_substring(own[column], old, new.format(copy))
        Path(scratch, name).mkdir(exist_ok=True)
        parquet.write_table(with_columns(rows, own), f"{scratch}/{name}/{copy}.parquet")


def _tree(pid: int) -> list[int]:
    return [pid, *(each for child in children(pid) for each in _tree(child))]


def _megabytes(pid: int) -> float:
    return int([*status(pid, "statm").split(), 0, 0][1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def _seconds() -> float:
    """Of this process and all below it, with those that have ended."""
    ticks = (status(pid, "stat").rpartition(")")[2].split()[11:15] for pid in _tree(os.getpid()))
    return sum(int(each) for own in ticks for each in own) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    for label, figure in measure(None, list(map(int, sys.argv[1:])) or SIZES):
        print(f"{label}: {figure}", flush=True)

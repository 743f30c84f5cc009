"""A small search from a cold start: `uebascore` on 100 rows, against importing the libraries that it cannot do without.

    python -m benchmarks.cold

Times are the process's CPU seconds, with Python's compiled files in place, as after an app's first search.
"""

from __future__ import annotations

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow.compute as pc

from benchmarks.processes import search
from ueba.engine import Engine
from ueba.notes import Notes
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.locations import open_store

USERS, ROWS, ROUNDS = 10_000, 100, 15
IMPORTS = "import numpy, pyarrow, onnxruntime"
THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


def measure(_data: Path | None) -> list[tuple[str, str]]:
    company = Company(people=USERS, days=30, train_days=28, attacks=False)
    rows = feature_rows(company, Notes(), "window")
    day = rows.filter(pc.equal(rows["_time"], int(company.train_until)))
    # Users from all over the company, so that the search touches as much of the model as 100 rows can.
    sample = day[:: len(day) // ROWS][:ROWS]
    with tempfile.TemporaryDirectory() as home:
        Engine(open_store(home), Notes()).train(rows.filter(pc.less(rows["_time"], company.train_until)), "m")
        env = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "PYTHONDONTWRITEBYTECODE": ""}

        def imports(**changes: str) -> None:
            subprocess.run([sys.executable, "-c", IMPORTS], env={**env, **changes}, check=True)

        # Left alone, numpy starts a BLAS thread for each core, which the product does not.
        floors = {"as they come": dict.fromkeys(THREADS, ""), "with one BLAS thread": dict.fromkeys(THREADS, "1")}
        runs = [
            partial(search, home, "uebascore model=m", sample),
            *(partial(imports, **changes) for changes in floors.values()),
        ]
        rounds = [list(map(_child_seconds, runs)) for _ in range(1 + ROUNDS)]
    ours, *theirs = map(statistics.median, zip(*rounds[1:]))
    label = f"A cold search of {ROWS} rows with a {USERS:,}-user model, against importing its libraries"
    return [
        (f"{label} {way}", f"{ours / floor:.1f}x the time ({ours:.2f} s, against {floor:.2f} s)")
        for way, floor in zip(floors, theirs)
    ]


def _child_seconds(run: Callable[[], object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for line in measure(None):
        print(*line, sep=": ")

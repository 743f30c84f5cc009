"""`ueba graylog run` against the Graylog double: events per CPU second, and memory over a long run.

    python -m benchmarks.graylog

Times are the service's own CPU seconds, with start-up, fetching, explaining, sending and saving. The baseline is
only the scoring, with its features ready and its forests fitted. Memory comes from /proc, so this needs Linux.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from tests.graylog.company import between, events_of, feature_rows, flags, start
from tests.graylog.double import TOKEN, GraylogDouble
from tests.graylog.inputs import GelfInput
from tests.store.servers import free_port
from ueba.engine import Engine
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.store.locations import default_store

PEOPLE, BACKLOG_DAYS, LIVE_DAYS, POLLS_A_DAY = 1000, 14, 40, 4


def measure(data: Path | None) -> list[tuple[str, str]]:
    company = Company(people=PEOPLE, days=35 + BACKLOG_DAYS + LIVE_DAYS, train_days=35)
    events, baseline, figures = events_of(company), _forest_rate(), []
    caught_up = company.train_until + BACKLOG_DAYS * DAY
    for level in ("event", "window"):
        # Each event that is counted is scored: the event model is given only those of its level.
        read = events if level == "window" else events.filter(np.isin(events["activity"], ("logon", "access")))
        with (
            tempfile.TemporaryDirectory() as home,
            patch.dict(os.environ, UEBA_HOME=home, GRAYLOG_TOKEN=TOKEN),
            GraylogDouble() as graylog,
            GelfInput(forward=graylog.receive) as gelf_input,
        ):
            Engine(default_store(), Notes()).train(feature_rows(between(read, 0, company.train_until), level), "m")
            graylog.add(backlog := between(read, company.train_until, caught_up))
            with start(*flags(graylog, gelf_input), "--once", stderr=subprocess.PIPE) as process:
                log = process.stderr.read()
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(log.decode())
            rate = len(backlog) / (usage.ru_utime + usage.ru_stime)
            speed = f"{rate / baseline:,.0f}x ({rate:,.0f} against {baseline:,.0f} events a CPU second)"
            figures.append(
                (f"Graylog service, {level} level, {len(backlog):,} events, against a forest per event", speed)
            )
            figures += _long_run(graylog, gelf_input, read, caught_up, level, baseline)
    return figures


def _long_run(
    graylog: GraylogDouble, gelf_input: GelfInput, events: pa.Table, begin: float, level: str, baseline: float
) -> list[tuple[str, str]]:
    """One process, which is given a few hours' events each time that it has scored the last."""
    settings = ("--poll", "0.2s", "--listen", f"127.0.0.1:{free_port()}")
    peaks, given, scored = [], 0, 0
    with start(*flags(graylog, gelf_input), *settings, stderr=subprocess.PIPE) as service:
        try:
            for step in range(LIVE_DAYS * POLLS_A_DAY):
                graylog.add(some := between(events, *(begin + n * DAY / POLLS_A_DAY for n in (step, step + 1))))
                given += len(some)
                while scored < given:
                    scored += json.loads(service.stderr.readline()).get("messages", 0)
                peaks.append(int(re.search(r"VmHWM:\s*(\d+)", _proc(service.pid, "status"))[1]) / 1024)
            seconds = sum(map(int, _proc(service.pid, "stat").split()[13:15])) / os.sysconf("SC_CLK_TCK")
        finally:
            service.terminate()
    quarters = ", ".join(f"{part[-1]:.0f}" for part in np.array_split(peaks, 4))
    run = f"Graylog service, {level} level, {given:,} events in {len(peaks)} polls"
    return [
        (f"{run}, against a forest per event", f"{given / seconds / baseline:,.0f}x"),
        (f"{run}, peak memory by the end of each quarter", f"{quarters} MB"),
    ]


def _proc(pid: int, name: str) -> str:
    return Path(f"/proc/{pid}/{name}").read_text()


def _forest_rate(users: int = 5, calls: int = 300) -> float:
    """Events a CPU second for the published design: 15 features, and a forest of 200 trees for each user."""
    from sklearn.ensemble import IsolationForest

    rng = np.random.default_rng(0)
    forests = [IsolationForest(n_estimators=200, random_state=42).fit(rng.normal(size=(300, 15))) for _ in range(users)]
    began = time.process_time()
    for number, event in enumerate(rng.normal(size=(calls, 1, 15))):
        forests[number % users].decision_function(event)
    return calls / (time.process_time() - began)


if __name__ == "__main__":
    for label, figure in measure(None):
        print(f"{label}: {figure}")

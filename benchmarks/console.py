"""How long the console's pages take to open for a large company, over HTTP from its own server.

python -m benchmarks.console [--users N]

The rows are a small simulated company's, copied under new names. There is one case for each 1,000 user-days, and nine
in ten have been taken, handed over and judged. A file holds 30 days of rows, and a service 90 days of findings.
"""

from __future__ import annotations

import re
import socket
import tempfile
import time
from argparse import ArgumentParser
from functools import partial
from http.cookiejar import CookieJar
from pathlib import Path
from types import SimpleNamespace
from typing import Callable
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import ueba  # noqa: F401  (limits BLAS threads before numpy loads)

# isort: split
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.simulated import Figures, Trial
from ueba.alerts.casework import Casework
from ueba.alerts.verdicts import COLLECTION, Feedback
from ueba.arrays.columns import numbers, with_columns
from ueba.console.app import create_app, serving
from ueba.console.desk import Desk
from ueba.console.options import CONSOLE
from ueba.console.signin import one_account
from ueba.console.sources import KEEP_DAYS, Files, Kept, Source
from ueba.events.site import Site
from ueba.notes import Notes
from ueba.options import DAY, parse_options
from ueba.simulate.company import Company
from ueba.store.base import Store
from ueba.store.locations import open_store
from ueba.store.memory import MemoryBackend

USERS, FILE_DAYS, OPENED = 50_000, 30, 7


def opening(users: int = USERS) -> Figures:
    trial = Trial(Company(60, 60))
    scored = trial.score(trial.later)
    ordinary, alerts = (
        scored.filter(chosen) for chosen in (numbers(scored, "ueba_score") < 0.7, numbers(scored, "ueba_alert") == 1)
    )
    with tempfile.TemporaryDirectory() as folder:
        path, store = f"{folder}/scored.parquet", open_store(f"{folder}/files")
        with parquet.ParquetWriter(path, _day(ordinary, alerts, users, 0).schema) as writer:
            for day in range(FILE_DAYS):
                writer.write_table(rows := _day(ordinary, alerts, users, day))
                _work(store, rows.filter(numbers(rows, "ueba_alert") == 1))
        yield from _timed(f"{users:,} users, a file of {FILE_DAYS} days", store, Files([path], Notes()))
        kept = Kept(store := open_store(f"{folder}/service"))
        for day in range(KEEP_DAYS):
            _work(store, rows := _day(ordinary[:0], alerts, users, day))
            for row in rows.to_pylist():
                kept.keep(row)
        yield from _timed(f"{users:,} users, a service's {KEEP_DAYS} days", store, kept)


def _day(ordinary: pa.Table, alerts: pa.Table, users: int, day: int) -> pa.Table:
    rng, cases = np.random.default_rng(day), max(users // 1000, 1)
    parts = [alerts.take(rng.integers(len(alerts), size=cases))]
    parts += [ordinary.take(rng.integers(len(ordinary), size=users - cases))] if len(ordinary) else []
    rows = pa.concat_tables(parts)
    ids = [f"{day * users + place:016x}" for place in range(len(rows))]
    added = {
        "user": pa.array([f"person{number}" for number in rng.permutation(users)[: len(rows)]]),
        "_time": np.full(len(rows), (time.time() // DAY - day) * DAY),
        "ueba_id": pa.array([f"u{each}" for each in ids]),
        "ueba_case": pa.array([f"c{each}" if place < cases else None for place, each in enumerate(ids)]),
    }
    return with_columns(rows, added)


def _work(store: Store, alerts: pa.Table) -> None:
    """In memory first, since each change reads all the earlier ones."""
    for row in alerts.to_pylist()[: len(alerts) * 9 // 10]:
        draft = Store(MemoryBackend())
        Casework(draft).update(row["ueba_case"], "ana", "in_progress", "ana")
        Casework(draft).update(row["ueba_case"], "ana", owner="bo", notes="Asked the user, who has not answered yet.")
        Feedback(draft).give(row, "benign", "bo", "They confirmed it.")
        store.backend.put(draft.backend.values(f"{COLLECTION}/"))


def _timed(label: str, store: Store, source: Source) -> Figures:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings, site = SimpleNamespace(**parse_options(CONSOLE, {"listen": address})), Site()
    desk, opener = Desk(store, source, lambda: site), build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def fetch(path: str, **form: str) -> str:
        return opener.open(f"http://{address}{path}", urlencode(form).encode() or None).read().decode()

    yield f"{label}: reading the rows, at the start and after a change", _seconds(desk.loaded, times=1)
    case = desk.loaded().queue.cases[0]
    with serving(create_app(desk, one_account("ana", "secret", ""), settings), settings):
        token = re.findall(r'name="csrf_token" value="(.*?)"', fetch("/"))[0]
        sign_in = partial(fetch, "/", user="ana", password="secret", csrf_token=token)
        yield f"{label}: signing in, and the first queue", _seconds(sign_in, times=1)
        assert "/cases/" in fetch("/")
        pages = {"queue": "/", "queue, searched": "/?view=all&search=failed", "case": f"/cases/{case.id}"}
        for name, path in {**pages, "user": f"/user?name={case.users[0]}", "summary": "/summary"}.items():
            yield f"{label}: the {name}", _seconds(partial(fetch, path))


def _seconds(act: Callable[[], object], times: int = OPENED) -> str:
    """The server's threads are in this process, so its CPU time counts theirs."""
    taken = []
    for _ in range(times):
        began = time.perf_counter(), time.process_time()
        act()
        taken.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    return "{:.2f} s ({:.2f} s of CPU)".format(*np.median(taken, axis=0))


def measure(data: Path | None = None) -> list[tuple[str, str]]:
    return list(opening())


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=USERS)
    for label, figure in opening(parser.parse_args().users):
        print(f"{label}: {figure}", flush=True)

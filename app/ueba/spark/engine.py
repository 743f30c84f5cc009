"""The engine and the replay, with `Tables` in place of an Arrow table."""

from __future__ import annotations

import atexit
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Callable

import pyarrow as pa

from ueba.api.replay import Replay, period_of, training_end
from ueba.arrays.frames import concat
from ueba.baselines.population import Population
from ueba.engine import Engine
from ueba.errors import StoreError
from ueba.evaluation.days import times_of
from ueba.explain.rows import explain_rows
from ueba.model.run import Run
from ueba.notes import Notes
from ueba.privacy.admission import admitted
from ueba.spark import scoring
from ueba.spark.messages import DRIVER, Message
from ueba.spark.parts import SparkParts
from ueba.spark.tables import Tables
from ueba.store.base import Bundle, Staged, Store
from ueba.store.folder import FolderBackend
from ueba.store.locations import default_store, open_store
from ueba.store.series import Series


def shared_store() -> Store:
    store = default_store()
    if not isinstance(store.backend, FolderBackend) and not str(store).startswith("s3://"):
        raise StoreError("Spark's executors cannot use a store in Splunk; set UEBA_HOME to a shared folder or to S3.")
    return store


class SparkEngine(Engine):
    def train(self, *arguments: Any, **settings: Any) -> Bundle:
        with ExitStack() as self._releases:
            return super().train(*arguments, **settings)

    def explain(self, rows: Tables, model: str, top: int = 3, *, alerts_only: bool = False) -> Tables:
        """Takes the rows that `score` gave."""

        def explained(scored: pa.Table, notes: Notes) -> pa.Table:
            return explain_rows(scored, top, alerts_only, lambda unscored: unscored, notes)

        return replace(rows.map(explained), schema=explained(rows.schema.empty_table(), Notes()).schema)

    def _parts(self, rows: Any, model: str) -> SparkParts:
        store = self.store
        parts = SparkParts(
            rows.map(lambda table, notes: admitted(store, table, notes)), store.series(model), self.notes
        )
        self._releases.callback(parts.release)
        return parts

    def _score(
        self, run: Run, rows: Tables, base: Bundle | None, budget: float, others: Population | None
    ) -> tuple[Tables, Callable[[Series], Staged]]:
        store, model = self.store, run.model
        return scoring.score(run, rows.map(lambda table, notes: admitted(store, table, notes, model)), base, budget)


class SparkReplay(Replay):
    def _engine(self, store: Store, notes: Notes) -> Engine:
        return SparkEngine(store, notes)

    def _scratch_store(self) -> Store:
        """Executors must reach it for as long as Spark may make the result again, so it goes when the program ends."""
        store = open_store(f"{shared_store()}/scratch/{os.urandom(8).hex()}")
        atexit.register(_empty, store)
        return store

    def _split(self, rows: Tables, until: float | None, notes: Notes) -> tuple[Tables, Tables]:
        def periods(tables: Iterator[pa.Table], _notes: Notes) -> Iterator[Message]:
            return (Message(DRIVER, 0, period_of(table)) for table in tables)

        end = training_end(concat([period_of(pa.table({})), *rows.send(periods).told(Notes())]), until, notes)
        earlier = rows.map(lambda table, _: table.filter(times_of(table) < end))
        return earlier, rows.map(lambda table, _: table.filter(~(times_of(table) < end)))


def seeing_the_store(rows: Tables, model: str | None = None) -> Tables:
    """Stops an executor that sees another folder than the driver does, since it would not know who is excluded."""
    store = shared_store()
    needed = ["settings/", f"models/{model}/manifests/"] if model else ["settings/"]
    prefixes = list(filter(store.backend.keys, needed))

    def checked(table: pa.Table, _notes: Notes) -> pa.Table:
        if not all(map(store.backend.keys, prefixes)):
            raise StoreError(f"An executor cannot see what is in {store}; set UEBA_HOME to a shared folder or to S3.")
        return table

    return rows.map(checked)


def _empty(store: Store) -> None:
    """One key at a time, since no pool of threads can start as a program ends."""
    for area in ("models/", "feedback/", "rules/", "settings/"):
        for key in store.backend.keys(area):
            store.backend.delete([key])

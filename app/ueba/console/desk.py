"""What the console works with: a store, scored rows, and the platform that holds the events."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Callable, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.alerts.casework import Casework
from ueba.arrays.columns import numbers, texts
from ueba.console.history import of_users
from ueba.console.masking import Masking
from ueba.console.queue import Alert, Queue
from ueba.console.sources import Source
from ueba.engine import Engine
from ueba.errors import UebaError
from ueba.evaluation.days import times_of
from ueba.events.site import Site
from ueba.explain.rows import explain_rows
from ueba.notes import Notes
from ueba.options import HOUR
from ueba.scoring.calibration import MEDIUM
from ueba.store.base import Store


@dataclass
class Platform:
    """`events` gives at least those of some users, by their real names, between two times.

    `link` gives the address of an alert's events on the platform itself.
    """

    model: str
    events: Callable[[Sequence[str], float, float], Iterable[pa.Table]]
    link: Callable[[Alert], str] | None = None


class Loaded(NamedTuple):
    """All the `rows`, the time of the `last`, the `queue` of those that passed, and how many masking has `hidden`."""

    version: object
    rows: pa.Table
    last: float
    queue: Queue
    masking: Masking
    hidden: int

    def has(self, user: str) -> bool:
        return pc.any(pc.equal(texts(self.rows, "user"), user)).as_py() or False


class Desk:
    """Safe to share among threads. Without a `platform` there are no timelines."""

    def __init__(
        self, store: Store, source: Source, site: Callable[[], Site], platform: Platform | None = None
    ) -> None:
        self.store, self.source, self.site, self.platform = store, source, site, platform
        self._loaded: Loaded | None = None
        self._engine, self._lock, self._used = Engine(store, Notes()), threading.Lock(), 0.0

    def loaded(self) -> Loaded:
        self._used = time.time()
        return self._current()

    def refresh(self) -> None:
        """Reads changed rows ahead of the next request, while anybody is using the console."""
        if time.time() - self._used < HOUR:
            with suppress(UebaError):  # That request will say so.
                self._current()

    def engine(self, notes: Notes) -> Engine:
        """Requests share the loaded models, and each has its own notes."""
        engine = copy(self._engine)
        engine.notes = notes
        return engine

    def now(self, loaded: Loaded) -> float:
        """Files may be of last year, and a service is up to date even when it has found nothing for weeks."""
        return min(loaded.last, time.time()) if self.source.is_whole else time.time()

    def history(self, loaded: Loaded, user: str) -> tuple[pa.Table, pa.Table | None]:
        """A user's scored rows, and the same as feature rows if their ordinary days are among them."""
        rows = of_users(loaded.rows, [user])
        return rows, rows if self.source.is_whole else None

    def queue(self, loaded: Loaded) -> Queue:
        return loaded.queue.given(loaded.masking.states(Casework(self.store).states()))

    def _current(self) -> Loaded:
        with self._lock:
            version = self.source.version(), Masking.is_on(self.store, self.site())
            if not self._loaded or self._loaded.version != version:
                self._loaded = self._load(version)
            return self._loaded

    def _load(self, version: object) -> Loaded:
        given = self.source.read()
        masking = Masking(self.store, self.site(), given)
        rows = masking.rows(given)
        passing = rows.filter((numbers(rows, "ueba_score") >= MEDIUM) | (numbers(rows, "ueba_alert") == 1))
        queue = Queue(_with_reasons(passing.combine_chunks()))
        return Loaded(
            version, rows, float(np.nanmax(times_of(rows), initial=0)), queue, masking, len(given) - len(rows)
        )


def _with_reasons(rows: pa.Table) -> pa.Table:
    """A service's findings have their reasons, and a search in its platform's language that must be kept."""
    explained = explain_rows(rows, 3, False, lambda unscored: unscored, Notes())
    if "ueba_search" not in rows.column_names:
        return explained
    return explained.drop_columns("ueba_search").append_column("ueba_search", rows["ueba_search"])

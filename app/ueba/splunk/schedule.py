"""What lets the scheduled searches lose nothing: each starts where the last one to finish ended.

    `ueba_events` [| uebadue job=J | return $search] | ... | uebapack | collect ... | uebadone job=J

Ranges are worked out here, in UTC, because `@d` in SPL follows the searcher's time zone and would cut windows in two.
"""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from ueba.options import COUNT, DAY, HOUR, Option, one_of
from ueba.splunk.command import Command, Generating, table_of
from ueba.splunk.search import MANAGE, Search

if TYPE_CHECKING:
    import pyarrow as pa

WINDOW_MODEL, EVENT_MODEL = "windows", "events"
# A day is scored every hour until this long after its end. The macro ueba_worth_keeping has the same figure.
OPEN_SECONDS = 4 * HOUR
# It is then scored again on this many nights, for late events, before its features settle.
LATE_SECONDS = 2 * DAY
# An event may take this long to become searchable after it is indexed.
INDEXING_SECONDS = 60
REMEMBERED_DAYS = 28
NO_TIME = {"earliest": 1, "latest": 2}


def open_from(now: float) -> int:
    """The start of the oldest day that is still open."""
    return int((now - OPEN_SECONDS) // DAY * DAY)


def settled_until(now: float) -> int:
    return open_from(now) - LATE_SECONDS


def last_run(search: Search, job: str) -> dict[str, Any]:
    return search.store.records("runs").get(job) or {}


class Due(Generating):
    """Gives a scheduled search its time range, from where its last finished run ended.

    The shipped searches call it in a subsearch. It writes nothing.
    """

    OPTIONS = (
        Option("job", one_of("backfill", "features", "windows", "events"), "Whose range to give.", required=True),
        Option("days", COUNT, "How far back a backfill goes.", "90"),
    )
    EXAMPLE = "`ueba_events` [| uebadue job=windows | return $search] | uebafeatures"

    def generate(self) -> pa.Table:
        job = self.options["job"]
        ranges = {
            "backfill": self._backfill,
            "features": self._features,
            "windows": self._windows,
            "events": self._events,
        }
        last = None if job == "backfill" else last_run(self.search, job).get("until")
        # A run that is repeated after later ones must not put half a day in the place of the whole.
        bounds = ranges[job](max(self.search.now, last or 0), last)
        if bounds["earliest"] >= bounds["latest"]:
            bounds = NO_TIME
        return table_of([{"search": " ".join(f"{name}={int(seconds)}" for name, seconds in bounds.items())}])

    def _backfill(self, now: float, _last: None) -> dict[str, float]:
        return {"earliest": settled_until(now) - self.options["days"] * DAY, "latest": settled_until(now)}

    def _features(self, now: float, last: float | None) -> dict[str, float]:
        earliest = settled_until(last) if last else self._training_end(WINDOW_MODEL)
        return {"earliest": earliest, "latest": settled_until(now)}

    def _windows(self, now: float, last: float | None) -> dict[str, float]:
        earliest = self._training_end(WINDOW_MODEL)
        if last:
            day_has_closed = open_from(now) > open_from(last)
            earliest = max(earliest, settled_until(last) if day_has_closed else open_from(now))
        return {"earliest": earliest, "latest": now}

    def _events(self, now: float, last: float | None) -> dict[str, float]:
        """Events are picked by when they were indexed, so each is seen once, however late."""
        if last == now:
            return dict(NO_TIME)
        trained = self._training_end(EVENT_MODEL)
        ahead = {"latest": now + DAY, "_index_latest": now - INDEXING_SECONDS}  # Some sources' clocks run fast.
        if not last:
            return {"earliest": trained, **ahead}
        return {"earliest": settled_until(last), "_index_earliest": last - INDEXING_SECONDS, **ahead}

    def _training_end(self, model: str) -> float:
        report = self.search.store.open(model).info["report"]
        return report["last_time"] + (report.get("span") or 1)


class Pack(Command):
    """Writes each row as one JSON event, for collect to store in the UEBA index.

    uebatrain, uebascore and uebaexplain read such events back whole, however long they are.
    """

    EXAMPLE = "`ueba_events` | uebafeatures | uebapack | collect `ueba_index` source=ueba:trial addtime=false"

    def add(self, rows: pa.Table) -> pa.Table:
        from ueba.splunk.packing import pack

        return pack(rows)


class Done(Command):
    """Ends a scheduled search: records that its rows are stored, so that the next run starts from there.

    In a search that the scheduler did not start it records nothing.
    """

    OPTIONS = (Option("job", one_of("features", "windows", "events"), "Whose run to record.", required=True),)
    EXAMPLE = "... | uebapack | collect `ueba_index` source=ueba:live addtime=false | uebadone job=windows"

    def required_fields(self) -> list[str]:
        return ["_raw"]

    def start(self) -> None:
        if self.search.is_scheduled:
            self.search.require(MANAGE, "record a scheduled run")
        self._rows = 0
        self._days: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, rows: pa.Table) -> None:
        from ueba.splunk.packing import unpack
        from ueba.splunk.volumes import daily_volumes

        self._rows += len(rows)
        if self.options["job"] == "windows":
            for day, volumes in daily_volumes(unpack(rows), before=open_from(self.search.now)).items():
                self._days[str(day)].update(volumes)

    def finish(self) -> pa.Table:
        job, now = self.options["job"], self.search.now
        last = last_run(self.search, job)
        moves = self.search.is_scheduled and now >= last.get("until", 0)
        if moves:
            days = {**last.get("days", {}), **self._days}
            recent = {day: volumes for day, volumes in days.items() if int(day) >= now - REMEMBERED_DAYS * DAY}
            run = {"until": now, "finished": time.time(), "rows": self._rows, "days": recent}
            self.search.store.records("runs").put(job, run)
        return table_of([{"job": job, "rows": self._rows, "recorded": moves}])

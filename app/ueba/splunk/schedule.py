"""What lets the scheduled searches lose nothing: each starts where the last one to finish ended.

    `ueba_events` [| uebadue job=J] | ... | uebapack | collect ... | uebadone job=J

Ranges are worked out here, in UTC, because `@d` in SPL follows the searcher's time zone and would cut windows in two.
A job's range is of the windows that start in it. Where users have zones, their days run past its end.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from ueba.options import COUNT, DAY, HOUR, Option, one_of
from ueba.splunk.command import Command, Generating, table_of
from ueba.splunk.search import MANAGE, Search
from ueba.splunk.site import load_site
from ueba.store.records import Record

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.events.site import Site

WINDOW_MODEL, EVENT_MODEL = "windows", "events"
# A day is scored every hour until this long after its end. The macro ueba_closed has the same figure.
OPEN_SECONDS = 4 * HOUR
# It is then scored again on this many nights, for late events, before its features settle.
LATE_SECONDS = 2 * DAY
# An event may take this long to become searchable after it is indexed.
INDEXING_SECONDS = 60
REMEMBERED_DAYS = 28

WINDOW_JOBS = ("backfill", "features", "windows")
BACKFILL_DAYS = 90

Bounds = dict[str, float]
NO_TIME: Bounds = {"earliest": 1, "latest": 2}


def open_from(now: float) -> int:
    """The start of the oldest day that is still open."""
    return int((now - OPEN_SECONDS) // DAY * DAY)


def settled_until(now: float) -> int:
    return open_from(now) - LATE_SECONDS


def last_run(search: Search, job: str) -> Record:
    return search.store.records("runs").get(job) or {}


def due_windows(search: Search, job: str, site: Site, days: int = BACKFILL_DAYS) -> Bounds:
    """When the windows start that a job is to make."""
    now, last = search.now, last_run(search, job)
    overhang = DAY * _has_zones(site)  # A window that starts on a UTC day may end on the next.

    def settled(time: float) -> int:
        return settled_until(time) - overhang

    if job == "backfill":
        return {"earliest": settled(now) - days * DAY, "latest": settled(now)}
    if job == "features":
        # It keeps behind scoring, so that no day is trained on before it has been judged.
        earliest = (last["newest"] // DAY + 1) * DAY if last.get("newest") else _training_end(search, WINDOW_MODEL)
        return {"earliest": earliest, "latest": settled(min(now, last_run(search, "windows").get("until", 0)))}
    trained = _training_end(search, WINDOW_MODEL)  # Asked for in any case, so that a missing model costs no scan.
    if not last:
        return {"earliest": trained, "latest": now}
    # A run that is repeated after later ones must not put half a day in the place of the whole.
    now = max(now, last["until"])
    if open_from(now) > open_from(last["until"]):
        return {"earliest": settled(last["until"]), "latest": now}
    return {"earliest": _oldest_open(site, now), "latest": now}


def due_events(search: Search) -> Bounds:
    """Events are picked by when they were indexed, so each is seen once, however late."""
    now, last, trained = search.now, last_run(search, "events"), _training_end(search, EVENT_MODEL)
    ahead = {"latest": now + DAY, "_index_latest": now - INDEXING_SECONDS}  # Some sources' clocks run fast.
    if not last:
        return {"earliest": trained, **ahead}
    behind = {"earliest": settled_until(last["until"]), "_index_earliest": last["until"] - INDEXING_SECONDS}
    return {**behind, **ahead} if now > last["until"] else {}


def _has_zones(site: Site) -> bool:
    return site.zones != ["UTC"]


def _oldest_open(site: Site, now: float) -> int:
    return site.earliest_start(now - OPEN_SECONDS, DAY)


def _training_end(search: Search, model: str) -> float:
    report = search.store.open(model).info["report"]
    return (report["last_time"] // span + 1) * span if (span := report.get("span")) else report["last_time"] + 1


class Due(Generating):
    """Gives a scheduled search its time range, from where its last finished run ended.

    The shipped searches call it in a subsearch. It writes nothing.
    """

    OPTIONS = (
        Option("job", one_of(*WINDOW_JOBS, "events"), "Whose range to give.", required=True),
        Option("days", COUNT, "How far back a backfill goes.", str(BACKFILL_DAYS)),
    )
    EXAMPLE = "`ueba_events` [| uebadue job=windows] | uebafeatures job=windows"

    def generate(self) -> pa.Table:
        job = self.options["job"]
        site = None if job == "events" else load_site(self.search)
        bounds = due_windows(self.search, job, site, self.options["days"]) if site else due_events(self.search)
        if not bounds or bounds["earliest"] >= bounds["latest"]:
            bounds = NO_TIME
        elif site and job in ("backfill", "features") and _has_zones(site):
            bounds["latest"] += DAY + HOUR
        return table_of([{"search": " ".join(f"{name}={int(seconds)}" for name, seconds in bounds.items())}])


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
        return ["_time", "_raw"]

    def start(self) -> None:
        if self.search.is_scheduled:
            self.search.require(MANAGE, "record a scheduled run")
        self._rows, self._newest = 0, 0.0
        self._closed_until = (
            _oldest_open(load_site(self.search), self.search.now) // DAY * DAY
            if self.options["job"] == "windows"
            else 0
        )
        self._days: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, rows: pa.Table) -> None:
        from ueba.arrays.columns import numbers
        from ueba.splunk.packing import unpack
        from ueba.splunk.volumes import daily_volumes

        self._rows += len(rows)
        self._newest = max(self._newest, numbers(rows, "_time").max())
        if self.options["job"] == "windows":
            for day, volumes in daily_volumes(unpack(rows), before=self._closed_until).items():
                self._days[str(day)].update(volumes)

    def finish(self) -> pa.Table:
        job, now = self.options["job"], self.search.now
        last = last_run(self.search, job)
        moves = self.search.is_scheduled and now >= last.get("until", 0)
        if moves:
            days = {**last.get("days", {}), **self._days}
            recent = {day: volumes for day, volumes in days.items() if int(day) >= now - REMEMBERED_DAYS * DAY}
            newest = max(self._newest, last.get("newest", 0))
            run = {"until": now, "newest": newest, "rows": self._rows, "days": recent}
            self.search.store.records("runs").put(job, run)
        return table_of([{"job": job, "rows": self._rows, "recorded": moves}])

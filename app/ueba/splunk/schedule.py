"""What lets the scheduled searches lose nothing: each reads what was indexed since the last one read.

    `ueba_events` `ueba_due(J)` | uebafeatures job=J | ... | uebapack | collect ... | uebadone job=J

Ranges are worked out here, in UTC, because `@d` in SPL follows the searcher's time zone and would cut windows in two.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ueba.options import COUNT, DAY, HOUR, Option, one_of
from ueba.splunk.command import Generating, table_of
from ueba.splunk.search import Search
from ueba.splunk.site import load_site
from ueba.store.records import Record

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.events.site import Site

# Each scoring job has the name of its model.
WINDOW_MODEL, EVENT_MODEL = "windows", "events"
# The checkpoint in which a scoring job keeps what it has read.
READ = "scheduled_events"
# A day is scored every hour until this long after its end. The macro ueba_closed has the same figure.
CLOSING_SECONDS = 4 * HOUR
# It is scored again whenever it gains an event, for as long as a model lets its row be replaced. Then it settles.
OPEN_DAYS = 7
# An event may take this long to become searchable after it is indexed.
INDEXING_SECONDS = 60
FAST_CLOCK_SECONDS = DAY
BACKFILL_DAYS = 90
# A backfill leaves these out, so that the first queue has something in it.
UNTRAINED_DAYS = 2

Bounds = dict[str, float]
NO_TIME: Bounds = {"earliest": 1, "latest": 2}


def open_from(now: float) -> int:
    """The start of the oldest UTC day that has not closed."""
    return int((now - CLOSING_SECONDS) // DAY * DAY)


def settled_until(now: float) -> int:
    """Windows that start before this can gain no more events."""
    return int(now // DAY - OPEN_DAYS) * DAY


def last_run(search: Search, job: str) -> Record:
    return search.store.records("runs").get(job) or {}


def training_end(search: Search, model: str) -> float:
    report = search.store.open(model).info["report"]
    return (report["last_time"] // span + 1) * span if (span := report.get("span")) else report["last_time"] + 1


def backfill_end(search: Search, site: Site) -> int:
    """A window that starts on a UTC day may end on the next, where users have zones."""
    return open_from(search.now) - (UNTRAINED_DAYS + (site.zones != ["UTC"])) * DAY


def due_windows(search: Search, *, by_index_time: bool = True) -> Bounds:
    """Data models cannot be read by index time. Their open days are read hourly, and the unsettled ones nightly."""
    now, trained = search.now, training_end(search, WINDOW_MODEL)  # Without a model, no scan is begun.
    bounds = _indexed_until(now) if by_index_time else {"latest": now + FAST_CLOCK_SECONDS}
    read = search.store.checkpoint(WINDOW_MODEL, READ)
    if not read:
        return {"earliest": min(trained, settled_until(last_run(search, WINDOW_MODEL).get("until", now))), **bounds}
    until = read.info["until"]
    earliest = max(read.info["earliest"], settled_until(until))
    if now <= until:
        return {}
    if by_index_time:
        return {"earliest": earliest, "_index_earliest": until - INDEXING_SECONDS, **bounds}
    return {"earliest": earliest if open_from(now) > open_from(until) else max(earliest, open_from(now)), **bounds}


def due_events(search: Search) -> Bounds:
    now, last, trained = search.now, last_run(search, EVENT_MODEL), training_end(search, EVENT_MODEL)
    if not last:
        return {"earliest": trained, **_indexed_until(now)}
    behind = {"earliest": settled_until(last["until"]), "_index_earliest": last["until"] - INDEXING_SECONDS}
    return {**behind, **_indexed_until(now)} if now > last["until"] else {}


def _indexed_until(now: float) -> Bounds:
    return {"latest": now + FAST_CLOCK_SECONDS, "_index_latest": now - INDEXING_SECONDS}


class Due(Generating):
    """Gives a scheduled search its time range, from where its last run ended.

    The shipped searches call it in a subsearch. It writes nothing.
    """

    OPTIONS = (
        Option("job", one_of("backfill", WINDOW_MODEL, EVENT_MODEL), "Whose range to give.", required=True),
        Option("days", COUNT, "How far back a backfill goes.", str(BACKFILL_DAYS)),
        Option("by", one_of("index", "time"), "Which time picks the events of windows. tstats needs time.", "index"),
    )
    EXAMPLE = "`ueba_events` [| uebadue job=windows | require] | uebafeatures job=windows"

    def generate(self) -> pa.Table:
        if self.options["job"] == "backfill":
            bounds = self._backfill()
        elif self.options["job"] == WINDOW_MODEL:
            bounds = due_windows(self.search, by_index_time=self.options["by"] == "index")
        else:
            bounds = due_events(self.search)
        if not bounds or bounds["earliest"] >= bounds["latest"]:
            bounds = NO_TIME
        return table_of([{"search": " ".join(f"{name}={int(seconds)}" for name, seconds in bounds.items())}])

    def _backfill(self) -> Bounds:
        site = load_site(self.search)
        end, overhang = backfill_end(self.search, site), (DAY + HOUR) * (site.zones != ["UTC"])
        return {"earliest": end - self.options["days"] * DAY, "latest": end + overhang}

"""The end of a scheduled search: its rows go to the index, and then its run is recorded."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from ueba.options import DAY, Option, one_of
from ueba.splunk.command import Command, table_of
from ueba.splunk.schedule import CLOSING_SECONDS, last_run
from ueba.splunk.search import MANAGE

if TYPE_CHECKING:
    import pyarrow as pa

REMEMBERED_DAYS = 28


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
        self._last = last_run(self.search, self.options["job"])
        self._rows, self._newest = 0, self._last.get("newest", 0)
        self._days: dict[str, Counter[str]] = defaultdict(Counter)
        self._days.update({day: Counter(volumes) for day, volumes in self._last.get("days", {}).items()})

    def add(self, rows: pa.Table) -> None:
        from ueba.arrays.columns import numbers
        from ueba.splunk.packing import unpack
        from ueba.splunk.volumes import daily_volumes

        times = numbers(rows, "_time")
        self._rows, self._newest = self._rows + len(rows), max(self._newest, times.max())
        closes = times + DAY + CLOSING_SECONDS
        closing = (closes > self._last.get("until", 0)) & (closes <= self.search.now)  # So each window counts once.
        if self.options["job"] == "windows" and closing.any():
            for day, volumes in daily_volumes(unpack(rows.filter(closing))).items():
                self._days[str(day)].update(volumes)

    def finish(self) -> pa.Table:
        job, now = self.options["job"], self.search.now
        moves = self.search.is_scheduled and now >= self._last.get("until", 0)
        if moves:
            recent = {day: volumes for day, volumes in self._days.items() if int(day) >= now - REMEMBERED_DAYS * DAY}
            run = {"until": now, "newest": self._newest, "rows": self._rows, "days": recent}
            self.search.store.records("runs").put(job, run)
        return table_of([{"job": job, "rows": self._rows, "recorded": moves}])

"""The first step of the pipeline as a search command, alone or as part of a scheduled job."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from ueba import options
from ueba.errors import NoEventsError
from ueba.options import DAY, Option, one_of
from ueba.splunk.command import Command, table_of
from ueba.splunk.installation import require_indexers
from ueba.splunk.schedule import EVENT_MODEL, WINDOW_MODEL, backfill_end
from ueba.splunk.search import MANAGE
from ueba.splunk.site import SETTINGS, load_site
from ueba.splunk.steps import say_nothing_came

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.features.builder import FeatureBuilder
    from ueba.splunk.memory import Memory
    from ueba.splunk.open_windows import OpenWindows
    from ueba.splunk.reduced import Restorer

_SITE_OPTIONS = ("tz", "source_tz", "signals")


class Features(Command):
    """Turns events into one row per user and window, or per access event.

    It takes raw events of any mapped source, or rows that stats or tstats reduced to 15 minutes, in any order.
    """

    OPTIONS = (
        *options.FEATURES,
        *(setting for setting in SETTINGS if setting.name in _SITE_OPTIONS),
        Option(
            "job",
            one_of("backfill", WINDOW_MODEL, EVENT_MODEL, "features"),
            "The shipped search that this is part of, whose earlier runs it continues.",
        ),
    )
    EXAMPLE = "`ueba_events` | uebafeatures span=1d"

    @property
    def generates(self) -> bool:
        return self.options["job"] == "features"

    def start(self) -> None:
        self._job = self.options["job"]
        self._builder: FeatureBuilder | None = None
        self._site = load_site(self.search, **{name: self.options[name] for name in _SITE_OPTIONS})
        self._saves = self.search.is_scheduled and self._job in (WINDOW_MODEL, EVENT_MODEL)
        if self._saves:
            self.search.require(MANAGE, "move a checkpoint")
        if self._saves and self.search.has_splunkd:
            require_indexers(self.search)

    def generate(self) -> pa.Table:
        return self._windows.settled_rows() or table_of([])

    def add(self, rows: pa.Table) -> None:
        self._builder = self._builder or self._new_builder(again="ueba_read_again" in rows.column_names)
        for events in self._restorer(rows) if "ueba_form" in rows.column_names else [rows]:
            self._builder.add(events)

    def finish(self) -> pa.Table | None:
        rows = None
        if self._builder:
            with suppress(NoEventsError) if self.search.is_scheduled else nullcontext():
                rows = self._builder.finish()
        if self._job == WINDOW_MODEL:
            rows = self._windows.changed_rows()
        elif self._job == EVENT_MODEL and self._saves and self._builder:
            self._memory.save()
        elif self._job == "backfill" and rows:
            rows = self._whole_days(rows)
        if rows is None:
            say_nothing_came(self, "events")
        return rows

    @cached_property
    def _restorer(self) -> Restorer:
        from ueba.splunk.reduced import Restorer

        return Restorer(self._site)

    @cached_property
    def _windows(self) -> OpenWindows:
        from ueba.splunk.open_windows import OpenWindows

        return OpenWindows(self.search, self._site, self.notes)

    @cached_property
    def _memory(self) -> Memory:
        from ueba.splunk.memory import Memory

        return Memory(self.search, EVENT_MODEL, masks=self._site.masks)

    def _new_builder(self, *, again: bool) -> FeatureBuilder:
        from ueba.features.builder import FeatureBuilder

        if self._job == WINDOW_MODEL:
            return self._windows.reader(again=again)
        if self._job == EVENT_MODEL:
            from ueba.splunk.resumed import ResumedBuilder

            return ResumedBuilder(self._site, self.notes, "event", self._memory)
        return FeatureBuilder(self._site, self.notes, self.options["level"], self.options["span"])

    def _whole_days(self, rows: pa.Table) -> pa.Table:
        """A range of events that holds whole days in one zone cuts through those of another."""
        from ueba.arrays.columns import numbers
        from ueba.evaluation.days import between

        first_day = numbers(rows, "first_event").min() // DAY * DAY  # A backfill may be of any number of days.
        return between(rows, first_day, backfill_end(self.search, self._site))

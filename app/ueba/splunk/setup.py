"""From an installed app to a running one, without editing a file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ueba.errors import ModelError, OptionError, ServiceError
from ueba.options import NAME, NAMES, TEXT, Option, one_of
from ueba.splunk.command import Generating, table_of
from ueba.splunk.installation import INDEX_MACRO, require_indexers, require_privacy, try_index
from ueba.splunk.schedule import EVENT_MODEL, READ, WINDOW_MODEL
from ueba.splunk.search import MANAGE
from ueba.splunk.site import is_masking

if TYPE_CHECKING:
    import pyarrow as pa

SOURCES_MACRO = "ueba_sources"
NOTIFY, MERGING = "UEBA - Notify", "UEBA - Learn merging"
DEMO_SEARCHES = ("UEBA - Demo training", "UEBA - Demo scoring")
# For each level, the searches that give a first queue, and those that then keep it going.
LEVELS = (
    (
        ("UEBA - Backfill", "UEBA - Score windows"),
        ("UEBA - Store features", "UEBA - Train windows", "UEBA - Score windows"),
    ),
    (("UEBA - Train events", "UEBA - Score events"), ("UEBA - Train events", "UEBA - Score events")),
)
SCHEDULED = (*(name for _, scheduled in LEVELS for name in scheduled), MERGING, NOTIFY)
_QUOTED_OR_ESCAPED = re.compile(r'"(?:\\.|[^"\\])*"|\\["\\]')


class Setup(Generating):
    """Shows and changes where the app reads and writes, and starts or stops it.

    action=start backfills, trains, scores the last days and switches the schedule on. action=demo fills the
    dashboards with a simulated company. Every change needs a Splunk admin.
    """

    OPTIONS = (
        Option("action", one_of("show", "start", "stop", "demo"), "What to do, after saving any settings.", "show"),
        Option("sources", TEXT, "Search terms that find the events to analyse."),
        Option("index", NAME, "The index that holds features and scores. It must exist."),
        Option("readers", NAMES, "Roles besides ours and the admins' that are meant to be able to search the index."),
    )
    EXAMPLE = '| uebasetup sources="index=wineventlog OR index=okta" action=start'

    def start(self) -> None:
        if self.options["action"] != "show" or self.options["sources"] is not None or self.options["index"]:
            self.search.require(MANAGE, "set up the app")

    def generate(self) -> pa.Table:
        if (sources := self.options["sources"]) is not None:
            self._define(SOURCES_MACRO, _search_terms(sources))
        if index := self.options["index"]:
            self._define(INDEX_MACRO, f"index={index}")
        actions = {"show": self._show, "start": self._start, "stop": self._stop, "demo": self._demo}
        return table_of(actions[self.options["action"]]())

    def _show(self) -> Iterator[dict[str, str]]:
        rest = self.search.rest
        for setting, macro in (("sources", SOURCES_MACRO), ("index", INDEX_MACRO)):
            value = rest.content("configs", "conf-macros", macro)["definition"]
            yield {"setting": setting, "value": value, "help": f"| uebasetup {setting}=..."}
        for name in SCHEDULED:
            saved = rest.content("saved", "searches", name)
            value = saved["cron_schedule"] if saved["is_scheduled"] else "off"
            yield {"setting": name, "value": value, "help": "| uebasetup action=start, or action=stop"}

    def _start(self) -> Iterator[dict[str, str]]:
        """A site may have data for one level only, such as mail and no logons."""
        try_index(self.search)
        require_privacy(self.search, self.options["readers"] or ())
        require_indexers(self.search)
        yield from map(self._run, ("UEBA - Learn domains", MERGING))
        for model in (WINDOW_MODEL, EVENT_MODEL):
            self._drop_outdated(model)
        failures = []
        for first, scheduled in LEVELS:
            try:
                yield from map(self._run, first)
            except ServiceError as error:
                failures.append(error)
                yield {"step": first[0], "result": str(error)}
            else:
                yield from (self._schedule(name, True) for name in scheduled)
        if len(failures) == len(LEVELS):
            raise failures[0]
        yield from (self._schedule(name, True) for name in (MERGING, NOTIFY))

    def _drop_outdated(self, model: str) -> None:
        """What was read under other settings is read again. Where masking has begun or ended, everyone is new."""
        from ueba.engine import Engine
        from ueba.features.protection import are_masked

        store, is_other_kind = self.search.store, False
        with suppress(ModelError):
            people = Engine(store, self.notes).model(model).observer.company.people
            is_other_kind = are_masked(people[:1]) != is_masking(self.search)
        for name in store.checkpoints(model):
            if name == READ or is_other_kind:
                store.delete_checkpoint(model, name)

    def _stop(self) -> Iterator[dict[str, str]]:
        return (self._schedule(name, False) for name in SCHEDULED)

    def _demo(self) -> Iterator[dict[str, str]]:
        try_index(self.search)
        return map(self._run, DEMO_SEARCHES)

    def _run(self, name: str) -> dict[str, str]:
        self.search.rest.run_saved(name)
        return {"step": name, "result": "Finished."}

    def _schedule(self, name: str, on: bool) -> dict[str, str]:
        spl = self.search.rest.content("saved", "searches", name)["search"]  # splunkd requires it with any change.
        self.search.rest.post("saved", "searches", name, search=spl, is_scheduled=int(on))
        return {"step": name, "result": "Scheduled." if on else "No longer scheduled."}

    def _define(self, macro: str, definition: str) -> None:
        self.search.rest.post("configs", "conf-macros", macro, definition=definition)


def _search_terms(text: str) -> str:
    """The terms go inside brackets in every shipped search, so a pipe or a stray quote would break them all."""
    bare = _QUOTED_OR_ESCAPED.sub("", text)
    if not text or "|" in bare or '"' in bare or bare.count("(") != bare.count(")"):
        raise OptionError(f"The option sources cannot be {text!r}; give search terms with no pipe, such as index=okta.")
    return text

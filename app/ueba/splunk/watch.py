"""The watchlist, from the search bar."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from ueba.options import TEXT, Option, one_of
from ueba.splunk.command import Generating, table_of
from ueba.splunk.once import ONCE, write_once
from ueba.splunk.search import JUDGE, Search
from ueba.splunk.site import name_in_rows
from ueba.timeline.options import WATCH

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.alerts.watch import Watchlist


class Watch(Generating):
    """Judges some people by a larger alert budget, for a time; lists them, and removes them.

    It needs the role ueba_analyst. People near their end date and privileged accounts are watched without an entry.
    """

    OPTIONS = (
        Option("action", one_of("list", "add", "remove"), "What to do.", "list"),
        Option("user", TEXT, "Whom to watch or to remove, by any of their names."),
        *(replace(option, required=False) for option in WATCH),
        ONCE,
        Option("data", one_of("live", "demo"), "Whose watchlist.", "live"),
    )
    EXAMPLE = '| uebawatch action=add user=ann reason="Gave notice" days=45'

    def start(self) -> None:
        self.search.require(JUDGE, "use the watchlist")

    def generate(self) -> pa.Table:
        if self.options["action"] == "list":
            return watched(self.search, self.options["data"])
        if self.options["action"] == "add":
            return write_once(self, self._add, "They are on the watchlist.")
        return write_once(self, self._remove, "They are off the watchlist.")

    def _add(self, who: str) -> dict[str, Any]:
        from ueba.engine import Engine
        from ueba.timeline.scope import is_known

        data, user = self.options["data"], self._user()
        entry = _watchlist(self.search, data).add(user, self.given("reason"), who, self.options["days"])
        if not is_known(Engine(self.search.store_for(data), self.notes), entry.user):
            self.notes.say(f"No model knows the user {entry.user!r}; unless they are new, check the name", warning=True)
        return asdict(entry)

    def _remove(self, who: str) -> dict[str, Any]:
        return asdict(_watchlist(self.search, self.options["data"]).remove(self._user(), who))

    def _user(self) -> str:
        return name_in_rows(self.search, self.given("user"), self.options["data"])


def watched(search: Search, data: str) -> pa.Table:
    return table_of(map(asdict, _watchlist(search, data).entries()))


def _watchlist(search: Search, data: str) -> Watchlist:
    from ueba.alerts.watch import Watchlist

    return Watchlist(search.store_for(data))

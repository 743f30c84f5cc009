"""What the dashboards run. Splunk asks before a link runs a command that can write, and these must run unasked.

So they write only on a click: its row has a key that was made for whoever clicks, which no link's author can know.
"""

from __future__ import annotations

import hmac
import re
import secrets
import time
from typing import TYPE_CHECKING

from ueba.options import DAY, Option, one_of
from ueba.splunk.cases import Cases
from ueba.splunk.command import Command, Generating, table_of
from ueba.splunk.feedback import Verdicts
from ueba.splunk.search import JUDGE, AccessError, Search
from ueba.splunk.watch import Watch, watched

if TYPE_CHECKING:
    import pyarrow as pa

_QUOTED = re.compile(r'"(?:\\.|[^"\\])*"')


class Listing(Generating):
    """Lists models, verdicts, incidents or the watchlist. It writes nothing, so a dashboard runs it without asking."""

    OPTIONS = (
        Option("show", one_of("models", "verdicts", "incidents", "watchlist"), "What to list.", required=True),
        Option("data", one_of("live", "demo"), "Whose verdicts, incidents or watchlist.", "live"),
    )
    EXAMPLE = "| uebalist show=verdicts"

    def generate(self) -> pa.Table:
        from ueba.store.listing import version_rows

        if self.options["show"] == "models":
            return table_of(version_rows(self.search.store))
        if self.options["show"] == "watchlist":
            return watched(self.search, self.options["data"])
        return table_of(getattr(self.search.feedback(self.options["data"]), self.options["show"])())


class Keys(Command):
    """Gives each row a ueba_key, with which the caller can write once through uebaclick, within a day."""

    EXAMPLE = "| uebalist show=verdicts | uebakey"

    def start(self) -> None:
        if self.search.sid.startswith("subsearch_"):
            raise AccessError("A subsearch gets no key; use uebafeedback.")
        self.search.require(JUDGE, "give feedback")
        self._secret = _secret(self.search)

    def add(self, rows: pa.Table) -> pa.Table:
        stems = (f"{time.time():.0f}-{secrets.token_hex(8)}" for _ in range(len(rows)))
        return rows.append_column("ueba_key", [[_signed(self._secret, stem) for stem in stems]])


class _Clicked(Command):
    def start(self) -> None:
        super().start()
        key = self.given("once")
        if not self.search.store.records("requests").get(key) and not self._was_clicked(key):
            raise AccessError("This came from no click of yours in the last day; reload the page, and click again.")

    def _was_clicked(self, key: str) -> bool:
        """The key must be written out in the search, which could otherwise fetch one from an earlier job."""
        stem, text = key.rpartition("-")[0], self.search.text
        if key not in text or "[" in _QUOTED.sub("", text):
            return False
        is_ours = hmac.compare_digest(key.encode(), _signed(_secret(self.search), stem).encode())
        return is_ours and time.time() - int(stem.partition("-")[0]) < DAY


class Click(_Clicked, Verdicts):
    """Does what uebafeedback does, for a click on a dashboard. Its option once must be a key from uebakey."""

    EXAMPLE = "| uebaclick action=undo id=u5d41402abc4b2a76 once=KEY"


class CaseClick(_Clicked, Cases):
    """Does what uebacases does, for a click on a dashboard. Its option once must be a key from uebakey."""

    EXAMPLE = "| uebacaseclick action=update case=c5d41402abc4b2a76 owner=bo once=KEY"


class WatchClick(_Clicked, Watch):
    """Does what uebawatch does, for a click on a dashboard. Its option once must be a key from uebakey."""

    EXAMPLE = "| uebawatchclick action=remove user=ann once=KEY"


def _secret(search: Search) -> str:
    records = search.store.records("requests").part("secrets")
    while not (record := records.get(search.caller)):
        records.insert(search.caller, {"secret": secrets.token_hex()})
    return record["secret"]


def _signed(secret: str, stem: str) -> str:
    return f"{stem}-{hmac.new(secret.encode(), stem.encode(), 'sha256').hexdigest()[:32]}"

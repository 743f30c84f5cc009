"""Takes explained alerts to Graylog, to the notifiers and to the console."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from types import SimpleNamespace
from urllib.parse import quote, urlencode

import pyarrow as pa

from ueba.console.sources import KEEP_DAYS, Kept, Row
from ueba.graylog.client import Graylog
from ueba.graylog.gelf import FIELD_BYTES
from ueba.graylog.mirror import mirror
from ueba.graylog.monitoring import log
from ueba.graylog.search import iso
from ueba.graylog.sender import Message, Route, Sender
from ueba.graylog.settings import secret
from ueba.graylog.stream import TITLE, Stream, findings_stream
from ueba.notify import Finding, Notifier, Outbox, PagerDuty, Slack, Webhook
from ueba.options import DAY, HOUR
from ueba.store.base import Store

CONTEXT = ("user", "group", "activity", "src", "dest", "country")
SYSLOG_LEVELS = {"medium": 4, "high": 2}
MOST_MEMBERS = 500
NO_STREAM = (
    f"The stream {TITLE} cannot be seen, so findings go to the default stream; "
    "run setup and share the stream with the token's user, or set UEBA_GELF_KEY."
)


def configured_notifiers(settings: SimpleNamespace) -> list[Notifier]:
    notifiers: list[Notifier] = []
    if url := secret("UEBA_SLACK_URL"):
        notifiers.append(Slack(url, ca_file=settings.ca_file))
    if key := secret("UEBA_PAGERDUTY_KEY"):
        notifiers.append(PagerDuty(key, secret("UEBA_PAGERDUTY_URL"), ca_file=settings.ca_file))
    if url := secret("UEBA_WEBHOOK_URL"):
        notifiers.append(Webhook(url, secret("UEBA_WEBHOOK_TOKEN"), ca_file=settings.ca_file))
    return notifiers


class Dispatcher:
    def __init__(self, settings: SimpleNamespace, store: Store, graylog: Graylog) -> None:
        # A model's outbox has one deliverer, so a restart need not wait for the lease of the process before it.
        shared = store.records("outbox")
        own = shared.part(f"graylog-{settings.model}")
        self.outbox = Outbox(own, configured_notifiers(settings), lease_seconds=0, shared=shared)
        self._sender = Sender(own.part(f"gelf-{settings.checkpoint}"))
        self._kept, self._settings, self._graylog = Kept(store), settings, graylog
        self._store, self._tidied = store, time.time() - DAY

    def send(self, rows: Sequence[Row]) -> None:
        """Safe to repeat. The outbox comes before GELF, so that people are told even while the input is down."""
        if not rows:
            return
        route = self._route()
        if not route.stream and not route.key:
            log("warning", NO_STREAM)
        links = [self._link(row, route.stream) for row in rows]
        for row in rows:
            self._kept.keep(row)
        self.outbox.submit(map(Finding.from_row, rows, links))
        self._sender.send(route, {_delivery(row): as_message(row, link) for row, link in zip(rows, links)})

    def send_case_work(self) -> None:
        mirror(self._store, lambda messages: self._sender.send(self._route(), messages))

    def confirm(self, *, last: bool) -> list[str]:
        """Looks for the findings sent, and returns any problem. Call it only once they have been committed.

        The `last` call of a process waits for them, if the stream that they must reach is known.
        """
        if not (records := self._sender.unconfirmed.all()):
            return []
        route = self._route()
        return self._sender.confirm(route, records, wait=last and route.stream is not None)

    @property
    def unconfirmed(self) -> int:
        return len(self._sender.unconfirmed.all())

    def keep_members(self, scored: pa.Table) -> None:
        """Keeps the highest score of each user of each case, for the console."""
        passing = scored.select(["ueba_case", "user", "ueba_score"]).drop_null() if len(scored) else None
        by_case: dict[str, list[Row]] = {}
        for row in passing.to_pylist() if passing else ():
            by_case.setdefault(row["ueba_case"], []).append(row)
        for case, rows in by_case.items():
            known = (self._kept.members.get(case) or {}).get("scores", {})
            scores = dict(known)
            for row in rows:
                scores[row["user"]] = max(scores.get(row["user"], 0), row["ueba_score"])
            if (scores := dict(sorted(scores.items(), key=lambda each: -each[1])[:MOST_MEMBERS])) != known:
                self._kept.members.put(case, {"kept": time.time(), "scores": scores})
                self._kept.changed()

    def tidy(self) -> None:
        if time.time() - self._tidied >= DAY:
            self._tidied = now = time.time()
            for records in (self._kept.findings, self._kept.members):
                records.delete(*(key for key, each in records.all().items() if each["kept"] < now - KEEP_DAYS * DAY))

    def _route(self) -> Route:
        return Route(self._settings, self._graylog, findings_stream(self._graylog))

    def _link(self, row: Row, stream: Stream | None) -> str:
        """To the console if analysts can reach it, and else to the finding in Graylog."""
        if self._settings.page_url:
            return f"{self._settings.page_url}/findings/{quote(row['ueba_id'], safe='')}"
        start, end = (iso(round((time.time() + offset) * 1000)) for offset in (-HOUR, DAY))
        search = {"q": f"ueba_id:{row['ueba_id']}", "rangetype": "absolute", "from": start, "to": end}
        return f"{self._settings.url}/search?{urlencode({**search, 'streams': stream.id} if stream else search)}"


def as_message(row: Row, link: str) -> Message:
    fields = _outputs(row)
    seconds = fields.pop("_time")
    summary, evidence = f"{row['user']}: {row['ueba_reason']}", fields.pop("ueba_evidence", None)
    # The first value fixes a field's type for the whole index, and other sources put text in `time`.
    fields.update(time=repr(seconds), ueba_time=iso(round(seconds * 1000)), ueba_link=link)
    # A part of the evidence would be of no use, so it goes only in a message that will not be cut.
    if len(json.dumps(evidence)) <= FIELD_BYTES and len(json.dumps([summary, fields])) <= FIELD_BYTES:
        fields["ueba_evidence"] = evidence
    return {"summary": summary, "level": SYSLOG_LEVELS.get(row["ueba_severity"], 5), "fields": fields}


def _delivery(row: Row) -> str:
    """The same for the same news of a row."""
    return f"{row['ueba_id']} {row['ueba_case']} {row['ueba_change']}".replace(" ", "_")


def _outputs(row: Row) -> Row:
    return {name: value for name, value in row.items() if name.startswith("ueba_") or name in ("_time", *CONTEXT)}

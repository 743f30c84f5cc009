"""Takes explained alerts to Graylog, to the notifiers and to the verdict page."""

from __future__ import annotations

import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from ueba.graylog.gelf import FIELD_BYTES, Gelf, encode
from ueba.graylog.messages import iso
from ueba.graylog.settings import secret
from ueba.notify import Finding, Notifier, Outbox, PagerDuty, Slack, Webhook
from ueba.options import DAY
from ueba.store.base import Records, Store

Row = dict[str, Any]

CONTEXT = ("user", "group", "activity", "src", "dest", "country")
SYSLOG_LEVELS = {"medium": 4, "high": 2}
KEEP_DAYS = 90
MOST_MEMBERS = 500


def kept_findings(store: Store) -> Records:
    return store.records("findings")


def kept_members(store: Store) -> Records:
    return store.records("members")


def configured_gelf(settings: SimpleNamespace) -> Gelf:
    return Gelf(settings.gelf, settings.ca_file, secret("UEBA_GELF_AUTHORIZATION"))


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
    def __init__(self, settings: SimpleNamespace, store: Store) -> None:
        # A model's outbox has one deliverer, so a restart need not wait for the lease of the process before it.
        shared = store.records("outbox")
        own = shared.part(f"graylog-{settings.model}")
        self.outbox = Outbox(own, configured_notifiers(settings), lease_seconds=0, shared=shared)
        self._kept, self._gelf, self._page_url = kept_findings(store), configured_gelf(settings), settings.page_url
        self._members, self._tidied = kept_members(store), time.time() - DAY

    def send(self, rows: Sequence[Row]) -> None:
        """Safe to repeat. The outbox comes before GELF, so that people are told even while the input is down."""
        links = [f"{self._page_url}/findings/{quote(row['ueba_id'], safe='')}" for row in rows]
        for row in rows:
            self._kept.put(row["ueba_id"], {"kept": time.time(), "row": _outputs(row)})
        self.outbox.submit(map(Finding.from_row, rows, links))
        self._gelf.send(list(map(as_gelf, rows, links)))

    def keep_members(self, scored: pa.Table) -> None:
        """Keeps the highest score of each user of each case, for the page."""
        passing = scored.select(["ueba_case", "user", "ueba_score"]).drop_null() if len(scored) else None
        by_case: dict[str, list[Row]] = {}
        for row in passing.to_pylist() if passing else ():
            by_case.setdefault(row["ueba_case"], []).append(row)
        for case, rows in by_case.items():
            known = (self._members.get(case) or {}).get("scores", {})
            scores = dict(known)
            for row in rows:
                scores[row["user"]] = max(scores.get(row["user"], 0), row["ueba_score"])
            if (scores := dict(sorted(scores.items(), key=lambda each: -each[1])[:MOST_MEMBERS])) != known:
                self._members.put(case, {"kept": time.time(), "scores": scores})

    def tidy(self) -> None:
        if time.time() - self._tidied >= DAY:
            self._tidied = now = time.time()
            for records in (self._kept, self._members):
                records.delete(*(key for key, each in records.all().items() if each["kept"] < now - KEEP_DAYS * DAY))


def as_gelf(row: Row, link: str) -> bytes:
    fields = _outputs(row)
    seconds = fields.pop("_time")
    if len((fields.get("ueba_evidence") or "").encode()) > FIELD_BYTES:
        del fields["ueba_evidence"]  # a part of it would be of no use
    # The first value fixes a field's type for the whole index, and other sources put text in `time`.
    fields.update(time=repr(seconds), ueba_time=iso(round(seconds * 1000)), ueba_link=link)
    summary = f"{row['user']}: {row['ueba_reason']}"
    return encode(summary, SYSLOG_LEVELS.get(row["ueba_severity"], 5), fields)


def _outputs(row: Row) -> Row:
    return {name: value for name, value in row.items() if name.startswith("ueba_") or name in ("_time", *CONTEXT)}

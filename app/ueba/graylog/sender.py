"""Sends findings as GELF, and keeps each until a search finds it.

No transport says whether Graylog stored a message. Nor may one simply be sent again: Graylog would store both, and
its notifications forget their grace period after five idle minutes.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Collection, Mapping
from types import SimpleNamespace
from typing import Any

from ueba.errors import ServiceError
from ueba.graylog.client import Graylog
from ueba.graylog.fields import Fields
from ueba.graylog.gelf import Gelf, encode
from ueba.graylog.messages import Messages
from ueba.graylog.search import OWN_MARK
from ueba.graylog.settings import secret
from ueba.graylog.stream import KEY, TITLE, Stream
from ueba.options import HOUR
from ueba.store.base import Records

DELIVERY = "ueba_delivery"
ROUND_TRIP_SECONDS = 30
PATIENCE_SECONDS = 300
NOT_FOUND = (
    "no search finds it; check the input's type, Graylog's journal and indexing failures, "
    f"and share the stream {TITLE} with the token's user."
)

Message = dict[str, Any]  # summary, level and fields


class Route:
    """The way into the stream of findings and, by a search, out again. `stream` is None if it cannot be seen."""

    def __init__(self, settings: SimpleNamespace, graylog: Graylog, stream: Stream | None) -> None:
        self.stream, self.key = stream, (stream and stream.key) or secret("UEBA_GELF_KEY")
        self._gelf = Gelf(settings.gelf, settings.ca_file, secret("UEBA_GELF_AUTHORIZATION"))
        streams, query = [stream.id] if stream else [], f"_exists_:{DELIVERY}"
        self._sent = Messages(graylog, Fields([DELIVERY]), streams, query, settings.page_size)

    def send(self, messages: Mapping[str, Message]) -> None:
        """Takes messages by their deliveries' ids."""
        if messages and self.stream and self.stream.paused:  # they would go to the default stream, for all to read
            raise ServiceError(f"The stream {TITLE} is paused; start it in Graylog, under Streams.")
        self._gelf.send(
            [
                encode(message["summary"], message["level"], {**message["fields"], DELIVERY: delivery, KEY: self.key})
                for delivery, message in messages.items()
            ]
        )

    def missing(self, deliveries: Collection[str], since: float, wait: float = 0) -> set[str]:
        """Those that no search finds within `wait` seconds. `since` is when the first was sent."""
        deadline, missing = time.monotonic() + wait, set(deliveries)
        while missing:
            for page in self._sent.pages(round(since * 1000) - 1, round(time.time() * 1000) + 1):
                missing -= set(page.messages[DELIVERY].to_pylist() if DELIVERY in page.messages.column_names else ())
            if not missing or time.monotonic() >= deadline:
                break
            time.sleep(0.5)
        return missing

    def is_clear(self) -> bool:
        """Whether a test message comes back, which shows that nothing sent earlier is still in the journal."""
        delivery, since = uuid.uuid4().hex, time.time()
        fields = {OWN_MARK: 0.0, "ueba_alert": 0, "ueba_check": delivery}
        self.send({delivery: {"summary": "A test message from ueba.", "level": 6, "fields": fields}})
        return not self.missing([delivery], since, ROUND_TRIP_SECONDS)


class Sender:
    """A record in `unconfirmed` has the `message`, when it was `first` tried, and when it was last `sent`, if ever."""

    def __init__(self, unconfirmed: Records) -> None:
        self.unconfirmed = unconfirmed
        self._next_try = 0.0

    def send(self, route: Route, messages: Mapping[str, Message]) -> None:
        """Safe to repeat until `confirm` is called. What has been sent already is left to that."""
        known = {delivery: record for delivery in messages if (record := self.unconfirmed.get(delivery))}
        doubtful = {delivery: record["first"] for delivery, record in known.items() if not record["sent"]}
        missing = route.missing(doubtful, min(doubtful.values(), default=0))
        records = {delivery: known[delivery] for delivery in missing}
        for delivery in messages.keys() - known.keys():
            records[delivery] = {"message": messages[delivery], "first": time.time(), "sent": None}
            self.unconfirmed.put(delivery, records[delivery])
        self._transmit(route, {delivery: records[delivery] for delivery in messages if delivery in records})

    def confirm(self, route: Route, records: dict[str, Any], *, wait: bool) -> list[str]:
        """Forgets the `records` that a search finds, sends again what is lost, and returns any problem."""
        since = min(record["first"] for record in records.values())
        missing = route.missing(records, since, ROUND_TRIP_SECONDS if wait else 0)
        cutoff = time.time() - (0 if wait else PATIENCE_SECONDS)
        overdue = [delivery for delivery in missing if (records[delivery]["sent"] or 0) <= cutoff]
        if overdue and time.time() >= self._next_try:
            self._next_try = time.time() + min(time.time() - since, HOUR)
            if route.is_clear():
                lost = route.missing(overdue, since)
                self._transmit(route, {delivery: records[delivery] for delivery in lost})
                missing = route.missing(missing, since, ROUND_TRIP_SECONDS)
        self.unconfirmed.delete(*records.keys() - missing)
        late = sum(records[delivery]["first"] <= cutoff for delivery in missing)
        return [f"What was sent to Graylog is kept ({late:,} findings), since {NOT_FOUND}"] if late else []

    def _transmit(self, route: Route, records: Mapping[str, Any]) -> None:
        route.send({delivery: record["message"] for delivery, record in records.items()})
        for delivery, record in records.items():
            self.unconfirmed.put(delivery, {**record, "sent": time.time()})

"""Keeps each finding until every notifier has it, and remembers what was sent so that nobody is told twice."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Callable

from ueba.errors import OptionError, ServiceError
from ueba.notify.finding import Finding
from ueba.notify.notifier import Notifier, RejectedError, UnavailableError
from ueba.options import DAY
from ueba.store.records import Record, Records

KEEP_DAYS = 30
BACKOFF_SECONDS = (1, 30, 60, 120, 300)
# A delivery sleeps through a pause up to this long. After a longer one, the next delivery carries on.
LONGEST_WAIT_SECONDS = 5


@dataclass
class Delivery:
    """`problems` has a sentence for each cause that left messages undelivered."""

    sent: int = 0
    waiting: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass
class _Destination:
    notifier: Notifier
    ready_at: float = 0
    failures: int = 0
    queue: list[str] = field(default_factory=list)


class Outbox:
    """Delivers at least once: a process killed between a service's answer and our note of it repeats one message.

    Processes may share the records. Each leases the message that it is sending, and others take it over after
    `lease_seconds`. A process that is known to be the only one passes 0. Outboxes that are given the same `shared`
    records pass on each piece of news once between them.
    """

    def __init__(
        self, records: Records, notifiers: Sequence[Notifier], lease_seconds: float = 120, shared: Records | None = None
    ) -> None:
        self._destinations = {notifier.name: _Destination(notifier) for notifier in notifiers}
        if len(self._destinations) < len(notifiers):
            raise OptionError("Two notifiers have the same name; give each a name of its own.")
        self._waiting, self._sent = records.part("waiting"), records.part("sent")
        self._leases, self._upkeep = records.part("leases"), records.part("upkeep")
        self._told, self._incidents = (shared or records).part("told"), records.part("incidents")
        self._lease_seconds = lease_seconds

    def submit(self, findings: Iterable[Finding]) -> None:
        """Stores a message for each notifier whose threshold a finding meets, unless it has had that news."""
        for finding in sorted(findings, key=lambda each: -each.score):
            for name, destination in self._destinations.items():
                # Two services may give one name to different addresses.
                news = f"{name} {destination.notifier.fingerprint} {finding.key}"
                if finding.score < destination.notifier.min_score or self._told.get(news):
                    continue
                # Format 1 had no cases, and kept a message under its row's id.
                if finding.change != "opened" or not self._sent.get(f"{name} {finding.id}"):
                    message = {"notifier": name, "finding": asdict(finding), "submitted": time.time(), "attempts": 0}
                    self._waiting.insert(f"{name} {finding.key}", message)
                self._told.put(news, {"time": time.time()})  # Last, so that a kill loses nothing.

    def resolve(self, is_closed: Callable[[str, float, float], bool], seconds: float = 30) -> list[str]:
        """Tells services that keep incidents of the cases that have closed, and returns any problem.

        `is_closed` takes a case, the time of its last alert, and when that was sent.
        """
        deadline, incidents = time.monotonic() + seconds, self._incidents.all()
        busy = {message["finding"].get("case") for message in self.waiting()} if incidents else set()
        for key, incident in incidents.items():
            finding, destination = Finding(**incident["finding"]), self._destinations.get(incident["notifier"])
            if not destination or finding.case in busy or not is_closed(finding.case, finding.time, incident["time"]):
                continue
            if destination.ready_at > min(deadline, time.monotonic() + LONGEST_WAIT_SECONDS):
                break
            time.sleep(max(destination.ready_at - time.monotonic(), 0))
            try:
                destination.notifier.send(finding, closing=True)
            except ServiceError as error:
                return [str(error)]
            destination.ready_at = time.monotonic() + destination.notifier.interval_seconds
            self._incidents.delete(key)
        return []

    def waiting(self) -> list[Record]:
        """Undelivered messages of any notifier: notifier, finding, submitted, attempts and, once tried, problem."""
        return list(self._waiting.all().values())

    def deliver(self, seconds: float = 60) -> Delivery:
        """Sends for about `seconds` at most, worst findings first. A service's failure is reported, not raised."""
        deadline = time.monotonic() + seconds
        dropped = self._forget_old()
        self._fill_queues()
        sent = 0
        while busy := [destination for destination in self._destinations.values() if destination.queue]:
            destination = min(busy, key=lambda each: each.ready_at)
            wait = max(destination.ready_at - time.monotonic(), 0)
            if wait > min(LONGEST_WAIT_SECONDS, deadline - time.monotonic()):
                break
            time.sleep(wait)
            key = destination.queue.pop(0)
            with self._lease(key) as held:
                if held and self._send(destination, key):
                    sent += 1
        left = [message for message in self.waiting() if message["notifier"] in self._destinations]
        problems = sorted({message["problem"] for message in left if "problem" in message})
        if dropped:
            problems.append(f"Messages that no destination would take were dropped ({dropped}); see them in triage.")
        return Delivery(sent, len(left), problems)

    def _fill_queues(self) -> None:
        # Those tried least come first, so that one which a service always fails on holds up no others.
        ordered = sorted(
            self._waiting.all().items(), key=lambda item: (item[1]["attempts"], -item[1]["finding"]["score"])
        )
        for name, destination in self._destinations.items():
            destination.queue = [
                key
                for key, message in ordered
                if message["notifier"] == name and message.get("rejected_by") != destination.notifier.fingerprint
            ]

    def _send(self, destination: _Destination, key: str) -> bool:
        message = self._waiting.get(key)
        if not message or self._sent.get(key):
            self._waiting.delete(key)
            return False
        notifier, finding = destination.notifier, Finding(**message["finding"])
        pause = notifier.interval_seconds
        try:
            notifier.send(finding)
        except RejectedError as error:
            self._note_failure(key, {**message, "rejected_by": notifier.fingerprint}, error)
            return False
        except UnavailableError as error:
            pause = max(error.retry_after, BACKOFF_SECONDS[min(destination.failures, len(BACKOFF_SECONDS) - 1)])
            destination.failures += 1
            destination.queue.append(key)
            self._note_failure(key, message, error)
            return False
        finally:
            destination.ready_at = time.monotonic() + pause
        destination.failures = 0
        if finding.case and notifier.closing(finding):
            self._keep_open(notifier, finding)
        self._sent.put(key, {"time": time.time()})
        self._waiting.delete(key)
        return True

    def _keep_open(self, notifier: Notifier, finding: Finding) -> None:
        key = f"{notifier.name} {finding.case}"
        if not (known := self._incidents.get(key)) or known["finding"]["time"] <= finding.time:
            self._incidents.put(key, {"notifier": notifier.name, "finding": asdict(finding), "time": time.time()})

    def _note_failure(self, key: str, message: Record, error: ServiceError) -> None:
        self._waiting.put(key, {**message, "attempts": message["attempts"] + 1, "problem": str(error)})

    @contextmanager
    def _lease(self, key: str) -> Iterator[bool]:
        """An abandoned lease is passed over, not replaced, so that two processes cannot both take it over."""
        for turn in itertools.count():
            lease = f"{key} {turn}"
            if self._leases.insert(lease, {"time": time.time()}):
                break
            holder = self._leases.get(lease)
            if not holder or time.time() - holder["time"] < self._lease_seconds:
                yield False
                return
        try:
            yield True
        finally:
            self._leases.delete(lease)

    def _forget_old(self) -> int:
        """Once a day, since it reads every record. Returns how many messages that nobody will take were dropped."""
        today = math.floor(time.time() / DAY)
        if self._upkeep.get("tidied") == {"day": today}:
            return 0
        for records in (self._sent, self._leases, self._told):
            _delete_old(records, "time")
        dropped = _delete_old(self._waiting, "submitted", self._is_unwanted)
        self._upkeep.put("tidied", {"day": today})
        return dropped

    def _is_unwanted(self, message: Record) -> bool:
        destination = self._destinations.get(message["notifier"])
        return not destination or message.get("rejected_by") == destination.notifier.fingerprint


def _delete_old(records: Records, time_field: str, may_go: Callable[[Record], bool] = lambda _: True) -> int:
    oldest = time.time() - KEEP_DAYS * DAY
    old = [key for key, record in records.all().items() if record[time_field] < oldest and may_go(record)]
    records.delete(*old)
    return len(old)

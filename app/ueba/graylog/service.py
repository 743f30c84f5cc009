"""Polls until it is told to stop, and says how it is doing."""

from __future__ import annotations

import itertools
import threading
import time
from types import SimpleNamespace

import pyarrow as pa

from ueba.alerts.closing import Closing
from ueba.engine import Engine
from ueba.errors import ModelError, ServiceError, UebaError
from ueba.events.site import Site
from ueba.graylog.client import Refused
from ueba.graylog.expiry import expiry_warning, token_expiry
from ueba.graylog.findings import Dispatcher
from ueba.graylog.monitoring import Monitor, log
from ueba.graylog.poll import Batch, Poll
from ueba.graylog.search import iso
from ueba.graylog.source import Source
from ueba.notes import Notes
from ueba.options import DAY
from ueba.privacy.retention import retain_daily
from ueba.store.base import Store

LAG_SECONDS = 10  # most messages are searchable by then, and need not be fetched as late ones
NOTES_EVERY_SECONDS = 900
LONGEST_PAUSE_SECONDS = 300


class _Stopping(Exception):
    """The service was told to stop while it waited to search."""


class Service:
    def __init__(self, settings: SimpleNamespace, store: Store) -> None:
        self.stopping = threading.Event()
        self.monitor = Monitor(settings.model, patience=max(900, 3 * settings.poll))
        self._settings, self._notes = settings, Notes()
        self._engine, self._source = Engine(store, self._notes), Source(settings, store, self._pause)
        self._dispatcher, self._token_check_due = Dispatcher(settings, store, self._source.graylog), 0.0

    def site(self) -> Site:
        return self._source.site

    def once(self) -> None:
        """Handles what is there. Raises if anything is left undelivered."""
        problems = self._poll(0, last=True)
        self._log_notes()
        if problems:
            raise ServiceError(problems[0])

    def forever(self) -> None:
        """A failure is logged and tried again, unless it shows at once that the settings are wrong."""
        failures, notes_due = 0, 0.0
        for number in itertools.count():
            try:
                for problem in self._poll(number, last=False):
                    log("warning", problem)
                failures = 0
            except _Stopping:
                break
            except UebaError as error:
                refused = isinstance(error, Refused) and error.status in (401, 403, 404)
                starting = number == 0 and not self.monitor.values["last_success_timestamp_seconds"]
                if starting and (refused or isinstance(error, ModelError)):
                    raise
                failures += 1
                self.monitor.failed(str(error))
                log("error", str(error), failures=failures)
            # Arrow's allocator keeps what a poll has freed, and its scattered pages would add up over weeks.
            pa.default_memory_pool().release_unused()
            if time.monotonic() >= notes_due:
                notes_due = time.monotonic() + NOTES_EVERY_SECONDS
                self._log_notes()
            backed_off = min(self._settings.poll * 2 ** min(failures, 4), LONGEST_PAUSE_SECONDS)
            if self.stopping.wait(max(self._settings.poll, backed_off)):
                break
        self._log_notes()
        log("info", "Stopped.")

    def _poll(self, number: int, *, last: bool) -> list[str]:
        """Returns what keeps findings and notifications from being delivered."""
        lag, notifying_seconds = (0, 300) if last else (LAG_SECONDS, 10)
        try:
            self._check_token()
            retain_daily(self._engine.store)  # Before the poll opens the checkpoint, which this may rewrite.
            poll = Poll(self._settings, self._engine, self._source, self._dispatcher)
            for batch in poll.batches(number, until=round((time.time() - lag) * 1000)):
                self._report(batch, poll.model.bundle.version)
                if self.stopping.is_set():
                    break
            self._dispatcher.tidy()
        finally:
            delivery = self._dispatcher.outbox.deliver(1 if self.stopping.is_set() else notifying_seconds)
            self.monitor.values["notifications_total"] += delivery.sent
            self.monitor.values["notifications_waiting"] = delivery.waiting
        problems = delivery.problems + self._dispatcher.outbox.resolve(Closing(self._engine.store).is_closed, seconds=5)
        if not self.stopping.is_set():
            self._dispatcher.send_case_work()
            problems += self._dispatcher.confirm(last=last)
            self.monitor.values["findings_unconfirmed"] = self._dispatcher.unconfirmed
        return problems

    def _pause(self, seconds: float) -> None:
        self.monitor.values["heap_wait_seconds_total"] += seconds
        if self.stopping.wait(seconds):
            raise _Stopping

    def _check_token(self) -> None:
        if time.monotonic() >= self._token_check_due:
            expiry = token_expiry(self._source.graylog)
            self._token_check_due = time.monotonic() + DAY
            self.monitor.values["token_expiry_timestamp_seconds"] = expiry or 0
            if warning := expiry_warning(expiry):
                log("warning", warning)

    def _report(self, batch: Batch, version: int) -> None:
        counts = {
            "messages": batch.messages,
            "late_messages": batch.late,
            "rows_scored": batch.rows,
            "findings": batch.findings,
        }
        values = self.monitor.values
        if batch.messages or batch.rows or version != values["model_version"]:
            log("info", "Scored.", **counts, until=iso(batch.position), model=f"{self._settings.model}:{version}")
        for name, count in counts.items():
            values[f"{name}_total"] += count
        values.update(cursor_timestamp_seconds=batch.position / 1000, model_version=version)
        self.monitor.succeeded()

    def _log_notes(self) -> None:
        for note in self._notes.drain():
            log("warning" if note.warning else "info", str(note))

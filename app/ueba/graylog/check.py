"""Tries each link between Graylog and ueba, and says which is broken."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import NamedTuple

from ueba.errors import InputError, ServiceError, UebaError
from ueba.features.inspection import Inspection
from ueba.graylog.expiry import expiry_warning, token_expiry
from ueba.graylog.fields import Fields
from ueba.graylog.findings import NO_STREAM, configured_notifiers
from ueba.graylog.messages import Messages
from ueba.graylog.search import HOUR_MS, iso
from ueba.graylog.sender import NOT_FOUND, Route
from ueba.graylog.setup import supported_version
from ueba.graylog.source import Source
from ueba.graylog.stream import TITLE, findings_stream
from ueba.notes import Notes
from ueba.store.base import Store

SAMPLE_DAYS, SAMPLE_MESSAGES = 7, 20_000


class Result(NamedTuple):
    check: str
    passed: bool
    detail: str


class Checks:
    def __init__(self, settings: SimpleNamespace, store: Store) -> None:
        self._settings, self._store, self._source = settings, store, Source(settings, store)

    def results(self) -> Iterator[Result]:
        """A check that builds on one that failed is left out."""
        yield (token := _result("token", self._token))
        if token.passed:
            yield (streams := _result("streams", self._streams))
            if streams.passed:
                yield _result("fields", self._fields)
            yield _result("findings", self._findings)
            yield _result("gelf", self._gelf)
        yield _result("notifiers", self._notifiers)
        yield _result("model", self._model)

    def _token(self) -> str:
        major, minor = supported_version(self._source.graylog)
        expiry = token_expiry(self._source.graylog)
        until = f" until {iso(round(expiry * 1000))[:10]}" if expiry else ""
        return expiry_warning(expiry) or f"Graylog {major}.{minor} accepts the token{until}."

    def _streams(self) -> str:
        for stream in self._settings.streams or [None]:
            messages = Messages(self._source.graylog, Fields([]), [stream] if stream else [], self._settings.query, 1)
            if not any(messages.exceed(start, start + HOUR_MS, 0) for start in _recent_hours()):
                what = f"The stream {stream} has" if stream else "The readable streams have"
                raise InputError(f"{what} no match in {SAMPLE_DAYS} days; check the id, the query and the sharing.")
        return "They are readable, and hold recent messages."

    def _fields(self) -> str:
        inspection, messages = Inspection(self._source.site, Notes()), self._source.messages()
        read = 0
        for start in _recent_hours():
            events = next(messages.events(start, start + HOUR_MS))
            if len(events):
                inspection.add(events)
            if (read := read + len(events)) >= SAMPLE_MESSAGES:
                break
        rows = inspection.finish().to_pylist()
        known = ", ".join(
            f"{row['rows']:,} as {row['source']}" for row in rows if row["outcome"] == "recognised" and row["rows"]
        )
        if not known:
            raise InputError(
                f"None of {read:,} recent messages is a person's event; check the streams, or add a mapping."
            )
        activities = ", ".join(row["reason"] for row in rows if row["outcome"] == "found")
        return f"Of {read:,} recent messages, understood {known}. Activities: {activities}."

    def _gelf(self) -> str:
        route = Route(self._settings, self._source.graylog, findings_stream(self._source.graylog))
        if not route.is_clear():
            raise ServiceError(f"A test message was sent, and {NOT_FOUND}")
        return "A test message was sent, and found by a search."

    def _findings(self) -> str:
        graylog = self._source.graylog
        if stream := findings_stream(graylog):
            if not stream.key:
                raise ServiceError(f"Any log sender can write to the stream {TITLE}; run setup again.")
        elif graylog.if_offered("streams") is None:
            return "Streams cannot be listed, so findings reach theirs only with its key in UEBA_GELF_KEY."
        else:
            raise ServiceError(NO_STREAM)
        return f"They go to the stream {TITLE}, with links to {self._settings.page_url or 'its search page'}."

    def _notifiers(self) -> str:
        names = ", ".join(notifier.name for notifier in configured_notifiers(self._settings))
        return f"Set, and not tried: {names}." if names else "None is set, so findings go only to Graylog."

    def _model(self) -> str:
        if self._settings.model not in self._store.models():
            return f"There is no model {self._settings.model} yet; `ueba graylog train` makes it."
        bundle = self._store.open(self._settings.model)
        return f"Version {bundle.version} of {bundle.model} scores {bundle.info['report']['level']} rows."


def _result(name: str, check: Callable[[], str]) -> Result:
    try:
        return Result(name, True, check())
    except UebaError as error:
        return Result(name, False, str(error))


def _recent_hours() -> range:
    newest = round(time.time() * 1000) - HOUR_MS
    return range(newest, newest - SAMPLE_DAYS * 24 * HOUR_MS, -HOUR_MS)

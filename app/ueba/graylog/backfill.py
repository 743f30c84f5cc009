"""Trains a model on Graylog's history."""

from __future__ import annotations

import itertools
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from ueba.engine import Engine
from ueba.errors import InputError, ModelError
from ueba.features.builder import FeatureBuilder
from ueba.graylog.reduce import Reducer
from ueba.graylog.search import iso
from ueba.graylog.source import Source
from ueba.notes import Notes
from ueba.options import DAY, FEATURES, TRAIN, parse_options
from ueba.store.base import Bundle, Store

CHOICES = "graylog training"
SAMPLE_PAGES = 5


def train(settings: SimpleNamespace, store: Store, notes: Notes) -> Bundle:
    """Publishes a new version, which a running service takes up at its next poll."""
    choices = _choices(settings, store)
    features = {option.name: choices[option.name] for option in FEATURES}
    until = time.time() // DAY * DAY if settings.until is None else settings.until
    if features["level"] == "window":
        until -= until % features["span"]  # part of a window would look like a quiet one
    start, end = round(max(until - settings.days * DAY, 0) * 1000), round(until * 1000)

    def pause(seconds: float) -> None:
        notes.progress("Waiting for Graylog to drop earlier results, as its export API is not available")
        time.sleep(seconds)

    source = Source(settings, store, pause)
    messages = source.messages()
    sample = list(itertools.islice(filter(len, messages.events(start, end)), SAMPLE_PAGES))
    if not sample:
        raise InputError(f"Graylog has no messages from {iso(start)} to {iso(end)}; check streams, query and until.")
    source.canonical(sample, Notes())  # settles the own domain, so that the service spells users alike

    site, read = source.site, 0
    builder = FeatureBuilder(site, notes, **features)
    reducing = settings.reduce and features["level"] == "window"
    for events in (Reducer(messages, site, notes) if reducing else messages).events(start, end):
        if len(events):
            builder.add(events)
            read += len(events)
            notes.progress(f"Read {read:,} rows, up to {iso(round(events['_time'][-1].as_py() * 1000))[:10]}")
    bundle = Engine(store, notes).train(builder.finish(), **{option.name: choices[option.name] for option in TRAIN})
    store.records("settings").put(f"{CHOICES} {settings.model}", {"model": bundle.id, "choices": choices})
    return bundle


def _choices(settings: SimpleNamespace, store: Store) -> dict[str, Any]:
    """The settings, else what the model in use was trained with, else the defaults."""
    choices = parse_options((*FEATURES, *TRAIN), {"model": settings.model})
    with suppress(ModelError):
        current = store.open(settings.model)
        report, last = current.info["report"], store.records("settings").get(f"{CHOICES} {settings.model}")
        if report["level"] != "table" and settings.level in (None, report["level"]):
            choices.update({name: report[name] for name in ("level", "span", "budget") if report[name]})
            choices.update(last["choices"] if last and last["model"] == current.id else {})
    given = {name: getattr(settings, name, None) for name in choices}
    return {**choices, **{name: value for name, value in given.items() if value is not None}}

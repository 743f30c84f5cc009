"""Shortcuts from raw rows or files to canonical events."""

import pyarrow as pa

from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.files.reading import read_batches
from ueba.notes import Notes

NOON = 1_772_452_800  # 2 March 2026


def table(rows):
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: [row.get(name) for row in rows] for name in names})


def normalise(batches, site=None, notes=None):
    """Returns the events as dicts, under their users' final names, without empty fields or a plain success.

    Those written on several lines, or without a user, come last.
    """
    normaliser = Normaliser(site or Site(), notes or Notes())
    events = [event for batch in batches for event in normaliser(batch).to_pylist()]
    renames = normaliser.finish()
    events += [event for batch in normaliser.held_back() for event in batch.to_pylist()]
    for event in events:
        event["user"] = renames.get(event["user"], event["user"])
    return [
        {name: value for name, value in event.items() if value is not None and (name, value) != ("action", "success")}
        for event in events
        if event["user"]
    ]


def events_in(paths, site=None, notes=None):
    notes = notes or Notes()
    return normalise(read_batches(paths, notes), site, notes)


def users_of(names, site=None, notes=None):
    rows = [{"_time": NOON, "user": name, "activity": "logon"} for name in names]
    return [event["user"] for event in normalise([table(rows)], site, notes)]


def features(batches, site=None, notes=None):
    builder = FeatureBuilder(site or Site(), notes or Notes())
    for batch in batches:
        builder.add(batch)
    return builder.finish().to_pylist()


def said(notes):
    return " ".join(map(str, notes))

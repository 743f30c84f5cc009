"""Small canonical batches, and rows built from them."""

import pyarrow as pa

from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes

MONDAY = 1_767_571_200  # 5 January 2026, 00:00 UTC


def event(seconds=0, activity="logon", user="ana", **fields):
    return {"_time": MONDAY + seconds, "user": user, "activity": activity, **fields}


def table(events):
    """With only the columns that these events use."""
    names = dict.fromkeys(name for one in events for name in one)
    return pa.table({name: [one.get(name) for one in events] for name in names})


def canonical(events):
    def typed(column):
        if pa.types.is_integer(column.type):
            return column.cast(pa.float64())
        return column.dictionary_encode() if column.type == pa.string() else column

    plain = table(events)
    return pa.table(list(map(typed, plain.columns)), plain.column_names)


def build(*batches, site=None, notes=None, **options):
    builder = FeatureBuilder(site or Site(), Notes() if notes is None else notes, **options)
    for events in batches:
        builder.add_canonical(canonical(events))
    return builder.finish()


def only_row(*events, **options):
    (row,) = build(events, **options).to_pylist()
    return row

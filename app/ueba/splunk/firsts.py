"""When each user first met each thing, as far as some window rows show."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import numbers, texts
from ueba.errors import InputError
from ueba.features import tallies
from ueba.features.columns import OTHERS, kinds_in, values_column


def first_seen(rows: pa.Table, fields: Sequence[str]) -> pa.Table:
    """One row per `user`, `kind`, `field` and `name`, newest first: its first `_time`, and its `events` in all.

    Whatever a user's earliest row holds is left out, since no earlier row shows that it was new.
    """
    if not {"_time", "user", "span"} <= set(rows.column_names):
        raise InputError("The rows lack _time, user or span; give window rows, as uebafeatures makes them.")
    users, times = texts(rows, "user"), pa.array(numbers(rows, "_time"))
    meetings = [
        _meetings(rows[column], users, times, kind, field)
        for kind in kinds_in(rows.column_names)
        for field in fields
        if (column := values_column(kind, field)) in rows.column_names
    ]
    if not meetings:
        return pa.table({})
    keys = ["user", "kind", "field", "name"]
    things = pa.concat_tables(meetings).group_by(keys).aggregate([("_time", "min"), ("count", "sum")])
    things = things.rename_columns({"_time_min": "_time", "count_sum": "events"})
    starts = pa.table({"user": users, "start": times}).group_by("user").aggregate([("start", "min")])
    start = starts["start_min"].take(pc.index_in(things["user"], starts["user"]))
    new = things.filter(pc.and_(pc.greater(things["_time"], start), pc.not_equal(things["name"], OTHERS)))
    return new.sort_by([("_time", "descending"), *((key, "ascending") for key in keys)])


def _meetings(column: pa.ChunkedArray, users: pa.Array, times: pa.Array, kind: str, field: str) -> pa.Table:
    met = tallies.parse(column)
    return pa.table(
        {
            "user": users.take(met.row),
            "kind": pa.repeat(kind, len(met.row)),
            "field": pa.repeat(field, len(met.row)),
            "name": pa.array(met.names, pa.string()).take(met.code),
            "_time": times.take(met.row),
            "count": met.count,
        }
    )

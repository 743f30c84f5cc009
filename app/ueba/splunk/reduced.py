"""Takes apart the rows in which ueba_stats sends events to the search head.

A row's `ueba_form` says what it stands for:

    whole    `count` identical events, with all their fields and their text
    listed   one event for each of its `ueba_records`, which are a time and a digest of the text
    summed   `count` like events, whose amounts are added up
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array, numbers, texts, with_columns
from ueba.events.normalise import reads_field
from ueba.events.site import Site
from ueba.files.flatten import flatten_objects
from ueba.files.nested import parse_object
from ueba.splunk.chunks import as_lists

SUMMED = (
    *("bytes", "bytes_in", "bytes_out", "size", "file_size", "object_size"),
    *("attachments", "links", "recipient_count"),
)
_BATCH_ROWS = 10_000
_ANY_SOURCES_ID = "gl2_message_id"  # the one raw field that every mapping takes for an event_id


class Restorer:
    """Gives events those of their own fields that a mapping reads. A cloud's records have thousands of others."""

    def __init__(self, site: Site) -> None:
        self._is_read = cache(reads_field(site))

    def __call__(self, rows: pa.Table) -> Iterator[pa.Table]:
        for start in range(0, len(rows), _BATCH_ROWS):
            batch = rows.slice(start, _BATCH_ROWS)
            objects = map(parse_object, batch["ueba_event"].to_pylist())
            read = ({name: value for name, value in each.items() if self._is_read(name)} for each in objects)
            yield _events(batch, flatten_objects(read, "An event's fields"))


def _events(rows: pa.Table, fields: pa.Table) -> pa.Table:
    form = texts(rows, "ueba_form").to_numpy(zero_copy_only=False)
    records = as_array(as_lists(rows["ueba_records"] if "ueba_records" in rows.column_names else pa.nulls(len(rows))))
    listed = pc.list_value_length(records).fill_null(0).to_numpy()
    copies = np.select([form == "whole", form == "listed"], [numbers(rows, "count"), listed], 1)
    origin = np.repeat(np.arange(len(rows)), copies.astype(np.int64))
    events = fields.take(origin)

    def each(name: str) -> pa.Array:
        return texts(rows, name).take(origin)

    is_listed, is_summed = form[origin] == "listed", form[origin] == "summed"
    ids = records.flatten().take(pa.array(is_listed.cumsum() - 1, mask=~is_listed)).cast(pa.large_string())
    added = {
        "_time": pc.coalesce(pc.list_element(pc.split_pattern(ids, " "), 0), each("first_time")),
        _ANY_SOURCES_ID: pc.coalesce(ids, texts(events, _ANY_SOURCES_ID)),
    }
    for name in ("count", "first_time", "last_time", *SUMMED):
        added[name] = pc.if_else(is_summed, each(name), texts(events, name))
    return with_columns(events, {name: column.cast(pa.string()) for name, column in added.items()})

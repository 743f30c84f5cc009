"""Takes apart the rows in which ueba_stats sends events to the search head.

A row's `ueba_form` says what it stands for:

    whole    `count` identical events, with all their fields and their text
    listed   one event for each of its `ueba_records`, which are a time and a digest of the text
    summed   `count` like events, whose amounts are added up
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array, numbers, texts, with_columns
from ueba.files.flatten import flatten_objects
from ueba.files.nested import parse_object
from ueba.splunk.chunks import as_lists

SUMMED = (
    *("bytes", "bytes_in", "bytes_out", "size", "file_size", "object_size"),
    *("attachments", "links", "recipient_count"),
)
_ANY_SOURCES_ID = "gl2_message_id"  # the one raw field that every mapping takes for an event_id


def restore(rows: pa.Table) -> pa.Table:
    """Gives events their own fields again. Rows of any other search stay as they are."""
    if "ueba_form" not in rows.column_names:
        return rows
    form = texts(rows, "ueba_form").to_numpy(zero_copy_only=False)
    records = as_array(as_lists(rows["ueba_records"] if "ueba_records" in rows.column_names else pa.nulls(len(rows))))
    listed = pc.list_value_length(records).fill_null(0).to_numpy()
    copies = np.select([form == "whole", form == "listed"], [numbers(rows, "count"), listed], 1)
    origin = np.repeat(np.arange(len(rows)), copies.astype(np.int64))
    events = flatten_objects(map(parse_object, rows["ueba_event"].to_pylist()), "An event's fields").take(origin)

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

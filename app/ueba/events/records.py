"""Makes one event of a record that was written on several lines."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ueba.arrays.runs import Runs
from ueba.events.distinct import codes
from ueba.files.columns import is_valid

RECORD, RANK = "record", "rank"
_LONGEST_GAP = 120  # seconds; after that a process id may be another process's


def joined_lines(columns: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], np.ndarray]:
    """Fills in each line's empty cells from the lesser lines of its record. Also gives a mask of the lesser lines."""
    key, time, rank = codes(columns[RECORD]), columns["_time"].to_numpy(), columns[RANK].to_numpy()
    order = np.lexsort((time, key))
    record = np.empty(len(key), np.int64)
    record[order] = Runs.of(key[order], np.cumsum(np.diff(time[order], prepend=0) > _LONGEST_GAP)).of_row
    order = np.lexsort((time, rank, record))
    lesser = rank > rank[order[Runs.of(record[order]).starts]][record]
    donors = order[lesser[order]][::-1]  # Of several, the one that is assigned last stays.

    def filled(column: pa.Array) -> pa.Array:
        given, donor = is_valid(column), np.full(len(key), -1)
        having = donors[given[donors]]
        donor[record[having]] = having
        wanting = ~given & (donor[record] >= 0)
        return column.take(np.where(wanting, donor[record], np.arange(len(key)))) if wanting.any() else column

    # A count is of its own line alone.
    return {name: column if name == "count" else filled(column) for name, column in columns.items()}, lesser

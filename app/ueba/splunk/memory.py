"""What one scheduled run hands to the next, so that events read in slices give what they would give at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array
from ueba.events.exclusions import Exclusions
from ueba.events.pseudonyms import Pseudonyms
from ueba.splunk.schedule import READ
from ueba.splunk.search import Search


class Memory:
    """Tables that are saved together or not at all. Each is filed under its topic and the time that it is about.

    They have real names, so masking encrypts them.
    """

    def __init__(self, search: Search, job: str, *, masks: bool) -> None:
        self._pseudonyms, self._masks, self.exclusions = Pseudonyms(search.store), masks, Exclusions(search.store)
        self.now, self._store, self._job = search.now, search.store, job
        self._saved = search.store.checkpoint(job, READ)
        self.info: Mapping[str, Any] = self._saved.info if self._saved else {}
        self._changed: dict[str, bytes | None] = {}

    def files(self, topic: str) -> Iterator[tuple[str, int]]:
        """Each name, `topic/time` or `topic/time/more`, with its time."""
        for name in dict.fromkeys([*(self._saved.names if self._saved else ()), *self._changed]):
            if name.startswith(f"{topic}/") and self._changed.get(name, True):
                yield name, int(name.split("/")[1])

    def get(self, name: str) -> pa.Table | None:
        saved = self._saved
        data = self._changed[name] if name in self._changed else saved.read(name) if saved and name in saved else None
        return pa.ipc.open_stream(self._pseudonyms.decrypt(data)).read_all() if data else None

    def put(self, name: str, table: pa.Table) -> None:
        coded = [as_array(each).dictionary_encode() if each.type == pa.string() else each for each in table.columns]
        table, sink = pa.table(coded, table.column_names).combine_chunks(), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        data = sink.getvalue().to_pybytes()
        self._changed[name] = self._pseudonyms.encrypt(data) if self._masks else data

    def forget(self, topic: str, start: float, end: float) -> None:
        self._changed.update({name: None for name, time in self.files(topic) if start <= time < end})

    def save(self, **info: float) -> None:
        self._store.save_checkpoint(self._job, READ, self._saved, self._changed, info)


def periods(table: pa.Table, seconds: int, column: str = "_time") -> Iterator[tuple[int, pa.Table]]:
    """The rows of each UTC hour or day, after its start."""
    starts = table[column].to_numpy() // seconds * seconds
    return ((int(start), table.filter(starts == start)) for start in np.unique(starts))

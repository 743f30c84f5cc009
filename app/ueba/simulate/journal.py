"""Collects simulated events as arrays of codes, and turns them into canonical tables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.simulate.world import CITIES

TEXT_FIELDS = (
    *("user", "activity", "action", "src", "dest", "process", "command"),
    *("url_domain", "recipient_domain", "file_type", "country", "city"),
)
NUMBER_FIELDS = ("count", "bytes", "attachments", "links", "recipient_count", "lat", "lon", "sensitivity")
NO_TEXT = -1

Columns = dict[str, np.ndarray]


class Names:
    """One numbering of every text in the simulation."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._array = pa.array([], pa.string())

    def __call__(self, names: str | Iterable[str]) -> np.ndarray:
        """The codes of several names, or of the words in one string."""
        listed = names.split() if isinstance(names, str) else names
        return np.array([self._codes.setdefault(name, len(self._codes)) for name in listed], np.int32)

    def decode(self, codes: np.ndarray) -> pa.DictionaryArray:
        if len(self._array) < len(self._codes):
            self._array = pa.array(list(self._codes))
        used = np.zeros(len(self._codes) + 1, bool)  # the spare place takes NO_TEXT
        used[codes] = True
        used = used[:-1]
        indices = pa.array((np.cumsum(used, dtype=np.int32) - 1)[codes], mask=codes == NO_TEXT)
        return pa.DictionaryArray.from_arrays(indices, self._array.filter(pa.array(used)))


class Journal:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.blocks: list[Columns] = []

    def add(self, times: np.ndarray, users: Any, activity: str, city: Any = None, **fields: Any) -> None:
        """Adds one event per time. A field is one value or one per event; text is a string or codes."""
        fields = {"_time": np.floor(times), "user": users, "activity": activity, "action": "success", **fields}
        if city is not None:
            fields["city"] = self.names(place.name for place in CITIES)[city]
            fields["country"] = self.names(place.country for place in CITIES)[city]
            fields["lat"], fields["lon"] = np.array([(place.lat, place.lon) for place in CITIES]).T[:, city]
        coded = {name: self.names([value]) if isinstance(value, str) else value for name, value in fields.items()}
        self.blocks.append({name: np.broadcast_to(value, len(times)) for name, value in coded.items()})


def select(block: Columns, keep: np.ndarray) -> Columns:
    return block if keep.all() else {name: values[keep] for name, values in block.items()}


def to_table(blocks: list[Columns], names: Names) -> pa.Table:
    """One table in order of time, null where a block lacks a field."""
    times = np.concatenate([np.empty(0), *(block["_time"] for block in blocks)])
    order = np.argsort(times, kind="stable")
    ends = np.cumsum([len(block["_time"]) for block in blocks])
    codes, numbers = np.empty(len(times), np.int32), np.empty(len(times))

    def gather(name: str, scratch: np.ndarray, absent: float) -> np.ndarray:
        for block, part in zip(blocks, np.split(scratch, ends)):
            part[:] = block.get(name, absent)
        return scratch[order]

    columns = {"_time": times[order]}
    columns.update({name: names.decode(gather(name, codes, NO_TEXT)) for name in TEXT_FIELDS})
    for name in NUMBER_FIELDS:
        values = gather(name, numbers, 1 if name == "count" else np.nan)
        columns[name] = pa.array(values, mask=np.isnan(values))
    return pa.table(columns)

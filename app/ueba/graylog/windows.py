"""Keeps the events of recent windows, so that a window's row can be built again when it gains an event."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.site import Site
from ueba.graylog.state import State
from ueba.options import HOUR

CHUNK_ROWS = 50_000  # a poll rewrites only the last chunk
PENDING = "pending"


class OpenWindows:
    """Times are epoch seconds. A window is *pending* from gaining an event until it is taken."""

    def __init__(self, state: State, span: int, site: Site) -> None:
        self._state, self._span, self._site = state, span, site
        self._chunks = state.facts.setdefault("chunks", [])

    def add(self, events: pa.Table) -> None:
        """Takes one or more canonical events, with plain text columns."""
        times = events["_time"].to_numpy()
        if not self._chunks or self._chunks[-1]["rows"] >= CHUNK_ROWS:
            number = self._state.facts["chunk"] = self._state.facts.get("chunk", 0) + 1
            self._chunks.append({"file": f"events-{number}", "rows": 0, "first": times[0], "last": times[0]})
        chunk = self._chunks[-1]
        chunk["rows"] += events.num_rows
        chunk["first"], chunk["last"] = min(chunk["first"], times.min()), max(chunk["last"], times.max())
        self._state.append(chunk["file"], events)
        keys = pa.table({"start": self._starts(events), "user": events["user"]})
        # A window that began before the first event was read would look like a quiet one.
        keys = keys.filter(keys["start"].to_numpy() >= self._state.facts.get("begins", 0))
        self._state.append(PENDING, keys.group_by(keys.column_names, use_threads=False).aggregate([]))

    def take(self, ended_by: float) -> list[pa.Table]:
        """Every event of the pending windows that end by then."""
        pending = self._state.get(PENDING)
        if pending is None:
            return []
        ripe = pending["start"].to_numpy() + self._span <= ended_by
        self._state.put(PENDING, None if ripe.all() else pending.filter(~ripe))
        pending = pending.filter(ripe)
        starts, users = pending["start"].to_numpy(), pending["user"].unique()
        wanted = self._keys(starts, pending["user"], users)
        taken = []
        for chunk in self._chunks:
            if (
                (starts <= chunk["last"]) & (starts + self._span + HOUR > chunk["first"])
            ).any():  # A day may have 25 hours.
                events = self._state.get(chunk["file"])
                assert events is not None
                taken.append(events.filter(np.isin(self._keys(self._starts(events), events["user"], users), wanted)))
        return [events for events in taken if events.num_rows]

    def forget(self, before: float) -> None:
        """Drops the events of windows that can gain no more."""
        settled = self._site.earliest_start(before, self._span)
        for chunk in [chunk for chunk in self._chunks if chunk["last"] < settled]:
            self._chunks.remove(chunk)
            self._state.put(chunk["file"], None)

    def _starts(self, events: pa.Table) -> np.ndarray:
        return self._site.window_starts(events["_time"].to_numpy(), events["user"], self._span)

    @staticmethod
    def _keys(starts: np.ndarray, users: pa.ChunkedArray, known: pa.Array) -> np.ndarray:
        """One number for each pair. Users who are not known share the last place."""
        return starts * (len(known) + 1) + pc.index_in(users, known).fill_null(len(known)).to_numpy()

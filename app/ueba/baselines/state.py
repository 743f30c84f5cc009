"""Users' state, in shards by the leading bits of their hash, so that a search reads only those it needs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ueba.alerts.triage import pruned
from ueba.arrays.frames import Frame, array_to_table, concat, find, lookup, pack, table_to_array, take, unpack, where
from ueba.baselines.batch import TIME, USER
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.store.base import Bundle

OPEN_DAYS = {"window": 7, "event": 1, "table": 1}  # before a user's latest day, in which rows can still be replaced
USERS_PER_SHARD = 32  # at most, on average; a search pays for the whole shard of each user in it
_CACHED_SHARDS = 16  # a service that scores a few events at a time meets the same ones again
_FRAMES = ("people", "cells", "things", "alerts")
_SHARED = "state/shared"


@dataclass
class History:
    """Some users' state. Every frame has a `user` column, and `rows` are their open rows as prepared."""

    people: Frame
    cells: Frame
    things: Frame
    alerts: Frame
    rows: pa.Table

    def only(self, users: np.ndarray, *, invert: bool = False) -> History:
        """`users` are sorted."""

        def chosen(user: np.ndarray) -> np.ndarray:
            return find(users, user)[0] != invert

        frames = {name: getattr(self, name) for name in _FRAMES}
        frames = {name: where(frame, chosen(frame["user"])) for name, frame in frames.items()}
        return History(**frames, rows=_rows_where(self.rows, chosen(self.rows[USER].to_numpy())))

    def closed(self, users: np.ndarray) -> np.ndarray:
        """When each user's open rows begin; minus infinity for a stranger."""
        order = np.argsort(self.people["user"])
        return lookup(self.people["user"][order], self.people["closed"][order], users, -np.inf)

    @staticmethod
    def joined(parts: Iterable[History]) -> History:
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        frames = {name: concat(getattr(part, name) for part in parts) for name in _FRAMES}
        return History(**frames, rows=pa.concat_tables([part.rows for part in parts], promote_options="default"))

    def pack(self) -> bytes:
        arrays = {f"{name}.{column}": array for name in _FRAMES for column, array in getattr(self, name).items()}
        return pack({**arrays, "rows.": table_to_array(self.rows)})

    @staticmethod
    def unpack(packed: bytes) -> History:
        frames = _nested(unpack(packed))
        return History(rows=array_to_table(frames.pop("rows")[""]), **frames)


def shard_bits(users: int) -> int:
    return ((max(users, 1) - 1) // USERS_PER_SHARD).bit_length()


def shard_of(users: np.ndarray, bits: int) -> np.ndarray:
    return (users >> np.uint64(1) >> np.uint64(63 - bits)).astype(np.int64)


class State:
    """A model's state at its training end, overlaid by a checkpoint's and then by this run's changes.

    A checkpoint of another version of the model lends its open rows and its alerts, and nothing that it learned.
    Only a state that is `kept` will be updated. `cache` holds a few decoded shards by checksum from run to run.
    """

    def __init__(
        self,
        blank: History,
        bits: int,
        model: Bundle | None = None,
        checkpoint: Bundle | None = None,
        *,
        kept: bool = False,
        cache: dict[str, History] | None = None,
    ) -> None:
        self.bits, self.kept = bits, kept
        self._blank, self._model, self._cache = blank, model, {} if cache is None else cache
        current = bool(model and checkpoint and checkpoint.info.get("model") == model.id)
        self._checkpoint = checkpoint if current else None
        self._former = None if current else checkpoint
        self._changed: dict[str, bytes] = {}
        self._loaded: dict[int, History] = {}
        holder = self._holder(_SHARED)
        self.shared: dict[str, Frame] = _nested(unpack(holder.read(_SHARED))) if holder else {}

    def users_in(self, shards: int) -> np.ndarray:
        """Everyone in the first so many shards."""
        return np.concatenate([self._shard(shard).people["user"] for shard in range(min(shards, 1 << self.bits))])

    def load(self, users: np.ndarray) -> History:
        """`users` are sorted."""
        self._loaded, parts = {}, []
        for shard in np.unique(shard_of(users, self.bits)).tolist():
            history = self._shard(shard)
            parts.append(history.only(users))
            if self.kept:
                self._loaded[shard] = history
        return History.joined(parts)

    def update(self, users: np.ndarray, history: History) -> None:
        shard = shard_of(users, self.bits)
        for number in np.unique(shard).tolist():
            members = users[shard == number]
            others = self._shard(number).only(members, invert=True)
            self._change(number, History.joined([history.only(members), others]))

    def update_alerts(self, users: np.ndarray, ledger: Frame) -> None:
        """Replaces the alerts of these sorted users with theirs in the `ledger`."""
        shard = shard_of(users, self.bits)
        for number in np.unique(shard).tolist():
            history, members = self._shard(number), users[shard == number]
            others = take(history.alerts, ~find(members, history.alerts["user"])[0])
            alerts = concat([take(ledger, find(members, ledger["user"])[0]), others])
            self._change(number, replace(history, alerts=alerts))

    def files(self) -> dict[str, bytes | None]:
        """What to change in the checkpoint, where None removes."""
        files: dict[str, bytes | None] = {}
        if self._former:
            files = dict.fromkeys(name for name in self._former.names if name.startswith("state/"))
        if self._former or not self._model:
            untouched = (shard for shard in range(1 << self.bits) if shard_name(shard) not in self._changed)
            files.update({shard_name(shard): self._shard(shard).pack() for shard in untouched})
        shared = {f"{name}.{column}": array for name, frame in self.shared.items() for column, array in frame.items()}
        return {**files, **self._changed, _SHARED: pack(shared)}

    def _change(self, shard: int, history: History) -> None:
        alerts = pruned(history.alerts, history.closed(history.alerts["user"]))
        self._changed[shard_name(shard)] = replace(history, alerts=alerts).pack()
        self._loaded.pop(shard, None)

    def _holder(self, name: str) -> Bundle | None:
        return next((each for each in (self._checkpoint, self._model) if each and name in each.manifest["files"]), None)

    def _shard(self, shard: int) -> History:
        name = shard_name(shard)
        if shard in self._loaded:
            return self._loaded[shard]
        if name in self._changed:
            return History.unpack(self._changed[name])
        history = self._blank
        if holder := self._holder(name):
            key = holder.checksum(name)
            history = self._cache[key] = (
                self._cache.pop(key) if key in self._cache else History.unpack(holder.read(name))
            )
            if len(self._cache) > _CACHED_SHARDS:
                del self._cache[next(iter(self._cache))]
        return History.joined([*self._lent(shard), history])

    def _lent(self, shard: int) -> Iterable[History]:
        if not (self._former and self._model and self._former.info.get("level") == self._model.info["level"]):
            return
        bits = self._former.info["bits"]
        first = shard << bits >> self.bits
        for name in map(shard_name, range(first, first + (1 << max(bits - self.bits, 0)))):
            if name in self._former.names:
                former = History.unpack(self._former.read(name))
                users = np.union1d(former.rows[USER].to_numpy(), former.alerts["user"])
                former = former.only(users[shard_of(users, self.bits) == shard])
                recent = former.rows[TIME].to_numpy() >= self._model.info["report"]["last_time"] - 7 * DAY
                yield replace(self._blank, alerts=former.alerts, rows=former.rows.filter(recent))


def shard_name(shard: int) -> str:
    return f"state/{shard}"


def _rows_where(rows: pa.Table, chosen: np.ndarray) -> pa.Table:
    places = chosen.nonzero()[0]
    if len(places) == len(rows):
        return rows
    if len(places) and places[-1] - places[0] < len(places):
        # One stretch is copied several times faster than it is taken. A view would keep the whole shard in memory.
        return pa.Table.from_batches([pa.concat_batches(rows.slice(places[0], len(places)).to_batches())])
    return rows.take(places)


def _nested(arrays: Frame) -> dict[str, Frame]:
    frames: dict[str, Frame] = {}
    for key, array in arrays.items():
        name, _, column = key.partition(".")
        frames.setdefault(name, {})[column] = array
    return frames

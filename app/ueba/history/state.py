"""Users' state, in shards by the leading bits of their hash, so that a search reads only those it needs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ueba.frames import Frame, concat, pack, take, unpack
from ueba.history.batch import TIME, USER
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.store.base import Bundle

OPEN_DAYS = {"window": 7, "event": 1, "table": 1}  # before a user's latest day, in which rows can still be replaced
USERS_PER_SHARD = 128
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
        frames = (getattr(self, name) for name in _FRAMES)
        chosen = (take(frame, np.isin(frame["user"], users, invert=invert)) for frame in frames)
        rows = self.rows.filter(np.isin(self.rows[USER].to_numpy(), users, invert=invert))
        return History(**dict(zip(_FRAMES, chosen)), rows=rows)

    @staticmethod
    def joined(parts: Iterable[History]) -> History:
        parts = list(parts)
        frames = {name: concat(getattr(part, name) for part in parts) for name in _FRAMES}
        return History(**frames, rows=pa.concat_tables([part.rows for part in parts], promote_options="default"))

    def pack(self) -> bytes:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.rows.schema) as stream:
            stream.write_table(self.rows.combine_chunks())
        arrays = {f"{name}.{column}": array for name in _FRAMES for column, array in getattr(self, name).items()}
        return pack({**arrays, "rows.": np.frombuffer(sink.getvalue(), np.uint8)})

    @staticmethod
    def unpack(packed: bytes) -> History:
        frames = _nested(unpack(packed))
        rows = pa.ipc.open_stream(pa.py_buffer(frames.pop("rows")[""])).read_all()
        rows.validate(full=True)  # An imported model is no more trusted than any other file.
        return History(**frames, rows=rows)


def shard_bits(users: int) -> int:
    return ((max(users, 1) - 1) // USERS_PER_SHARD).bit_length()


def shard_of(users: np.ndarray, bits: int) -> np.ndarray:
    return (users >> np.uint64(1) >> np.uint64(63 - bits)).astype(np.int64)


class State:
    """A model's state at its training end, overlaid by a checkpoint's and then by this run's changes.

    A checkpoint of another version of the model lends its open rows and its alerts, and nothing that it learned.
    """

    def __init__(
        self, blank: History, bits: int, model: Bundle | None = None, checkpoint: Bundle | None = None
    ) -> None:
        self.bits = bits
        self._blank, self._model = blank, model
        current = bool(model and checkpoint and checkpoint.info.get("model") == model.id)
        self._checkpoint, self._former = (checkpoint, None) if current else (None, checkpoint)
        self._changed: dict[str, bytes] = {}
        self._read: dict[int, History] = {}
        packed = self._file(_SHARED)
        self.shared: dict[str, Frame] = _nested(unpack(packed)) if packed else {}

    def users_in(self, shards: int) -> np.ndarray:
        """Everyone in the first so many shards."""
        return np.concatenate([self._shard(shard).people["user"] for shard in range(min(shards, 1 << self.bits))])

    def load(self, users: np.ndarray) -> History:
        shards = np.unique(shard_of(users, self.bits)).tolist()
        self._read = {shard: self._shard(shard) for shard in shards}
        return History.joined([self._blank, *(history.only(users) for history in self._read.values())])

    def update(self, users: np.ndarray, history: History) -> None:
        shard = shard_of(users, self.bits)
        for number in np.unique(shard).tolist():
            members = users[shard == number]
            others = self._shard(number).only(members, invert=True)
            self._changed[_shard_name(number)] = History.joined([history.only(members), others]).pack()
            self._read.pop(number, None)

    def files(self) -> dict[str, bytes | None]:
        """What to change in the checkpoint, where None removes."""
        files: dict[str, bytes | None] = {}
        if self._former:
            files = dict.fromkeys(name for name in self._former.names if name.startswith("state/"))
            untouched = (shard for shard in range(1 << self.bits) if _shard_name(shard) not in self._changed)
            files.update({_shard_name(shard): self._shard(shard).pack() for shard in untouched})
        shared = {f"{name}.{column}": array for name, frame in self.shared.items() for column, array in frame.items()}
        return {**files, **self._changed, _SHARED: pack(shared)}

    def _file(self, name: str) -> bytes | None:
        holders = [bundle for bundle in (self._checkpoint, self._model) if bundle and name in bundle.names]
        return self._changed.get(name) or (holders[0].read(name) if holders else None)

    def _shard(self, shard: int) -> History:
        if shard not in self._read:
            name = _shard_name(shard)
            packed = self._file(name)
            history = History.unpack(packed) if packed else self._blank
            return history if name in self._changed else History.joined([*self._lent(shard), history])
        return self._read[shard]

    def _lent(self, shard: int) -> Iterable[History]:
        if not (self._former and self._model and self._former.info.get("level") == self._model.info["level"]):
            return
        bits = self._former.info["bits"]
        first = shard << bits >> self.bits
        for name in map(_shard_name, range(first, first + (1 << max(bits - self.bits, 0)))):
            if name in self._former.names:
                former = History.unpack(self._former.read(name))
                users = np.union1d(former.rows[USER].to_numpy(), former.alerts["user"])
                former = former.only(users[shard_of(users, self.bits) == shard])
                recent = former.rows[TIME].to_numpy() >= self._model.info["report"]["last_time"] - 7 * DAY
                yield replace(self._blank, alerts=former.alerts, rows=former.rows.filter(recent))


def _shard_name(shard: int) -> str:
    return f"state/{shard}"


def _nested(arrays: Frame) -> dict[str, Frame]:
    frames: dict[str, Frame] = {}
    for key, array in arrays.items():
        name, _, column = key.partition(".")
        frames.setdefault(name, {})[column] = array
    return frames

"""Frames: named numpy arrays of one length. Users' state and fitted parameters are kept in this form."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Callable

import numpy as np
import pyarrow as pa

Frame = dict[str, np.ndarray]

_CODEC = pa.Codec("zstd", compression_level=1)
_BLOCK_CELLS = 1 << 15


def take(frame: Mapping[str, np.ndarray], rows: np.ndarray | slice) -> Frame:
    return {name: column[rows] for name, column in frame.items()}


def where(frame: Frame, chosen: np.ndarray) -> Frame:
    """The chosen rows, without a copy if that is all of them."""
    return frame if chosen.all() else take(frame, chosen.nonzero()[0])


def blocks(matrix: np.ndarray) -> Iterator[slice]:
    """Stretches of rows that stay in the processor's cache through many steps of arithmetic."""
    size = max(_BLOCK_CELLS // matrix.shape[1], 1)
    return (slice(start, start + size) for start in range(0, len(matrix), size))


def concat(frames: Iterable[Frame]) -> Frame:
    first, *rest = frames
    return {name: np.concatenate([first[name], *(frame[name] for frame in rest)]) for name in first}


def pack(arrays: Mapping[str, np.ndarray]) -> bytes:
    """A line of JSON with each array's type and shape, then their compressed bytes. Lengths may differ."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    body = b"".join(array.tobytes() + bytes(-array.nbytes % 8) for array in arrays.values())
    return json.dumps([len(body), layout]).encode() + b"\n" + _CODEC.compress(body, asbytes=True)


def unpack(packed: bytes) -> Frame:
    header, _, compressed = packed.partition(b"\n")
    size, layout = json.loads(header)
    body, offset, arrays = _CODEC.decompress(compressed, size), 0, {}
    for name, (kind, shape) in layout.items():
        arrays[name] = np.ndarray(shape, kind, body, offset)
        offset += arrays[name].nbytes + -arrays[name].nbytes % 8
    return arrays


def table_to_array(table: pa.Table) -> np.ndarray:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table.combine_chunks())
    return np.frombuffer(sink.getvalue(), np.uint8)


def array_to_table(array: np.ndarray) -> pa.Table:
    table = pa.ipc.open_stream(pa.py_buffer(array)).read_all()
    table.validate(full=True)  # An imported model is no more trusted than any other file.
    return table


def find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `wanted` are among the sorted `keys`, and where those are."""
    place = keys.searchsorted(wanted)
    found = keys.take(place, mode="clip") == wanted if len(keys) else np.zeros(len(wanted), bool)
    return found, place[found]


def lookup(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, default: float = 0) -> np.ndarray:
    """The value of each wanted key, given sorted `keys`."""
    found, place = find(keys, wanted)
    result = np.full((len(wanted), *values.shape[1:]), default, values.dtype)
    result[found] = values[place]
    return result


class Runs:
    """Stretches of neighbouring rows, such as each user's in a sorted table. A run may be empty."""

    def __init__(self, lengths: np.ndarray) -> None:
        self.lengths = lengths
        self.starts = lengths.cumsum() - lengths
        self.of_row = np.arange(len(lengths)).repeat(lengths)

    @classmethod
    def of(cls, *keys: np.ndarray) -> Runs:
        """The runs in which every key stays the same."""
        edges = np.ones(len(keys[0]) + 1, bool)
        edges[1:-1] = keys[0][1:] != keys[0][:-1]
        for key in keys[1:]:
            edges[1:-1] |= key[1:] != key[:-1]
        bounds = edges.nonzero()[0]
        return cls(bounds[1:] - bounds[:-1])

    @property
    def rank(self) -> np.ndarray:
        """Each row's place in its run."""
        return np.arange(len(self.of_row)) - self.starts[self.of_row]

    def count(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row[chosen], minlength=len(self.lengths))

    def reduce(self, operation: np.ufunc, values: np.ndarray, empty: float = 0) -> np.ndarray:
        result = np.full((len(self.lengths), *values.shape[1:]), empty, values.dtype)
        filled = self.lengths > 0
        result[filled] = operation.reduceat(values, self.starts[filled])
        return result

    def sum_before(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the earlier rows of its run. Whole numbers keep it free of other runs' error."""
        before = values.cumsum(axis=0, dtype=values.dtype)
        before -= values
        before -= before.take(self.starts[self.of_row], axis=0)
        return before

    def scan(self, initial: np.ndarray, step: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Trail:
        """Carries a state along every run at once. `step(states, rows)` returns the states after those rows."""
        longest_first = np.argsort(-self.lengths, kind="stable")
        going = np.searchsorted(-self.lengths[longest_first], -np.arange(self.lengths.max(initial=0)))
        starts, state = self.starts[longest_first], initial[longest_first]
        trail = Trail(self, initial)
        for rank, count in enumerate(going.tolist()):
            rows = starts[:count] + rank
            trail.before_each_row[rows] = state[:count]
            state[:count] = step(state[:count], rows)
        trail.at_end[longest_first] = state
        return trail


class Trail:
    """Every state that a scan passed through."""

    def __init__(self, runs: Runs, like: np.ndarray) -> None:
        self._runs, rows = runs, len(runs.of_row)
        self._states = np.empty((rows + len(runs.lengths), *like.shape[1:]), like.dtype)
        self.before_each_row, self.at_end = self._states[:rows], self._states[rows:]

    def after(self, rows: np.ndarray, run: np.ndarray | None = None) -> np.ndarray:
        """The state of each run, or of those named, after that many of its rows."""
        runs = self._runs
        run = np.arange(len(runs.lengths)) if run is None else run
        places = np.where(rows < runs.lengths[run], runs.starts[run] + rows, len(runs.of_row) + run)
        return self._states.take(places, axis=0)

"""What is kept of events until their windows are written: one *cell* per kind, window and user.

Summaries merge, and the merged one is the same however the events were ordered or divided.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ueba.arrays.grouping import distinct, narrow, ranked, renamed, totals
from ueba.features.columns import SENSITIVITY

# How each measure combines, and its value over no events.
_SUM = (np.add, 0.0)
_EXTREMES = {"first": (np.minimum, np.inf), "last": (np.maximum, -np.inf), SENSITIVITY: (np.maximum, 0.0)}
_PERIOD_SIZE = 1_000_000  # small enough for a merge to stay in cache


@dataclass
class Coded:
    """A column of text: the values are `names[code]`."""

    code: np.ndarray
    names: pa.Array

    def __getitem__(self, rows: np.ndarray) -> Coded:
        """Keeps only the names that these rows use."""
        used, code = distinct(self.code[rows])
        return Coded(narrow(code), self.names.take(used))


@dataclass
class Tally:
    """In `cell[i]`, the value `values[i]` occurred `count[i]` times."""

    cell: np.ndarray
    values: Coded
    count: np.ndarray


@dataclass
class Summary:
    """`kind`, `window` (its start, in some unit of time), `user` and each of `measures` have one value per cell.

    Once `merged`, names are sorted, cells are in order of kind, window and user, and values of cell and name.
    """

    kind: Coded
    window: np.ndarray
    user: Coded
    measures: dict[str, np.ndarray]
    tallies: dict[str, Tally]
    merged: bool = False

    @cached_property
    def size(self) -> int:
        """Roughly the memory held, in units of 8 bytes."""
        tallied = sum(len(tally.cell) + tally.values.names.nbytes // 8 for tally in self.tallies.values())
        return 500 + len(self.window) * (2 + len(self.measures)) + self.user.names.nbytes // 8 + tallied

    @cached_property
    def period(self) -> tuple[int, int]:
        """The first and last window."""
        return self.window.min(), self.window.max()

    def where(self, kept: np.ndarray) -> Summary:
        moved, tallies = narrow(np.cumsum(kept)), {}
        for field, old in self.tallies.items():
            stays = kept.take(old.cell)
            tallies[field] = Tally(moved.take(old.cell[stays]) - 1, old.values[stays], old.count[stays])
        measures = {name: values[kept] for name, values in self.measures.items()}
        return Summary(self.kind[kept], self.window[kept], self.user[kept], measures, tallies, self.merged)

    def renamed(self, renames: Mapping[str, str | None]) -> Summary:
        """Without the users renamed to None. Those who now share a name become one at the next merge."""
        user = Coded(self.user.code, renamed(self.user.names, renames))
        kept = user.names.is_valid().to_numpy(zero_copy_only=False).take(user.code)
        return replace(self, user=user, merged=False).where(kept)


def merge_by_period(parts: list[Summary]) -> Iterator[Summary]:
    """Empties `parts` into merged summaries that share no window, the earliest first.

    Events that came roughly in order of time, either way, are merged a few at once. Shuffled ones are merged whole.
    """
    parts.sort(key=lambda part: part.period, reverse=True)
    group, size, due = [], 0, _PERIOD_SIZE
    while parts:
        group.append(parts.pop())
        size += group[-1].size
        if not parts:
            yield merge(group)
        elif size >= due or group[-1].merged:
            border = parts[-1].period[0]
            crossing = [part for part in group if part.period[1] >= border]
            if 2 * sum(part.size for part in crossing) < size:
                before = [part.where(part.window < border) for part in crossing]
                yield merge([part for part in group if part.period[1] < border] + before)
                group = [part.where(part.window >= border) for part in crossing]
                size = sum(part.size for part in group)
            due = max(_PERIOD_SIZE, size + size // 4)


def merge(parts: Sequence[Summary]) -> Summary:
    if len(parts) == 1 and parts[0].merged:
        return parts[0]
    kind, window, user, cell = cells_of(
        _united([part.kind for part in parts]),
        np.concatenate([part.window for part in parts]),
        _united([part.user for part in parts]),
    )
    moves = np.split(cell, np.cumsum([len(part.window) for part in parts[:-1]], dtype=np.int64))

    measures = {}
    for name in {name for part in parts for name in part.measures}:
        moved = [(move, part.measures[name]) for part, move in zip(parts, moves) if name in part.measures]
        measures[name] = combine(name, len(window), moved)

    tallies = {}
    for field in {field for part in parts for field in part.tallies}:
        having = [(part.tallies[field], move) for part, move in zip(parts, moves) if field in part.tallies]
        values = _united([old.values for old, _ in having])
        name_bits = len(values.names).bit_length()
        keys = np.concatenate([(move << name_bits).take(old.cell) for old, move in having])
        keys |= values.code
        keys, count = totals(keys, np.concatenate([old.count for old, _ in having]))
        values.code = narrow(keys & ((1 << name_bits) - 1))
        tallies[field] = Tally((keys >> name_bits).astype(np.int32), values, narrow(count))
    return Summary(kind, window, user, measures, tallies, merged=True)


def cells_of(kind: Coded, window: np.ndarray, user: Coded) -> tuple[Coded, np.ndarray, Coded, np.ndarray]:
    """The kinds, windows and users of the distinct cells, in that order, and the cell of each given row."""
    first, user_bits = window.min(), len(user.names).bit_length()
    kind_shift = user_bits + int(window.max() - first).bit_length()
    keys = (window - first) << user_bits
    keys |= user.code
    keys |= np.left_shift(kind.code, kind_shift, dtype=np.int64)
    keys, cell = distinct(keys)
    return (
        Coded(narrow(keys >> kind_shift), kind.names),
        ((keys & ((1 << kind_shift) - 1)) >> user_bits) + first,
        Coded(narrow(keys & ((1 << user_bits) - 1)), user.names),
        cell,
    )


def combine(measure: str, cells: int, pieces: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A measure per cell, from pieces of (cell, value)."""
    operation, neutral = _EXTREMES.get(measure, _SUM)
    combined = np.full(cells, neutral)
    for cell, values in pieces:
        operation.at(combined, cell, values)
    return combined


def _united(columns: Sequence[Coded]) -> Coded:
    """The columns end to end, over one sorted array of names."""
    encoded = pa.concat_arrays([column.names for column in columns]).dictionary_encode()
    names, rank = ranked(encoded.dictionary)
    ends = np.cumsum([len(column.names) for column in columns])
    recodings = np.split(narrow(rank).take(encoded.indices.to_numpy()), ends[:-1])
    return Coded(np.concatenate([new.take(column.code) for new, column in zip(recodings, columns)]), names)

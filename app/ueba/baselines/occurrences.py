"""The values of one field in a batch's rows, whether the rows are windows or events."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ueba.arrays.grouping import distinct
from ueba.arrays.hashing import hashed
from ueba.baselines.batch import Batch
from ueba.events.fields import Field, values_of
from ueba.events.selectors import Coded
from ueba.features import tallies
from ueba.features.columns import OTHERS, activity_and_action, values_column


@dataclass
class Occurrences:
    """`names[code[i]]` occurred `count[i]` times in `row[i]`, and `used[i]` of them with success.

    Names are distinct, and rows in order. Only success makes a value familiar, or an attacker's first failure would
    excuse the rest.
    """

    field: str
    row: np.ndarray
    code: np.ndarray
    count: np.ndarray
    used: np.ndarray
    names: list[str]

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of the names. Look these up and then index by `code`, as names are far fewer than occurrences."""
        return hashed(self.names, self.field)

    def per_row(self, values: np.ndarray | None, rows: int) -> np.ndarray:
        return np.bincount(self.row, values, rows)

    def of_row(self, row: int) -> slice:
        return slice(*self.row.searchsorted([row, row + 1]).tolist())

    def used_in(self, row: int) -> list[str]:
        own = self.of_row(row)
        return [self.names[code] for code in self.code[own][self.used[own] > 0].tolist()]

    def namer(
        self, chosen: np.ndarray, order: np.ndarray | None = None, since: np.ndarray | None = None
    ) -> Callable[[int], list[str]]:
        """A function from a row to the names of its chosen occurrences, highest `order` (or count) first.

        With `since`, the rows from that one on are taken with it.
        """

        def names(row: int) -> list[str]:
            start, end = self.row.searchsorted([row if since is None else since[row], row + 1]).tolist()
            places = start + chosen[start:end].nonzero()[0]
            ranks = (self.count if order is None else order)[places]
            names = [self.names[code] for code in self.code[places].tolist()]
            return list(dict.fromkeys(name for _, name in sorted(zip((-ranks).tolist(), names))))

        return names


def in_windows(batch: Batch, field: Field, kinds: Sequence[str]) -> Occurrences:
    """One for each row and value, whichever of these kinds of activity had it."""
    kinds = [kind for kind in kinds if batch.has(values_column(kind, field.tallied_as))]
    entries, found = parse_columns(batch, [values_column(kind, field.tallied_as) for kind in kinds])
    succeeded = np.array([activity_and_action(kind)["action"] == "success" for kind in kinds], bool).repeat(entries)
    (code, names), row, count = field.compared(found.code, found.names), found.row, found.count.astype(np.float64)
    if OTHERS in names:
        named = code != names.index(OTHERS)
        row, code, count, succeeded = row[named], code[named], count[named], succeeded[named]
    used, code_bits = count * succeeded, len(names).bit_length()
    keys = row << code_bits | code
    if (keys[1:] > keys[:-1]).all():  # as when one activity has them all
        return Occurrences(field.name, row, code, count, used, names)
    keys, place = distinct(keys)
    row, code = keys >> code_bits, keys & (1 << code_bits) - 1
    return Occurrences(field.name, row, code, np.bincount(place, count), np.bincount(place, used), names)


def in_events(batch: Batch, field: Field, column: Coded, chosen: np.ndarray) -> Occurrences:
    codes, names = values_of(field, column, batch.size)
    if field.name == "command":  # An event without one is known by its process.
        process, processes = batch.coded("process")
        codes, names = np.where((codes < 0) & (process >= 0), process + len(names), codes), names + processes
    codes, names = (codes, names) if field.of else field.compared(codes, names)
    wanted = chosen & (codes >= 0)
    # A VPN exit says nothing of where its user is.
    row = np.flatnonzero(wanted & (batch.numbers("vpn") == 0) if field.locates else wanted)
    used = ~batch.among("action", "failure", "blocked")
    return Occurrences(field.name, row, codes[row].astype(np.int64), np.ones(len(row)), used[row] * 1.0, names)


def parse_columns(batch: Batch, names: Sequence[str]) -> tuple[np.ndarray, tallies.Tallies]:
    """Several tally columns as one, after the number of entries from each."""
    if not names:
        nothing = np.zeros(0, np.int64)
        return nothing, tallies.Tallies(nothing, nothing, nothing, [])
    found = tallies.parse(pa.chunked_array([batch.texts(name) for name in names], pa.large_string()))
    bounds = found.row.searchsorted(batch.size * np.arange(len(names) + 1))
    for column, entries in enumerate(map(slice, bounds, bounds[1:])):
        found.row[entries] -= column * batch.size
    return np.diff(bounds), found

"""The hosts, addresses, programs and domains that each user has met."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ueba.arrays.frames import Frame, concat, find, take
from ueba.arrays.grouping import sorted_together
from ueba.arrays.hashing import combined, hashed
from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.notes import Notes

MAX_THINGS = 20_000  # for one user; past this the longest unmet are forgotten
WEIGHT_STEPS = 16


def no_things() -> Frame:
    kinds = {"user": "u8", "pair": "u8", "field": "u2", "first": "f8", "last": "f8", "weight": "i8"}
    return {name: np.zeros(0, kind) for name, kind in kinds.items()}


@dataclass
class Sightings:
    """One field's things, by row: `names[code[i]]` was met `count[i]` times in `row[i]`, `used[i]` with success.

    Names are distinct, and rows in order. Only success makes a thing familiar, or an attacker's first failure would
    excuse the rest.
    """

    field: str
    row: np.ndarray
    code: np.ndarray
    count: np.ndarray
    used: np.ndarray
    names: list[str]

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of the names. Look these up and then index by `code`, as names are far fewer than sightings."""
        return hashed(self.names, self.field)

    @cached_property
    def weight(self) -> np.ndarray:
        """Repeats say less than variety does. Whole steps keep sums the same in any order."""
        return np.rint(np.sqrt(self.used) * WEIGHT_STEPS).astype(np.int64)

    def per_row(self, values: np.ndarray, rows: int) -> np.ndarray:
        return np.bincount(self.row, values, rows)

    def of_row(self, row: int) -> slice:
        return slice(*self.row.searchsorted([row, row + 1]).tolist())

    def used_in(self, row: int) -> list[str]:
        own = self.of_row(row)
        return [self.names[code] for code in self.code[own][self.used[own] > 0].tolist()]

    def namer(self, chosen: np.ndarray, order: np.ndarray | None = None) -> Callable[[int], list[str]]:
        """A function from a row to the names of its chosen sightings, highest `order` (or count) first."""

        def names(row: int) -> list[str]:
            own = self.of_row(row)
            places = own.start + chosen[own].nonzero()[0]
            ranks = (self.count if order is None else order)[places]
            names = [self.names[code] for code in self.code[places].tolist()]
            return [name for _, name in sorted(zip((-ranks).tolist(), names))]

        return names


class Recall:
    """What history says of one field's sightings.

    `first` is when each sighting's user first used the thing, or infinity. `taught` is the weight that each adds to
    history, which a measure may lower before `remember`. `pair` numbers the distinct (user, thing) pairs. They have
    `keys` in state, and `known` weights from before this batch; `known_total` is each user's sum of those.
    """

    def __init__(self, things: Frame, batch: Batch, sightings: Sightings) -> None:
        self.sightings, self._batch = sightings, batch
        self.field = hashed([sightings.field]).astype(np.uint16)[0]
        self.used = (sightings.used > 0) & batch.teaches[sightings.row]
        self.taught = sightings.weight * self.used
        pairs = batch.member[sightings.row] * len(sightings.names) + sightings.code
        pairs, self._order = sorted_together(pairs, np.arange(len(pairs)))
        self._pairs = Runs.of(pairs)
        self.pair = np.empty(len(pairs), np.int64)
        self.pair[self._order] = self._pairs.of_row

        one_of_each = self._order[self._pairs.starts]
        self.keys = combined(batch.user[sightings.row[one_of_each]], sightings.hashes[sightings.code[one_of_each]])
        first = self._pairs.reduce(np.minimum, np.where(self.used, batch.time[sightings.row], np.inf)[self._order])
        own = np.flatnonzero(things["field"] == self.field)
        own = own[np.argsort(things["pair"][own])]
        known, place = find(things["pair"][own], self.keys)
        first[known] = np.minimum(first[known], things["first"][own[place]])
        self.first = first[self.pair]
        self.known = np.zeros(len(self.keys), np.int64)
        self.known[known] = things["weight"][own[place]]
        owner = np.searchsorted(batch.people["user"], things["user"][own])
        self.known_total = np.bincount(owner, things["weight"][own], len(batch.people["user"])).astype(np.float64)

    @cached_property
    def weight(self) -> np.ndarray:
        """For each sighting, the weight of its user's earlier uses of the thing."""
        weight = self.known[self.pair]
        weight[self._order] += self._pairs.sum_before(self.taught[self._order])
        return weight

    @cached_property
    def total(self) -> np.ndarray:
        """For each sighting, the weight of all its user's earlier things of this field."""
        batch, sightings = self._batch, self.sightings
        earlier = batch.users.sum_before(sightings.per_row(self.taught, batch.size))
        return (self.known_total[batch.member] + earlier)[sightings.row]

    def closed(self) -> Frame:
        """The things that the closing rows used, as state holds them."""
        batch, rows = self._batch, self.sightings.row
        closing = self._order[(self.used & batch.closing[rows])[self._order]]
        pairs, row = Runs.of(self.pair[closing]), rows[closing]
        return {
            "user": batch.user[row[pairs.starts]],
            "pair": self.keys[self.pair[closing[pairs.starts]]],
            "field": np.full(len(pairs.starts), self.field),
            "first": batch.time[row[pairs.starts]],
            "last": batch.time[row[pairs.starts + pairs.lengths - 1]],
            "weight": pairs.reduce(np.add, self.taught[closing]),
        }


def recall(things: Frame, batch: Batch, sightings: Iterable[Sightings]) -> dict[str, Recall]:
    return {each.field: Recall(things, batch, each) for each in sightings}


def remember(things: Frame, batch: Batch, recalled: Iterable[Recall]) -> Frame:
    """`things` with those of the closing rows added."""
    if not batch.closing.any():
        return things
    return _bounded(_merged(concat([things, *(each.closed() for each in recalled)])))


def report_full(things: Frame, notes: Notes) -> None:
    if len(things["user"]) >= MAX_THINGS:
        full = np.count_nonzero(np.unique(things["user"], return_counts=True)[1] >= MAX_THINGS)
        notes.count(f"Users of whom only the latest {MAX_THINGS:,} hosts, domains and the like are remembered", full)


def _merged(things: Frame) -> Frame:
    things = take(things, np.argsort(things["pair"]))
    pairs = Runs.of(things["pair"])
    return {
        **take(things, pairs.starts),
        "first": pairs.reduce(np.minimum, things["first"]),
        "last": pairs.reduce(np.maximum, things["last"]),
        "weight": pairs.reduce(np.add, things["weight"]),
    }


def _bounded(things: Frame) -> Frame:
    if len(things["user"]) <= MAX_THINGS or np.unique(things["user"], return_counts=True)[1].max() <= MAX_THINGS:
        return things
    order = np.lexsort((-things["last"], things["user"]))
    return take(things, order[Runs.of(things["user"][order]).rank < MAX_THINGS])

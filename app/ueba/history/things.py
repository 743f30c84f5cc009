"""The hosts, addresses, programs and domains that each user has met."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ueba.columns import combined, hashed
from ueba.frames import Frame, Runs, concat, lookup, take
from ueba.history.batch import Batch
from ueba.notes import Notes

MAX_THINGS = 20_000  # for one user; past this the longest unmet are forgotten
WEIGHT_STEPS = 16


def no_things() -> Frame:
    kinds = {"user": "u8", "pair": "u8", "field": "u2", "first": "f8", "last": "f8", "weight": "i8"}
    return {name: np.zeros(0, kind) for name, kind in kinds.items()}


@dataclass
class Sightings:
    """One field's things, by row: `names[code[i]]` was met `count[i]` times in `row[i]`, `used[i]` with success.

    Only success makes a thing familiar, or an attacker's first failure would excuse the rest.
    """

    field: str
    row: np.ndarray
    code: np.ndarray
    count: np.ndarray
    used: np.ndarray
    names: list[str]

    @cached_property
    def thing(self) -> np.ndarray:
        return hashed(self.names, self.field)[self.code]

    @cached_property
    def weight(self) -> np.ndarray:
        """Repeats say less than variety does. Whole steps keep sums the same in any order."""
        return np.rint(np.sqrt(self.used) * WEIGHT_STEPS).astype(np.int64)

    def per_row(self, values: np.ndarray, rows: int) -> np.ndarray:
        return np.bincount(self.row, values, rows)

    def namer(self, chosen: np.ndarray, order: np.ndarray | None = None) -> Callable[[int], list[str]]:
        """A function from a row to the names of its chosen sightings, highest `order` (or count) first."""

        def names(row: int) -> list[str]:
            first, last = np.searchsorted(self.row, [row, row + 1])
            places = first + np.flatnonzero(chosen[first:last])
            ranks = (self.count if order is None else order)[places]
            return [name for _, name in sorted(zip(-ranks, (self.names[code] for code in self.code[places])))]

        return names


class Recall:
    """What history says of one field's sightings.

    `first` is when each sighting's user first used the thing, or infinity. `taught` is the weight that each adds to
    history, which a measure may lower before `remember`. `pair` numbers the distinct (user, thing) pairs, which had
    `known` weights before this batch; `known_total` is each user's sum of those.
    """

    def __init__(self, things: Frame, batch: Batch, sightings: Sightings) -> None:
        self.sightings, self._batch = sightings, batch
        self.field = hashed([sightings.field]).astype(np.uint16)[0]
        self.keys = combined(batch.user[sightings.row], sightings.thing)
        self.used = (sightings.used > 0) & batch.teaches[sightings.row]
        self.taught = sightings.weight * self.used
        self._order = np.argsort(self.keys, kind="stable")
        self._pairs = Runs.of(self.keys[self._order])
        self.pair = np.empty(len(self.keys), np.int64)
        self.pair[self._order] = self._pairs.of_row

        distinct = self.keys[self._order[self._pairs.starts]]
        first = self._pairs.reduce(np.minimum, np.where(self.used, batch.time[sightings.row], np.inf)[self._order])
        self.first = np.minimum(first, lookup(things["pair"], things["first"], distinct, np.inf))[self.pair]
        self.known = lookup(things["pair"], things["weight"], distinct)
        own = things["field"] == self.field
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


def recall(things: Frame, batch: Batch, sightings: Iterable[Sightings]) -> dict[str, Recall]:
    things = take(things, np.argsort(things["pair"], kind="stable"))
    return {each.field: Recall(things, batch, each) for each in sightings}


def remember(things: Frame, batch: Batch, recalled: Iterable[Recall]) -> Frame:
    """`things` with those of the closing rows added."""
    if not batch.closing.any():
        return things
    parts = [things]
    for each in recalled:
        closing = each.used & batch.closing[each.sightings.row]
        row = each.sightings.row[closing]
        closed = {"user": batch.user[row], "pair": each.keys[closing], "field": np.full(len(row), each.field)}
        parts.append({**closed, "first": batch.time[row], "last": batch.time[row], "weight": each.taught[closing]})
    return _bounded(_merged(concat(parts)))


def report_full(things: Frame, notes: Notes) -> None:
    if len(things["user"]) >= MAX_THINGS:
        full = np.count_nonzero(np.unique(things["user"], return_counts=True)[1] >= MAX_THINGS)
        notes.count(f"Users of whom only the latest {MAX_THINGS:,} hosts, domains and the like are remembered", full)


def _merged(things: Frame) -> Frame:
    things = take(things, np.argsort(things["pair"], kind="stable"))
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

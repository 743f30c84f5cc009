"""The hosts, addresses, programs and domains that each user has met."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ueba.columns import combined, hashed
from ueba.frames import Frame, Runs, concat, lookup, take
from ueba.history.batch import Batch

MAX_THINGS = 20_000  # for one user; past this the longest unmet are forgotten
WEIGHT_STEPS = 16


def no_things() -> Frame:
    kinds = {"user": "u8", "pair": "u8", "field": "u2", "first": "f8", "last": "f8", "weight": "i8"}
    return {name: np.zeros(0, kind) for name, kind in kinds.items()}


@dataclass
class Sightings:
    """One field's things, by row: `names[code[i]]` was met `count[i]` times in `row[i]`, `used[i]` of them with success.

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


@dataclass
class Recall:
    """For each sighting, when its user first used the thing (infinity if never) and the weight of earlier uses.

    `total` is, for each row, the weight of all the user's earlier things of this field.
    """

    sightings: Sightings
    first: np.ndarray
    weight: np.ndarray
    total: np.ndarray


def recall(things: Frame, batch: Batch, all_sightings: Iterable[Sightings]) -> tuple[dict[str, Recall], Frame]:
    """What history says of each field's sightings, and `things` with those of the closing rows added."""
    things = take(things, np.argsort(things["pair"], kind="stable"))
    owner = np.searchsorted(batch.people["user"], things["user"])
    recalled, parts = {}, [things]
    for sightings in all_sightings:
        field = hashed([sightings.field]).astype(np.uint16)[0]
        weight = sightings.weight * batch.teaches[sightings.row]
        pair = combined(batch.user[sightings.row], sightings.thing)
        order = np.argsort(pair, kind="stable")
        pairs, row = Runs.of(pair[order]), sightings.row[order]
        distinct, time = pair[order[pairs.starts]], np.where(weight[order] > 0, batch.time[row], np.inf)

        first, earlier = np.empty(len(pair)), np.empty(len(pair), np.int64)
        known_first = lookup(things["pair"], things["first"], distinct, np.inf)
        first[order] = np.minimum(known_first, pairs.reduce(np.minimum, time))[pairs.of_row]
        known_weight = lookup(things["pair"], things["weight"], distinct)
        earlier[order] = known_weight[pairs.of_row] + pairs.sum_before(weight[order])
        known_total = np.bincount(owner, things["weight"] * (things["field"] == field), len(batch.users.lengths))
        total = known_total[batch.member] + batch.users.sum_before(sightings.per_row(weight, batch.size))
        recalled[sightings.field] = Recall(sightings, first, earlier, total)

        closing = order[batch.closing[row] & np.isfinite(time)]
        row = sightings.row[closing]
        closed = {"user": batch.user[row], "pair": pair[closing], "field": np.full(len(row), field)}
        parts.append({**closed, "first": batch.time[row], "last": batch.time[row], "weight": weight[closing]})
    return recalled, _bounded(_merged(concat(parts))) if batch.closing.any() else things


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

"""What training learns of the whole company: who uses which things, and when each person works."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ueba.arrays.frames import Frame, concat, find, lookup, take
from ueba.arrays.hashing import combined
from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.baselines.things import Sightings

if TYPE_CHECKING:
    from ueba.signals.base import Measurer

MAX_THINGS = 300_000  # the most used are kept
OWNER_DAYS, OWNER_SHARE = 5, 0.6
CORE_SHARE = 0.9  # of a person's active hours lie in their working hours
_FEWEST_HOURS = 20  # with fewer, the group's working hours stand in
_NOBODY = -1


class Census:
    """Things are sorted by their hash, and people by theirs."""

    def __init__(self, arrays: Frame) -> None:
        self.arrays = arrays

    @cached_property
    def names(self) -> list[str]:
        return json.loads(self.arrays["names"].tobytes())

    def of(self, things: np.ndarray, column: str, default: float = 0) -> np.ndarray:
        """A column for these things: `users`, `first` (time), `share` (of their field), `owner` or `own` (domain)."""
        return lookup(self.arrays["thing"], self.arrays[column], things, default)

    def foreign(self, things: np.ndarray, code: np.ndarray, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each of `things[code]` is mostly used by someone but its user, and that owner's place in `names`."""
        owner = self.of(things, "owner", _NOBODY)[code]
        return (owner != _NOBODY) & (self.arrays["user"][owner] != users), owner

    def working_hours(self, batch: Batch) -> np.ndarray:
        """For each row, a bit for each local hour in which its user usually works."""
        own = lookup(self.arrays["user"], self.arrays["hours"], batch.people["user"])[batch.member]
        return np.where(own > 0, own, self.arrays["group_hours"][batch.group])

    def learned_group(self, users: np.ndarray, default: int) -> np.ndarray | None:
        learned = self.arrays.get("group")
        return None if learned is None else lookup(self.arrays["user"], learned, users, default)

    def with_groups(self, group: np.ndarray, groups: int, *, learned: bool) -> Census:
        """The finished census, given each person's group. The last group is the whole company."""
        arrays = dict(self.arrays)
        activity = arrays.pop("activity")
        shares = activity / np.maximum(activity.sum(axis=1, keepdims=True), 1)
        by_group = np.zeros((groups, 24))
        np.add.at(by_group, group, shares)
        by_group[-1] = shares.sum(axis=0)
        hours = np.where(activity.sum(axis=1) >= _FEWEST_HOURS, _working_hours(activity), 0)
        arrays.update(hours=hours, group_hours=_working_hours(by_group), **({"group": group} if learned else {}))
        return Census(arrays)


def take_census(measurer: Measurer, batches: Iterable[Batch]) -> Census:
    """Each user's rows must lie in one batch."""
    people, uses, nothing = [], [], np.zeros(0, np.int64)
    unseen = Sightings("", nothing, nothing, nothing, nothing, [])
    for batch in batches:
        row, hour = measurer.hours(batch)
        # One busy hour says no more about working hours than one quiet one.
        _, once = np.unique(combined(batch.user[row], batch.day[row] * 24 + hour), return_index=True)
        activity = np.bincount(batch.member[row[once]] * 24 + hour[once], minlength=len(batch.users.starts) * 24)
        names = np.array([batch.text("user", start) for start in batch.users.starts], object)
        people.append({"user": batch.user[batch.users.starts], "name": names, "activity": activity.reshape(-1, 24)})
        uses += [_uses(batch, sightings) for sightings in (unseen, *measurer.sightings(batch))]
    everyone = concat(people)
    everyone = take(everyone, np.argsort(everyone["user"]))
    names = np.frombuffer(json.dumps(everyone.pop("name").tolist()).encode(), np.uint8)
    return Census({**everyone, "names": names, **_things(concat(uses), everyone["user"])})


def _uses(batch: Batch, sightings: Sightings) -> Frame:
    """One entry for each user and thing that they used."""
    used = np.flatnonzero(sightings.used * batch.teaches[sightings.row])
    row, thing = sightings.row[used], sightings.hashes[sightings.code[used]]
    user, time, day = batch.user[row], batch.time[row], batch.day[row]
    order = np.argsort(combined(user, thing), kind="stable")
    pairs = Runs.of(user[order], thing[order])
    firsts = order[pairs.starts]
    return {
        "user": user[firsts],
        "thing": thing[firsts],
        "field": np.full(len(firsts), sightings.field, object),
        "first": time[firsts],
        "days": pairs.count(Runs.of(pairs.of_row, day[order]).starts),
        "weight": pairs.reduce(np.add, sightings.weight[used][order]),
    }


def _things(uses: Frame, users: np.ndarray) -> Frame:
    uses = take(uses, np.lexsort((uses["user"], -uses["days"], uses["thing"])))
    runs = Runs.of(uses["thing"])
    top, days, weight = take(uses, runs.starts), runs.reduce(np.add, uses["days"]), runs.reduce(np.add, uses["weight"])
    owned = (top["days"] >= OWNER_DAYS) & (top["days"] >= OWNER_SHARE * days)
    share, own = np.zeros(len(days), np.float32), np.zeros(len(days), bool)
    for field in set(top["field"]):
        within = top["field"] == field
        share[within] = weight[within] / weight[within].sum()
        # Most mail stays inside a company, so its own domains are the ones that get nearly the most.
        own[within] = (weight[within] >= weight[within].max() / 2) & (field == "recipient_domain")
    things = {
        "thing": top["thing"],
        "users": runs.lengths.astype(np.int32),
        "first": runs.reduce(np.minimum, uses["first"]),
        "share": share,
        "own": own,
        "owner": np.where(owned, find(users, top["user"])[1], _NOBODY).astype(np.int32),
    }
    return take(things, np.sort(np.argsort(-days, kind="stable")[:MAX_THINGS]))


def _working_hours(activity: np.ndarray) -> np.ndarray:
    """Bits for the shortest stretch of the clock that holds CORE_SHARE of the activity, and an hour each side."""
    totals = np.cumsum(np.hstack([np.zeros((len(activity), 1)), activity, activity]), axis=1)
    start, length = np.zeros(len(activity), int), np.full(len(activity), 24)
    for hours in range(23, 0, -1):
        held = totals[:, hours : hours + 24] - totals[:, :24]
        enough = (held.max(axis=1) >= CORE_SHARE * totals[:, 24]) & (totals[:, 24] > 0)
        start[enough], length[enough] = held.argmax(axis=1)[enough], hours
    inside = (np.arange(24) - (start[:, None] - 1)) % 24 < length[:, None] + 2
    return (inside << np.arange(24)).sum(axis=1).astype(np.int32)

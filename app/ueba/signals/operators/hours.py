"""When a user is active, by their own clock. The hours of weekends are apart from those of weekdays."""

from __future__ import annotations

import calendar
from typing import NamedTuple

import numpy as np

from ueba.arrays.grouping import distinct, totals
from ueba.arrays.runs import Runs
from ueba.baselines.occurrences import parse_columns
from ueba.features import tallies
from ueba.features.columns import count_column, hours_column
from ueba.options import DAY, HOUR
from ueba.signals.context import Context, Reading
from ueba.signals.operators.base import Operator
from ueba.signals.operators.likelihood import PRIOR_USES
from ueba.signals.signal import Signal

SLOTS = 48
OWNER = "values.(hours)"
_RARE_SHARE = 0.01
_THURSDAY = 3  # 1 January 1970, where Monday is 0
_SLOT = np.arange(SLOTS)
# Activity in one hour makes the hours beside it half as usual.
_NEIGHBOURS = np.stack([_SLOT // 24 * 24 + (_SLOT + step) % 24 for step in (0, -1, 1)], axis=1)
_SMOOTHING = np.array([0.5, 0.25, 0.25])


class Hours(NamedTuple):
    """In `row[i]`, `events[i]` were in the hour that starts at the `local[i]` time, or at that time for an event."""

    row: np.ndarray
    local: np.ndarray
    events: np.ndarray
    slot: np.ndarray


def hours_of(context: Context) -> Hours:
    """Leaves out what happens to people at any hour, such as mail that they receive."""

    def find() -> Hours:
        batch = context.batch
        if batch.level == "window":
            _, found = parse_columns(batch, [hours_column(kind) for kind in _active_kinds(context)])
            first = (batch.time // HOUR).astype(np.int64)
            keys, events = totals(found.row * 24 + (tallies.hours(found) - first[found.row]) % 24, found.count)
            row = keys // 24
            local = (first[row] + keys % 24) * HOUR + batch.offset[row]
            moment = (local + HOUR // 2).astype(np.int64)
        else:
            row, events, local = np.arange(batch.size), np.ones(batch.size), batch.time + batch.offset
            moment = np.floor(local).astype(np.int64)
        return Hours(row, local, events, moment % DAY // HOUR + 24 * (_weekday(moment) > 4))

    return context.once(("hours",), find)


def hours_by_user(context: Context) -> np.ndarray:
    """(users, SLOTS): on how many days each was active in each. One busy hour says no more than one quiet one."""
    batch, hours = context.batch, hours_of(context)
    day, slot = np.divmod(distinct(batch.days.of_row[hours.row] * SLOTS + hours.slot)[0], SLOTS)
    cells = batch.member[batch.days.starts[day]] * SLOTS + slot
    return np.bincount(cells, minlength=len(batch.users) * SLOTS).reshape(-1, SLOTS)


def smoothed(by_user: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Each group's share of activity in each slot. The last is the company, which fills in for a small group."""
    uses = np.zeros((groups, SLOTS))
    np.add.at(uses, group, by_user)
    uses = uses[:, _NEIGHBOURS] @ _SMOOTHING
    company = (uses.sum(axis=0) + 1 / SLOTS) / (uses.sum() + 1)
    shares = (uses + PRIOR_USES * company) / (uses.sum(axis=1, keepdims=True) + PRIOR_USES)
    return np.vstack([shares[:-1], company])


class OffHours(Operator):
    """Events in hours that have under 1% of the user's activity, their group's standing in while history is short."""

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, hours = context.batch, hours_of(context)
        uses = hours.row.repeat(3), _NEIGHBOURS[hours.slot].ravel(), _SLOT.astype(np.uint64)
        own, total = context.remember(OWNER, *uses, np.tile(_SMOOTHING, len(hours.row))).earlier
        prior = context.company.hours[batch.group[hours.row], hours.slot]
        off = own[::3] + PRIOR_USES * prior < _RARE_SHARE * (total[::3] + PRIOR_USES)
        row, local = hours.row[off], hours.local[off]

        def names(place: int) -> list[str]:
            times, zone = local[slice(*row.searchsorted([place, place + 1]))], batch.text("tz", place) or "UTC"
            return [f"{_stretches(times, HOUR * (batch.level == 'window'))} {zone}"] if len(times) else []

        return Reading(np.bincount(row, hours.events[off], batch.size), names)


class ActiveHours(Operator):
    levels = ("window",)

    def read(self, signal: Signal, context: Context) -> Reading:
        return Reading(np.bincount(hours_of(context).row, minlength=context.batch.size))


class AfterLeaving(Operator):
    def read(self, signal: Signal, context: Context) -> Reading | None:
        batch = context.batch
        if not batch.has("end_date"):
            return None
        hours = hours_of(context)
        after = hours.local >= batch.numbers("end_date", np.inf)[hours.row] + DAY  # It is the start of the last day.
        return Reading(has_acted(context) & (np.bincount(hours.row, after, batch.size) > 0))


def has_acted(context: Context) -> np.ndarray:
    """The rows in which the user did something. Anybody can try an account and be refused, or write to it."""
    batch = context.batch
    if batch.level != "window":
        passive = (name for name, described in context.signals.activities.items() if described.get("passive"))
        return ~batch.among("action", "failure") & ~batch.among("activity", *passive)
    kinds = (kind for kind in _active_kinds(context) if not kind.endswith("_failed"))
    return sum((batch.numbers(count_column(kind)) for kind in kinds), np.zeros(batch.size)) > 0


def _active_kinds(context: Context) -> list[str]:
    return [kind for kind in context.kinds if not context.signals.activities.get(kind, {}).get("passive")]


def _weekday(local: np.ndarray) -> np.ndarray:
    return (local // DAY + _THURSDAY) % 7


def _stretches(starts: np.ndarray, length: int) -> str:
    """Such as "Sunday 01:00-03:00 and 22:00-23:00"."""
    runs, parts, named = Runs.of(starts - length * np.arange(len(starts))), [], None
    for start, count in zip(starts[runs.starts].astype(np.int64).tolist(), runs.lengths.tolist()):
        day = calendar.day_name[int(_weekday(np.array(start)))]
        clock = "-".join(
            f"{time % DAY // HOUR:02}:{time % HOUR // 60:02}" for time in sorted({start, start + count * length})
        )
        parts.append(clock if day == named else f"{day} {clock}")
        named = day
    return ", ".join(parts).replace("-00:00", "-24:00")

"""Each user's episodes and risk, from a ledger of their rows that passed 0.70."""

from __future__ import annotations

from bisect import bisect, insort
from math import inf
from typing import NamedTuple

import numpy as np

from ueba.arrays.frames import Frame, find, take
from ueba.arrays.runs import Runs
from ueba.options import DAY, HOUR

EPISODE_GAP = 7 * DAY  # a quiet time this long ends an episode
RISK_HALF_LIFE = 7 * DAY
REMEMBERED = 8 * RISK_HALF_LIFE
BURST_GAP = HOUR
_BURST_ENTRY_GAP = 600  # a long burst needs only an entry this often
_REPEAT_POINTS = 0.5


class Entry(NamedTuple):
    user: int
    time: float
    id: int
    episode: int
    points: float


_KINDS = dict(zip(Entry._fields, ("u8", "f8", "u8", "u8", "f8")))


def add_risk(rows: Frame, passed: np.ndarray, ledger: Frame) -> tuple[Frame, Frame]:
    """Each row's `episode`, `points` and `risk`, and the next ledger.

    `rows` has `user`, `time`, `id`, `alert`, and the `worth` that each has as an alert. It is sorted by user and time.
    """
    size = len(rows["user"])
    result = {"episode": np.zeros(size, np.uint64), "points": np.zeros(size)}
    entries: dict[int, list[Entry]] = {}
    kept = take(ledger, ~resent(ledger, rows))
    for entry in sorted(set(map(Entry, *(kept[name].tolist() for name in Entry._fields)))):
        entries.setdefault(entry.user, []).append(entry)

    # Of rows at one time the alert comes first, so that the others are the rest of its burst.
    passed = passed[np.lexsort((~rows["alert"][passed], rows["time"][passed]))]
    columns = (rows[name][passed].tolist() for name in ("user", "time", "id", "alert", "worth"))
    for row, (user, time, row_id, alert, worth) in zip(passed, zip(*columns)):
        own = entries.setdefault(user, [])
        last = own[place - 1] if (place := bisect(own, (user, time, inf))) else None
        gap = time - last.time if last else inf
        points = worth if alert else worth * _REPEAT_POINTS * (gap > BURST_GAP)
        entry = Entry(user, time, row_id, last.episode if last and gap <= EPISODE_GAP else row_id, points)
        if points or gap >= _BURST_ENTRY_GAP:
            insort(own, entry)
        result["episode"][row], result["points"][row] = entry.episode, points

    ledger = as_ledger(sorted(entry for own in entries.values() for entry in own))
    latest = Runs.of(ledger["user"])
    needed = ledger["time"] >= latest.reduce(np.maximum, ledger["time"])[latest.of_row] - REMEMBERED - EPISODE_GAP
    return {**result, "risk": _risk(rows, ledger)}, take(ledger, needed)


def resent(ledger: Frame, rows: Frame) -> np.ndarray:
    """Which entries are of rows that have come again."""
    return find(np.sort(rows["id"]), ledger["id"])[0]


def as_ledger(entries: list[Entry]) -> Frame:
    return {name: np.array([entry[i] for entry in entries], kind) for i, (name, kind) in enumerate(_KINDS.items())}


def _risk(rows: Frame, ledger: Frame) -> np.ndarray:
    """The points of each row's user up to its time, decayed."""
    ledger = take(ledger, ledger["points"] > 0)
    risk, users = np.zeros(len(rows["user"])), Runs.of(ledger["user"])
    for first, length in zip(users.starts, users.lengths):
        own = slice(*(np.searchsorted(rows["user"], ledger["user"][first], side) for side in ("left", "right")))
        for time, points in zip(*(ledger[name][first : first + length] for name in ("time", "points"))):
            start = own.start + np.searchsorted(rows["time"][own], time)
            later = slice(start, own.start + np.searchsorted(rows["time"][own], time + REMEMBERED))
            risk[later] += points * 0.5 ** ((rows["time"][later] - time) / RISK_HALF_LIFE)
    return risk

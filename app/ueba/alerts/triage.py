"""From scores to a queue: which rows alert, which belong to one episode, and each user's risk."""

from __future__ import annotations

import zlib
from bisect import bisect, insort
from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from ueba.arrays.frames import Frame, find, take
from ueba.arrays.runs import Runs
from ueba.options import DAY, HOUR
from ueba.scoring.calibration import HIGH

EPISODE_GAP = 7 * DAY  # a quiet time this long ends an episode
REPEAT_GAP = {"window": 3 * DAY, "event": DAY, "table": DAY}
RISK_HALF_LIFE = 7 * DAY
REMEMBERED = 8 * RISK_HALF_LIFE
BURST_GAP = HOUR
_BURST_ENTRY_GAP = 600  # a long burst needs only an entry this often
_REPEAT_POINTS = 0.5
_FAMILY_BITS = 21
_FAMILY_MASK = (1 << _FAMILY_BITS) - 1


class Entry(NamedTuple):
    """A row that passed 0.70. `families` is from `pack_families`."""

    user: int
    time: float
    id: int
    score: float
    families: int
    episode: int
    alert: bool
    points: float


def pack_families(families: Sequence[str]) -> int:
    """One number for the first three families of signals that matter to a row, the same in every model."""
    codes = (zlib.crc32(family.encode()) % _FAMILY_MASK + 1 for family in list(dict.fromkeys(families))[:3] or [""])
    return sum(code << _FAMILY_BITS * place for place, code in enumerate(codes))


def _families(entries: Iterable[Entry]) -> set[int]:
    return {entry.families >> _FAMILY_BITS * place & _FAMILY_MASK for entry in entries for place in range(3)} - {0}


def no_alerts() -> Frame:
    return _frame([])


def triage(rows: Frame, passed: np.ndarray, ledger: Frame, level: str) -> tuple[Frame, Frame]:
    """Each row's `alert`, `episode`, `points` and `risk`, and the next ledger. Only the `passed` rows can alert.

    `rows` has `user`, `time`, `id`, `score`, `families` and `weight`, and is sorted by user and time.
    """
    size = len(rows["user"])
    result = {"alert": np.zeros(size, bool), "episode": np.zeros(size, np.uint64), "points": np.zeros(size)}
    entries: dict[int, list[Entry]] = {}
    kept = take(ledger, ~resent(ledger, rows))
    for entry in sorted(map(Entry, *(kept[name].tolist() for name in Entry._fields))):
        entries.setdefault(entry.user, []).append(entry)

    columns = (rows[name][passed].tolist() for name in ("user", "time", "id", "score", "families", "weight"))
    for row, (user, time, row_id, score, families, weight) in zip(passed, zip(*columns)):
        own = entries.setdefault(user, [])
        entry = _place(Entry(user, time, row_id, score, families, row_id, True, 100 * score * weight), own, level)
        if entry.points or not _near(entry, own, _BURST_ENTRY_GAP - 1):
            insort(own, entry)
        result["alert"][row], result["episode"][row], result["points"][row] = entry.alert, entry.episode, entry.points

    ledger = _frame(sorted(entry for own in entries.values() for entry in own))
    return {**result, "risk": _risk(rows, ledger)}, ledger


def resent(ledger: Frame, rows: Frame) -> np.ndarray:
    """Which entries are of rows that have come again."""
    return find(np.sort(rows["id"]), ledger["id"])[0]


def pruned(ledger: Frame, closed: np.ndarray) -> Frame:
    """Without the entries that no row can still need. `closed` is when each entry's user's open rows begin."""
    return take(ledger, ledger["time"] >= closed - REMEMBERED)


def _place(entry: Entry, others: list[Entry], level: str) -> Entry:
    """The entry as an alert, a repeat, or one more row of a burst. `others` are its user's, in order."""
    burst = _near(entry, others, BURST_GAP)
    if not (near := burst or _near(entry, others, EPISODE_GAP)):
        return entry
    entry = entry._replace(episode=min(near, key=lambda other: abs(entry.time - other.time)).episode)
    leading = entry.families & _FAMILY_MASK

    def first_high() -> bool:
        paged = (other.alert and other.score >= HIGH and other.episode == entry.episode for other in others)
        return entry.score >= HIGH and not any(paged)

    if burst:  # One that merely grows is still one alert.
        new_cause = _families([entry]) - _families(burst)
        return entry if new_cause and first_high() else entry._replace(alert=False, points=0)
    if leading not in _families(_near(entry, others, REPEAT_GAP[level])) or first_high():
        return entry
    return entry._replace(alert=False, points=entry.points * _REPEAT_POINTS)


def _near(entry: Entry, others: list[Entry], seconds: float) -> list[Entry]:
    """Later alerts count too: a row that comes late must not raise again what a later one has."""
    first, last = (
        bisect(others, (entry.user, entry.time + step, tie)) for step, tie in ((-seconds, -1), (seconds, inf))
    )
    return [other for other in others[first:last] if other.time <= entry.time or other.alert]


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


def _frame(entries: list[Entry]) -> Frame:
    kinds = ("u8", "f8", "u8", "f8", "i8", "u8", "?", "f8")
    return {
        name: np.array([entry[i] for entry in entries], kind)
        for i, (name, kind) in enumerate(zip(Entry._fields, kinds))
    }

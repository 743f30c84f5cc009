"""What made each row pass 0.70, and how much of that it has in common with other users' rows."""

from __future__ import annotations

import math
from bisect import bisect, insort
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from ueba.alerts.risk import EPISODE_GAP
from ueba.baselines.prevalence import COMMON_FROM
from ueba.options import DAY, HOUR
from ueba.signals.context import Context
from ueba.signals.observation import Observation

UNUSUAL = 3  # nats, or one row in twenty
TELLING = 4.6  # or one in a hundred
SHARED_FOR = 3 * DAY  # a weekend does not part those who share a value
_OF_RARITY = ("first_seen", "foreign", "likelihood", "outside_peers", "shared_by")
_MOST_VALUES = 20
_BY_CHANCE = 1e-3  # so many users at once would be this unlikely on an ordinary day
_KEPT_A_DAY = 25
_FAR_MORE = 3  # times the size that the others had
_MOST_KEYS = 50_000
BUSY, _BUSY_FROM = "(busy)", 3  # the key of rows with more of everything, which is of this many families


class Cause(NamedTuple):
    """An unusual signal of a row. `ratio` is its `size` over the user's usual. `values` are any rare ones.

    It `is_habit` if it is more of something that the user does on most days.
    """

    column: int
    signal: str
    family: str
    surprisal: float
    size: float
    ratio: float
    field: str
    values: tuple[str, ...]
    is_personal: bool
    is_habit: bool

    @property
    def value_keys(self) -> list[str]:
        return [f"{self.field}={value}" for value in self.values]


@dataclass
class Passing:
    """A row that passed 0.70. Its `causes` are the most surprising first.

    `common` has the keys that it shares with others: `field=value`, or a signal's name. Its `leading_keys` choose its
    case, and `crowd` has some who share the first. `kept` is the part of each cause that is not among them. It is
    `swept` if that alone would not pass.
    """

    id: int
    user: str
    time: float
    span: float
    score: float
    causes: list[Cause]
    to_local: float = 0  # added to its time, gives one whose UTC date is the row's own
    is_faint: bool = False  # It passed only because its user is watched.
    common: list[str] = field(default_factory=list)
    leading_keys: list[str] = field(default_factory=list)
    kept: list[float] = field(default_factory=list)
    crowd: set[str] = field(default_factory=set)
    may_be_swept: bool = False
    swept: bool = False

    @property
    def own_causes(self) -> list[Cause]:
        return [cause for cause, kept in zip(self.causes, self.kept) if kept > 0.5 or self.swept] or self.causes

    @property
    def busyness(self) -> float:
        """How many times their usual the user did, at most, of the habits that stand out."""
        return max((each.ratio for each in self.causes if each.is_habit and each.surprisal > 2 * UNUSUAL), default=1)


def causes_of(observation: Observation, context: Context, rows: np.ndarray) -> Iterator[list[Cause]]:
    """`observation` is of these `rows` of the context's batch."""
    signals, surprisal = observation.signals, observation.surprisal
    usual = np.where(signals.scales.plain, 1, np.maximum(observation.typical, 1))
    for index, row in enumerate(rows.tolist()):
        order = np.argsort(-surprisal[index], kind="stable")
        causes = []
        for column in order[: max(np.count_nonzero(surprisal[index] > UNUSUAL), 1)].tolist():
            signal, size = context.told(column, row), float(np.nan_to_num(observation.observed[index, column]))
            is_rare, own = signal.operator in _OF_RARITY, round(float(surprisal[index, column]), 3)
            names = tuple(value[:200] for value in context.values(signal.name, row)[:_MOST_VALUES]) if is_rare else ()
            # A few new things are no more than a crowd's in number, and may be far more surprising.
            ratio = round(abs(size) / float(usual[index, column]) * (own if is_rare else 1), 3)
            kind = signal.personal, not is_rare and bool(observation.p_present[index, column] > 0.5)
            causes.append(Cause(column, signal.name, signal.family, own, size, ratio, signal.field, names, *kind))
        yield causes


class Crowds:
    """Who lately passed with each value, and with each signal for values of their own. It keeps a few of each day."""

    def __init__(self, seen: dict[str, list[list]], budget: float, users: int) -> None:
        self.seen = seen  # by key: [time, user, ratio], in order
        self._rare, alerts_a_day = math.log(1000 / budget), budget * users / 1000
        # Any one signal may have the whole budget, and a day's alerts come within about eight hours.
        days = {HOUR: 1 / 8, DAY: 1, SHARED_FOR: SHARED_FOR / DAY}
        self._needed = {seconds: _beyond_chance(alerts_a_day * share) for seconds, share in days.items()}
        self._kept_a_day = max(_KEPT_A_DAY, self._needed[SHARED_FOR])

    def sort_out(self, rows: list[Passing], joined: Mapping[str, set[str]]) -> None:
        """Fills in what rows of one time have in common. `joined` has the keys of each user's shared cases."""
        for row in rows:
            self._note(row, ((key, 0) for cause in row.causes for key in cause.value_keys))
        for row in rows:
            self._find_shared_values(row, joined.get(row.user, set()))
            if not row.is_faint:  # The size of a crowd is set by how often rows pass at the company's budget.
                self._note_signals(row, joined.get(row.user, set()))
        for row in rows:
            known = joined.get(row.user, set())
            self._find_shared_signals(row, known)
            crowds = {key: self._users(key, row.time, SHARED_FOR) for key in row.common}
            if crowds:
                row.leading_keys = self._leading_keys(row, crowds)
                row.crowd = crowds[row.leading_keys[0]]
            # A value that two users happen to share must not take in a row that is mostly about something else.
            is_widespread = any(key in known or "=" not in key or len(crowds[key]) >= COMMON_FROM for key in crowds)
            row.may_be_swept = row.kept[0] <= 0.5 or (is_widespread and not self._is_glaring(row.causes[0]))

    def forget(self, before: float) -> None:
        kept = ((key, [each for each in seen if each[0] >= before]) for key, seen in self.seen.items())
        self.seen = dict(
            sorted(((key, seen) for key, seen in kept if seen), key=lambda each: each[1][-1][0])[-_MOST_KEYS:]
        )

    def _note(self, row: Passing, keys: Iterable[tuple[str, float]]) -> None:
        for key, ratio in keys:
            seen, day = self.seen.setdefault(key, []), row.time // DAY * DAY
            today = seen[bisect(seen, [day]) : bisect(seen, [day + DAY])]
            if len(today) < self._kept_a_day and all(user != row.user for _, user, _ in today):
                insort(seen, [row.time, row.user, ratio])

    def _lately(self, key: str, time: float, seconds: float) -> list[list]:
        seen = self.seen.get(key, [])
        return seen[bisect(seen, [time - seconds]) : bisect(seen, [math.nextafter(time, math.inf)])]

    def _note_signals(self, row: Passing, known: set[str]) -> None:
        # In a flood every signal stirs in some rows by chance. Only those count that would be rare enough to alert.
        strong = [each for each in row.causes if each.surprisal > self._rare or each is row.causes[0]]
        keys = [(each.signal, each.ratio) for each, kept in zip(row.causes, row.kept) if kept and each in strong]
        families = {each.family for each in row.causes if each.is_habit and each.surprisal > TELLING}
        keys += [(BUSY, row.busyness)] * (row.causes[0].is_habit and len(families) >= _BUSY_FROM)
        # An episode that goes on is one user in a crowd on its first day alone, or long ones would add up to crowds.
        self._note(row, [(key, ratio) for key, ratio in keys if key in known or not self._has_lately_had(row, key)])

    def _has_lately_had(self, row: Passing, key: str) -> bool:
        return row.user in self._users(key, row.time, EPISODE_GAP)

    def _users(self, key: str, time: float, seconds: float) -> set[str]:
        return {user for _, user, _ in self._lately(key, time, seconds)}

    def _find_shared_values(self, row: Passing, known: set[str]) -> None:
        keys = dict.fromkeys(key for cause in row.causes for key in cause.value_keys)
        row.common = [key for key in keys if key in known or self._users(key, row.time, SHARED_FOR) - {row.user}]
        for cause in row.causes:
            # One that names no values, such as their number, goes with the rest of its field's.
            own = cause.value_keys or [key for key in keys if cause.family == key.partition("=")[0]]
            row.kept.append(1 - sum(key in row.common for key in own) / len(own) if own else 1)

    def _find_shared_signals(self, row: Passing, known: set[str]) -> None:
        explained: set[str] = set()  # values, which several signals may tell of
        for place, cause in enumerate(row.causes):
            sizes = {cause.signal: cause.ratio, **({BUSY: row.busyness} if cause.is_habit else {})}
            if cause.is_personal:
                row.kept[place] = 1
            elif cause.values and explained.issuperset(cause.value_keys):
                row.kept[place] = 0
            elif row.kept[place] and (keys := [key for key in sizes if self._is_shifted(key, sizes[key], row, known)]):
                row.common += [key for key in keys if key not in row.common]
                row.kept[place] = 0
                explained.update(cause.value_keys)

    def _leading_keys(self, row: Passing, crowds: Mapping[str, set[str]]) -> list[str]:
        """Those of its strongest shared cause, or of a glaring one that far fewer share, lest a flood take it in."""
        shared = []
        for cause in row.causes:
            values = [key for key in cause.value_keys if key in crowds]
            signals = [key for key in (*[BUSY] * cause.is_habit, cause.signal) if key in crowds]
            if keys := values if values and self._is_glaring(cause) else values + signals:
                shared.append((cause, keys))

        def size(keys: list[str]) -> int:
            return max(len(crowds[key]) for key in keys)

        # What is not rare, and only a handful share, is chance beside a flood.
        shared = [each for each in shared if each[0].surprisal > self._rare or size(each[1]) >= COMMON_FROM] or shared
        glaring = (keys for cause, keys in shared if cause.values and self._is_glaring(cause))
        return next((keys for keys in glaring if _FAR_MORE * size(keys) <= size(shared[0][1])), shared[0][1])

    def _is_glaring(self, cause: Cause) -> bool:
        return cause.surprisal > 2 * self._rare

    def _is_shifted(self, key: str, size: float, row: Passing, known: set[str]) -> bool:
        """Whether a crowd had this within a week, and this `size` is not far more than theirs."""
        periods = ((seconds, needed) for seconds, needed in self._needed.items() if seconds >= row.span)
        if any(len(self._users(key, row.time, seconds)) >= needed for seconds, needed in periods):
            self._note(row, [(f"crowd of {key}", 0)])
        if key not in known and not self._lately(f"crowd of {key}", row.time, EPISODE_GAP):
            return False
        others = [ratio for _, user, ratio in self._lately(key, row.time, EPISODE_GAP) if user != row.user]
        return bool(others) and size <= _FAR_MORE * max(median(others), 1)


def _beyond_chance(expected: float) -> int:
    """The least number, from three, that a Poisson count hardly ever reaches."""
    count, below = 0, 0.0
    while count < 3 or 1 - below > _BY_CHANCE:
        below += math.exp(count * math.log(max(expected, 1e-9)) - expected - math.lgamma(count + 1))
        count += 1
    return count

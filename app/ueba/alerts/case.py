"""A case: the rows that have one cause. It alerts when it opens, and again only when it gets worse."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

from ueba.alerts.causes import TELLING, Passing
from ueba.alerts.risk import BURST_GAP, EPISODE_GAP
from ueba.baselines.prevalence import COMMON_FROM
from ueba.scoring.calibration import HIGH

OPENED, TURNED_HIGH = "opened", "turned high"
_TENFOLD = 10
_MOST_KEYS, _MOST_ALERTS = 200, 200


@dataclass
class Case:
    """`lead` is the key by which others may join it: its first row's leading value or shared signal, else its user.

    `members` has each user's first and last time, and whether they were only swept up in it. `keys` are what they
    have in common, and `hosts` when each was reached. The rest is what its `alerts` have told, which are kept by row.
    """

    id: str
    lead: str
    opened: float
    last: float
    members: dict[str, list] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    hosts: dict[str, float] = field(default_factory=dict)
    alerts: dict[str, list[str]] = field(default_factory=dict)
    families: list[str] = field(default_factory=list)
    sizes: dict[str, float] = field(default_factory=dict)
    ratios: dict[str, float] = field(default_factory=dict)
    told_until: float = 0
    users: int = 0
    is_high: bool = False
    verdicts: list[str] = field(default_factory=list)

    def is_open_at(self, time: float) -> bool:
        return self.opened - EPISODE_GAP <= time <= self.last + EPISODE_GAP

    def is_episode_of(self, user: str, time: float) -> bool:
        """A crowd's case is nobody's own."""
        first, last, _ = self.members.get(user, (inf, inf, True))
        return len(self.members) < COMMON_FROM and first - EPISODE_GAP <= time <= last + EPISODE_GAP

    def people(self, row: Passing) -> set[str]:
        """The members, and those who alerted by themselves before they were seen to be a crowd."""
        return {*self.members, *(row.crowd if row.swept else ())}

    def add(self, row: Passing) -> bool:
        """Returns whether its user is new to the case."""
        is_new = row.user not in self.members
        member = self.members.setdefault(row.user, [row.time, row.time, False])
        member[:2] = min(member[0], row.time), max(member[1], row.time)
        self.opened, self.last = min(self.opened, row.time), max(self.last, row.time)
        if row.swept:
            # A value that a member met in passing must not draw in those to whom it is the main thing.
            keys = [key for key in row.common if "=" not in key or key in row.leading_keys]
            self.keys = list(dict.fromkeys([*self.keys, *keys]))[:_MOST_KEYS]
        elif len(self.hosts) < _MOST_KEYS:
            reached = (value for cause in row.own_causes if cause.field == "dest" for value in cause.values)
            self.hosts = {**dict.fromkeys(reached, row.time), **self.hosts}
        return is_new

    def mark_swept(self, users: Iterable[str]) -> None:
        """What a handful share may still be each one's doing."""
        for user in users if len(self.members) >= COMMON_FROM else ():
            self.members[user][2] = True

    def change(
        self, rows: Sequence[Passing], newcomers: Collection[str], verdicts: Sequence[Mapping[str, Any]]
    ) -> tuple[Passing, str] | None:
        """How rows of one time, worst first and already added, make the case worse, and the row to tell it by."""
        worst = rows[0]
        if not self.users:
            return worst, OPENED
        if all(row.swept for row in rows) and any(each["verdict"].startswith("fp_") for each in verdicts):
            return None  # One verdict covers everyone who was only swept up.
        if worst.score >= HIGH and not self.is_high:
            return worst, TURNED_HIGH
        if len(self.members) >= _TENFOLD * self.users:
            return worst, f"grew to {len(self.members):,} users"
        for row in rows:
            uncovered = (each for each in verdicts if not row.swept or each["verdict"] == "true_positive")
            if unheeded := [each for each in uncovered if each["id"] not in self.verdicts and _is_after(row, each)]:
                return row, f"went on after verdict {unheeded[-1]['id']}"
            if not row.swept and row.user in newcomers:
                return row, f"went on to {row.user}"
            if not row.swept and (change := self._worse_for_its_user(row)):
                return row, change
        return None

    def tell(self, row: Passing, change: str, story: str, verdicts: Sequence[Mapping[str, Any]]) -> None:
        self.alerts[f"{row.id:016x}"] = [change, story]
        self.told_until = max(self.told_until, row.time)
        self.alerts = dict(list(self.alerts.items())[-_MOST_ALERTS:])
        self.users, self.is_high = len(self.people(row)), self.is_high or row.score >= HIGH
        self.verdicts = sorted({*self.verdicts, *(each["id"] for each in verdicts if _is_after(row, each))})
        told = [cause for cause in row.causes if cause.surprisal > TELLING] or row.causes
        self.families = sorted({*self.families, *(cause.family for cause in (*told, row.own_causes[0]))})
        self.sizes |= {cause.signal: max(abs(cause.size), self.sizes.get(cause.signal, 1)) for cause in row.causes}
        for cause in row.causes:
            self.ratios[cause.family] = max(cause.ratio, self.ratios.get(cause.family, 1))

    def absorb(self, other: Case) -> None:
        """Takes in what another model's checkpoint knows of the same case."""
        self.opened, self.last = min(self.opened, other.opened), max(self.last, other.last)
        for user, (first, last, swept) in other.members.items():
            member = self.members.setdefault(user, [first, last, swept])
            member[:2] = min(member[0], first), max(member[1], last)
        self.keys = list(dict.fromkeys([*self.keys, *other.keys]))[:_MOST_KEYS]
        self.families, self.verdicts = (
            sorted({*self.families, *other.families}),
            sorted({*self.verdicts, *other.verdicts}),
        )
        self.hosts, self.sizes = {**other.hosts, **self.hosts}, {**other.sizes, **self.sizes}
        self.ratios, self.told_until = {**other.ratios, **self.ratios}, max(self.told_until, other.told_until)
        self.users, self.is_high = max(self.users, other.users), self.is_high or other.is_high

    def _worse_for_its_user(self, row: Passing) -> str | None:
        # A row of a time that has been told is mostly the same events, seen by another model or scored again.
        telling = [each for each in row.own_causes if each.surprisal > TELLING and row.time > self.told_until]
        for cause in (row.own_causes[0], *telling):
            if cause.family not in self.families:
                return f"gained evidence of {cause.family}"
        for cause in row.own_causes:
            # A signal that has not been told is set against the rest of its family.
            is_far_more = cause.ratio >= _TENFOLD * self.ratios.get(cause.family, inf)
            if cause.signal in self.sizes:
                is_far_more = abs(cause.size) >= _TENFOLD * self.sizes[cause.signal]
            if cause.surprisal > TELLING and is_far_more:
                return f"grew to {cause.signal}={cause.size:.0f}"
        return None


def _is_after(row: Passing, verdict: Mapping[str, Any]) -> bool:
    """A verdict on one event is on the rest of its burst too."""
    return row.time >= verdict["_time"] + BURST_GAP

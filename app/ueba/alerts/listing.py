"""The cases in some scored rows, and what a rule would do to them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ueba.alerts.rules import Rule
from ueba.arrays.columns import numbers, texts
from ueba.events.times import epoch_seconds
from ueba.scoring.calibration import HIGH, MEDIUM


@dataclass(frozen=True)
class Listed:
    """`rows` and `alerts` are places in the table, worst first. `lead` is the alert that speaks for the case."""

    id: str
    rows: list[int]
    alerts: list[int]
    lead: int
    users: list[str]
    score: float

    @property
    def severity(self) -> str:
        return "high" if self.score >= HIGH else "medium"


def list_cases(rows: pa.Table) -> list[Listed]:
    """Those with an alert among the rows, worst first."""
    score, alert = numbers(rows, "ueba_score"), numbers(rows, "ueba_alert") == 1
    places = np.flatnonzero((score >= MEDIUM) | alert)
    places = places[np.argsort(-score[places], kind="stable")]
    passing = rows.take(places)
    times = epoch_seconds(passing["_time"]) if "_time" in rows.column_names else np.zeros(len(places))
    members: dict[str, dict[int, tuple[str, float]]] = {}
    cells = (texts(passing, name).to_pylist() for name in ("ueba_case", "ueba_episode", "user"))
    for place, time, case, episode, user in zip(places.tolist(), times.tolist(), *cells):
        members.setdefault(case or episode or str(place), {})[place] = user or "", time
    listed = []
    for case, own in members.items():
        if alerts := [place for place in own if alert[place]]:
            users = list(dict.fromkeys(user for user, _ in own.values()))
            # The latest alert of several users tells the most of their story.
            lead = max(alerts, key=lambda place: own[place][1]) if len(users) > 1 else alerts[0]
            listed.append(Listed(case, list(own), alerts, lead, users, float(score[alerts[0]])))
    return sorted(listed, key=lambda each: -each.score)


def removed_by(rule: Rule, rows: pa.Table) -> pa.Table:
    """The alerts among scored rows that the rule would have removed."""
    alerts = rows.filter(numbers(rows, "ueba_alert") == 1)
    cells = zip(*(texts(alerts, name).to_pylist() for name in ("user", "ueba_evidence")))
    return alerts.filter(np.array([rule.would_remove(user or "", evidence) for user, evidence in cells], bool))

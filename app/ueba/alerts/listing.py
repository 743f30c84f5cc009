"""The cases in some scored rows, with the work done on them, and what a rule would do to them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ueba.alerts.casework import CaseState
from ueba.alerts.rules import Rule
from ueba.arrays.columns import numbers, texts
from ueba.events.times import epoch_seconds
from ueba.scoring.calibration import HIGH, MEDIUM

RAISED = "_indextime"  # when a row reached the platform, if the platform says
_SOUGHT = ("user", "group", "ueba_reason", "ueba_technique", "ueba_threat")
_ADDRESSES = ("src", "logon_src", "logon_failed_src")  # an event row's, and a window's tallies


@dataclass(frozen=True)
class Listed:
    """`rows` and `alerts` are places in the table, worst first. `lead` is the alert that speaks for the case.

    `latest` is the alert to give a verdict on, and `time` and `change` are its row's. `opened` and `raised` are when
    the first and the latest alert could be known.
    """

    id: str
    rows: list[int]
    alerts: list[int]
    lead: int
    latest: int
    users: list[str]
    score: float
    time: float
    change: str | None
    opened: float
    raised: float
    text: str
    state: CaseState = field(default_factory=CaseState)

    @property
    def severity(self) -> str:
        return "high" if self.score >= HIGH else "medium"


def list_cases(rows: pa.Table) -> list[Listed]:
    """Those with an alert among the rows, worst first."""
    score, alert = numbers(rows, "ueba_score"), numbers(rows, "ueba_alert") == 1
    places = np.flatnonzero((score >= MEDIUM) | alert)
    places = places[np.argsort(-score[places], kind="stable")]
    passing = rows.take(places)
    times = np.nan_to_num(epoch_seconds(passing["_time"])) if "_time" in rows.column_names else np.zeros(len(places))
    indexed = numbers(passing, RAISED)
    raised = np.where(np.isnan(indexed), times, indexed)
    sought = {name: texts(passing, name).fill_null("").to_pylist() for name in (*_SOUGHT, *_ADDRESSES)}
    changes = texts(passing, "ueba_change").to_pylist()
    members: dict[str, list[int]] = {}
    for row, (case, episode) in enumerate(zip(*(texts(passing, f"ueba_{n}").to_pylist() for n in ("case", "episode")))):
        members.setdefault(case or episode or str(places[row]), []).append(row)
    listed = []
    for case, own in members.items():
        if alerts := [row for row in own if alert[places[row]]]:
            users = list(dict.fromkeys(sought["user"][row] for row in own))
            latest = max(alerts, key=lambda row: times[row])
            listed.append(
                Listed(
                    case,
                    places[own].tolist(),
                    places[alerts].tolist(),
                    # The latest alert of several users tells the most of their story.
                    lead=int(places[latest if len(users) > 1 else alerts[0]]),
                    latest=int(places[latest]),
                    users=users,
                    score=float(score[places[alerts[0]]]),
                    time=float(times[latest]),
                    change=changes[latest],
                    opened=float(raised[alerts].min()),
                    raised=float(raised[alerts].max()),
                    text=" ".join([case, *users, *(cells[row] for cells in sought.values() for row in alerts)]),
                )
            )
    return sorted(listed, key=lambda each: -each.score)


def with_states(cases: Iterable[Listed], states: Mapping[str, CaseState]) -> list[Listed]:
    """`states` is what `Casework.states` gives."""
    return [
        replace(case, state=states[case.id].given_alert(case.time, case.raised, case.change))
        if case.id in states
        else case
        for case in cases
    ]


def matching(
    cases: Iterable[Listed],
    status: str | None = None,
    owner: str | None = None,
    severity: str | None = None,
    search: str | None = None,
) -> list[Listed]:
    """Takes the values of the options in FILTERS. An empty owner is nobody."""

    def has_words(case: Listed) -> bool:
        text = " ".join([case.text, case.state.owner, *case.state.notes]).casefold()
        return all(word in text for word in (search or "").casefold().split())

    return [
        case
        for case in cases
        if status in (None, case.state.status)
        and severity in (None, case.severity)
        and (owner is None or owner.casefold() == case.state.owner.casefold())
        and (not search or has_words(case))
    ]


def removed_by(rule: Rule, rows: pa.Table) -> pa.Table:
    """The alerts among scored rows that the rule would have removed."""
    alerts = rows.filter(numbers(rows, "ueba_alert") == 1)
    cells = zip(*(texts(alerts, name).to_pylist() for name in ("user", "ueba_evidence")))
    return alerts.filter(np.array([rule.would_remove(user or "", evidence) for user, evidence in cells], bool))

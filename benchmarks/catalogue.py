"""Whether each signal's attack alerts and is named, and its look-alike stays quiet, in the vendors' own formats."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.simulated import LEVELS, MODEL, Figures, Trial, quiet_rates
from ueba.arrays.columns import numbers
from ueba.evaluation.days import dates_of
from ueba.events.declarations import Declarations
from ueba.simulate.audit.company import AuditedCompany


class Outcome(NamedTuple):
    """The kinds of story whose attack was planted, alerted and was named, and whose look-alike alerted."""

    planted: set[str]
    alerted: set[str]
    named: set[str]
    mistaken: set[str]
    reasons: dict[tuple[str, bool], list[str]]


def outcome(trial: Trial, level: str) -> Outcome:
    """An attack counts only at the levels of its signal. That signal must be in its reason."""
    scored, signals = trial.score(), Declarations().signals
    alerts = trial.engine.explain(scored.filter(numbers(scored, "ueba_alert") == 1), MODEL)
    by_day: dict[tuple[str, float], list[dict[str, Any]]] = {}
    for alert, date in zip(alerts.to_pylist(), dates_of(alerts)):
        by_day.setdefault((alert["user"], date), []).append(alert)
    found = Outcome(set(), set(), set(), set(), {})
    for story in trial.company.truth.to_pylist():
        kind, own = story["kind"], by_day.get((story["user"], story["_time"]), [])
        found.reasons.setdefault((kind, story["attack"]), []).extend(alert["ueba_reason"] for alert in own)
        if not story["attack"]:
            found.mistaken.update([kind] * bool(own))
        elif level in signals[kind].get("levels", LEVELS):
            found.planted.add(kind)
            found.alerted.update([kind] * bool(own))
            words = max(re.split(r"\{[^}]*\}", signals[kind].get("reason", "")), key=len) or kind
            found.named.update(kind for each in own if words in each["ueba_reason"] or kind in each["ueba_feature"])
    return found


def measure(_data: Path | None = None) -> Figures:
    for level in LEVELS:
        outcomes = [outcome(Trial(AuditedCompany(seed=seed), level), level) for seed in range(3)]
        planted, alerted, named, mistaken = ([kind for each in outcomes for kind in each[part]] for part in range(4))
        yield f"{level}: attacks", f"{len(planted)}; {len(alerted)} alert, {len(named)} with the right reason"
        yield f"{level}: not named", ", ".join(sorted(kind for each in outcomes for kind in each.planted - each.named))
        yield f"{level}: days of look-alikes with an alert", ", ".join(sorted(mistaken)) or "none"
        alerts, _, days = quiet_rates(Trial(AuditedCompany(seed=seed, stories=False), level) for seed in range(3))
        yield f"{level}: alerts per 1,000 quiet user-days", f"{alerts:.2f} of {days:,}"

"""Puts the rows that pass 0.70 in cases. This is the one step of scoring that must see all users at once."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Callable, NamedTuple

import numpy as np

from ueba.alerts import cases
from ueba.alerts.cases import Cases
from ueba.alerts.causes import Passing
from ueba.alerts.feedback_rules import FeedbackRules
from ueba.baselines.state import State
from ueba.model.stored import Model
from ueba.scoring.calibration import MEDIUM
from ueba.signals.observation import Observation

_MOST_REMOVED = 10_000  # user-days counted for one rule


@dataclass
class Passed:
    """The `rows` that passed, and the user-days that rules `removed`. `latest` is the time of the last row scored."""

    rows: list[Passing] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    budgets: dict[int, float] = field(default_factory=dict)
    removed: list[tuple[str, str]] = field(default_factory=list)
    latest: float = 0

    def absorb(self, other: Passed) -> None:
        self.rows += other.rows
        self.observations += other.observations
        self.budgets |= other.budgets
        self.removed += other.removed
        self.latest = max(self.latest, other.latest)


class Outcome(NamedTuple):
    """Where a row was `placed` and, if it shares some signals with a crowd, those that are its `own`."""

    placed: cases.Placed
    own: list[str]


@dataclass
class Placer:
    """`partners` gives the cases of the other level's models."""

    model: Model
    feedback: FeedbackRules
    budget: float
    partners: Callable[[], Iterable[bytes]]

    def place(self, passed: Passed, state: State, timed: bool) -> dict[int, Outcome]:
        """By row id. A state that is kept takes in the cases."""
        stored = state.lasting(cases.FILE)
        known = Cases(stored if passed.rows or state.kept else None)
        placed = self._place(known, passed, timed)
        if state.kept and timed:
            known.advance([passed.latest])
            for rule, day in passed.removed:
                if len(days := known.removed.setdefault(rule, [])) < _MOST_REMOVED and day not in days:
                    days.append(day)
            if (packed := known.pack()) != stored:
                state.write({cases.FILE: packed})
        own = {row.id: [cause.signal for cause in row.own_causes] for row in passed.rows if row.common}
        return {row_id: Outcome(each, own.get(row_id, [])) for row_id, each in placed.items()}

    def _place(self, known: Cases, passed: Passed, timed: bool) -> dict[int, cases.Placed]:
        if self.model.scorer.keeps_repeats or not timed:
            return {row.id: cases.Placed(f"c{row.id:016x}", cases.OPENED, "", True) for row in passed.rows}
        if not passed.rows:
            return {}
        for partner in self.partners():
            known.absorb(Cases(partner))
        nouns = {name: field.noun for name, field in self.model.observer.signals.fields.items()}
        company = cases.Company(self.model.report["users"], self.budget, nouns)
        return known.place(passed.rows, company, self.feedback.by_case, partial(self._pass_alone, passed))

    def _pass_alone(self, passed: Passed, rows: list[Passing]) -> list[bool]:
        """Scores the rows again without what they have in common with others."""
        if not rows:
            return []
        place = {row.id: index for index, row in enumerate(passed.rows)}
        observation = Observation.joined(passed.observations).take(np.array([place[row.id] for row in rows]))
        kept = np.ones(observation.observed.shape)
        for own, row in zip(kept, rows):
            own[[cause.column for cause in row.causes]] = row.kept
        budgets: Any = np.array([passed.budgets[row.id] for row in rows])
        return (self.model.scorer.assess(observation.with_part(kept), budgets).score >= MEDIUM).tolist()

"""From one call's scores to its cases, alerts and risk."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

import numpy as np

from ueba.alerts import cases
from ueba.alerts.cases import Cases
from ueba.alerts.causes import Passing, causes_of
from ueba.alerts.feedback_rules import FeedbackRules
from ueba.alerts.risk import Entry, add_risk, as_ledger, resent
from ueba.arrays.frames import Frame, concat
from ueba.baselines.state import ALERTS, State
from ueba.explain.evidence import Evidence, as_text, with_story
from ueba.model.stored import Model
from ueba.options import DAY
from ueba.scoring.calibration import MEDIUM
from ueba.scoring.pipeline import Result
from ueba.signals.observation import Observation

_MOST_REMOVED = 10_000  # user-days counted for one rule


class Queue:
    """Gathers the rows that pass 0.70, batch by batch. `partners` gives the cases of the other level's models."""

    def __init__(
        self,
        model: Model,
        state: State,
        feedback: FeedbackRules,
        budget: float,
        partners: Callable[[], Iterable[bytes]],
    ) -> None:
        self._model, self._state, self._feedback, self._budget, self._partners = (
            model,
            state,
            feedback,
            budget,
            partners,
        )
        self._rows: list[Passing] = []
        self._observations: list[Observation] = []
        self._budgets: dict[int, float] = {}
        self._evidence: dict[int, Evidence] = {}
        self._ledgers = [as_ledger([])]
        self._removed: list[tuple[str, str]] = []

    def add(self, result: Result, scored: Frame, evidence: dict[int, Evidence]) -> None:
        """Takes a result's `scored` rows, and the `evidence` of some by their place. Marks those that rules removed."""
        batch, passed = result.step.batch, np.flatnonzero(scored["score"] >= MEDIUM)
        scored["rule"] = self._removing_rules(result, scored)
        if ledger := result.history.frames.get(ALERTS):
            self._ledgers.append({name: ledger[name] for name in Entry._fields})
        if not len(passed):
            return
        rows, span = result.rows[passed], self._model.report["span"] or 0
        self._observations.append(observation := result.step.observation.take(rows))
        facts = zip(passed.tolist(), rows.tolist(), causes_of(observation, result.step.context, rows))
        for place, row, causes in facts:
            row_id, time, score = (scored[name][place].item() for name in ("id", "time", "score"))
            self._rows.append(
                Passing(row_id, batch.text("user", row), time, span, score, causes, batch.offset[row] + span / 2)
            )
            self._evidence[row_id], self._budgets[row_id] = evidence[place], scored["budget"][place]

    def finish(self, scored: Frame, timed: bool) -> Frame:
        """More columns for all the `scored` rows, which are sorted by user and time."""
        stored, passed = self._state.lasting(cases.FILE), np.flatnonzero(scored["score"] >= MEDIUM)
        known, saves = Cases(stored if self._rows or self._state.kept else None), self._state.kept and timed
        case, change = np.full((2, len(scored["id"])), None, object)
        alert, worth = np.zeros(len(case), bool), 100 * scored["score"] * scored["weight"]
        placed, by_id = self._place(known, timed), {row.id: row for row in self._rows}
        for row, row_id in zip(passed.tolist(), scored["id"][passed].tolist()):
            found = placed[row_id]
            case[row], change[row], alert[row] = found.case, found.change, bool(found.change)
            worth[row] *= found.adds_risk
            if found.change:
                own = [cause.signal for cause in by_id[row_id].own_causes] if by_id[row_id].common else []
                scored["evidence"][row] = as_text(with_story(self._evidence[row_id], found.story, own))
        ledger = concat(self._ledgers)
        risk, next_ledger = add_risk({**scored, "alert": alert, "worth": worth}, passed, ledger)
        if saves:
            changed = np.union1d(ledger["user"][resent(ledger, scored)], scored["user"][passed])
            self._state.update_frame(ALERTS, changed, next_ledger)
            known.advance(np.unique(scored["time"]).tolist())
            for rule, day in self._removed:
                if len(days := known.removed.setdefault(rule, [])) < _MOST_REMOVED and day not in days:
                    days.append(day)
            if (packed := known.pack()) != stored:
                self._state.write({cases.FILE: packed})
        return {**risk, "alert": alert, "case": case, "change": change}

    def _place(self, known: Cases, timed: bool) -> dict[int, cases.Placed]:
        if self._model.scorer.keeps_repeats or not timed:
            return {row.id: cases.Placed(f"c{row.id:016x}", cases.OPENED, "", True) for row in self._rows}
        if not self._rows:
            return {}
        for partner in self._partners():
            known.absorb(Cases(partner))
        nouns = {name: field.noun for name, field in self._model.observer.signals.fields.items()}
        company = cases.Company(self._model.report["users"], self._budget, nouns)
        return known.place(self._rows, company, self._feedback.by_case, self._pass_alone)

    def _pass_alone(self, rows: list[Passing]) -> list[bool]:
        """Scores the rows again without what they have in common with others."""
        if not rows:
            return []
        place = {row.id: index for index, row in enumerate(self._rows)}
        observation = Observation.joined(self._observations).take(np.array([place[row.id] for row in rows]))
        kept = np.ones(observation.observed.shape)
        for own, row in zip(kept, rows):
            own[[cause.column for cause in row.causes]] = row.kept
        budgets: Any = np.array([self._budgets[row.id] for row in rows])
        return (self._model.scorer.assess(observation.with_part(kept), budgets).score >= MEDIUM).tolist()

    def _removing_rules(self, result: Result, scored: Frame) -> np.ndarray:
        """For each row that would have passed but for a rule, the rule's id."""
        rules, accepted = np.full(len(result.rows), None, object), result.step.context.accepted
        if len(places := np.flatnonzero(np.isin(result.rows, list(accepted)) & (scored["score"] < MEDIUM))):
            rows = result.rows[places]
            without = result.step.observation.take(rows).altered(np.array([accepted[row][1] for row in rows.tolist()]))
            budgets: Any = scored["budget"][places]
            for place in places[self._model.scorer.assess(without, budgets).score >= MEDIUM].tolist():
                rules[place] = accepted[result.rows[place]][0]
                self._removed.append((rules[place], f"{scored['user'][place]:x} {scored['time'][place] // DAY:.0f}"))
        return rules

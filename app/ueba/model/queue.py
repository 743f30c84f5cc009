"""From some users' scores to their rows that pass 0.70, and from those rows' cases to alerts and risk."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ueba.alerts.cases import Cases
from ueba.alerts.causes import Passing, causes_of
from ueba.alerts.risk import Entry, add_risk, as_ledger, resent
from ueba.arrays.frames import Frame, concat
from ueba.baselines.state import ALERTS, State
from ueba.explain.evidence import Evidence, as_text, with_story
from ueba.model.placing import Outcome, Passed
from ueba.model.stored import Model
from ueba.options import DAY
from ueba.scoring.calibration import MEDIUM, to_score
from ueba.scoring.pipeline import Result


class Queue:
    """Gathers some users' rows that pass 0.70, batch by batch. It holds only data, so it can wait anywhere."""

    def __init__(self) -> None:
        self.passed = Passed()
        self._evidence: dict[int, Evidence] = {}
        self._ledgers = [as_ledger([])]

    def add(self, model: Model, result: Result, scored: Frame, evidence: dict[int, Evidence], budget: float) -> None:
        """Takes a result's `scored` rows, and the `evidence` of some by their place. Marks those that rules removed.

        The `budget` is that of people who are not watched.
        """
        batch, passed = result.step.batch, np.flatnonzero(scored["score"] >= MEDIUM)
        scored["rule"] = self._removing_rules(model, result, scored)
        clock = Cases()
        clock.advance([self.passed.latest, *np.unique(scored["time"]).tolist()])
        self.passed.latest = clock.latest
        if ledger := result.history.frames.get(ALERTS):
            self._ledgers.append({name: ledger[name] for name in Entry._fields})
        if not len(passed):
            return
        rows, span = result.rows[passed], model.report["span"] or 0
        self.passed.observations.append(observation := result.step.observation.take(rows))
        faint = (scored["budget"] > budget) & (to_score(scored["surprisal"], budget) < MEDIUM)
        facts = zip(passed.tolist(), rows.tolist(), causes_of(observation, result.step.context, rows))
        for place, row, causes in facts:
            row_id, time, score = (scored[name][place].item() for name in ("id", "time", "score"))
            user, to_local = batch.text("user", row), batch.offset[row] + span / 2
            self.passed.rows.append(Passing(row_id, user, time, span, score, causes, to_local, bool(faint[place])))
            self._evidence[row_id], self.passed.budgets[row_id] = evidence[place], scored["budget"][place]

    def finish(self, scored: Frame, outcomes: Mapping[int, Outcome], state: State | None) -> Frame:
        """More columns for all the `scored` rows, which are sorted by user and time. A `state` takes in their risk."""
        passed = np.flatnonzero(scored["score"] >= MEDIUM)
        case, change = np.full((2, len(scored["id"])), None, object)
        alert, worth = np.zeros(len(case), bool), 100 * scored["score"] * scored["weight"]
        for row, row_id in zip(passed.tolist(), scored["id"][passed].tolist()):
            found, own = outcomes[row_id]
            case[row], change[row], alert[row] = found.case, found.change, bool(found.change)
            worth[row] *= found.adds_risk
            if found.change:
                scored["evidence"][row] = as_text(with_story(self._evidence[row_id], found.story, own))
        ledger = concat(self._ledgers)
        risk, next_ledger = add_risk({**scored, "alert": alert, "worth": worth}, passed, ledger)
        if state:
            changed = np.union1d(ledger["user"][resent(ledger, scored)], scored["user"][passed])
            state.update_frame(ALERTS, changed, next_ledger)
        return {**risk, "alert": alert, "case": case, "change": change}

    def _removing_rules(self, model: Model, result: Result, scored: Frame) -> np.ndarray:
        """For each row that would have passed but for a rule, the rule's id."""
        rules, accepted = np.full(len(result.rows), None, object), result.step.context.accepted
        if len(places := np.flatnonzero(np.isin(result.rows, list(accepted)) & (scored["score"] < MEDIUM))):
            rows = result.rows[places]
            without = result.step.observation.take(rows).altered(np.array([accepted[row][1] for row in rows.tolist()]))
            budgets: Any = scored["budget"][places]
            for place in places[model.scorer.assess(without, budgets).score >= MEDIUM].tolist():
                rules[place] = accepted[result.rows[place]][0]
                self.passed.removed.append(
                    (rules[place], f"{scored['user'][place]:x} {scored['time'][place] // DAY:.0f}")
                )
        return rules

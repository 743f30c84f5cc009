"""Scores each batch that has been through history, and gathers the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ueba.alerts.feedback_rules import FeedbackRules
from ueba.alerts.stored import EVIDENCE_FROM
from ueba.alerts.watch import Budgets, Watching
from ueba.arrays.frames import Frame
from ueba.arrays.hashing import combined
from ueba.baselines.batch import OWN_FROM_DAYS
from ueba.explain.evidence import Evidence, Explainer, as_text
from ueba.model.queue import Queue
from ueba.model.stored import Model
from ueba.scoring.outputs import COLUMN, GROUP, LATE, OWN, TRAINING
from ueba.scoring.pipeline import Result
from ueba.signals.operators.published import event_features


class Assessor:
    def __init__(self, model: Model, feedback: FeedbackRules, budget: float) -> None:
        self.model, self.queue, self._budget = model, Queue(), budget
        self._watching = Watching(feedback.watched, model.observer.company.people, budget)

    def assess(self, result: Result, timed: bool) -> Frame:
        budgets = self._watching.budgets(result.step.batch)
        if self.model.scorer.keeps_repeats:  # Published rules have thresholds of their own, and no budget.
            budgets.why[:] = None
        step, batch, rows, scorer = result.step, result.step.batch, result.rows, self.model.scorer
        budget: Any = budgets.budget  # one for each row
        if 2 * len(rows) > batch.size:  # Scoring a few rows too many is cheaper than copying the rest.
            assessment = scorer.assess(step.observation, budget, all_columns=True).take(rows)
        else:
            assessment = scorer.assess(step.observation.take(rows), budget[rows], all_columns=True)
        found, evidence = dict(self._evidence(result, budgets, assessment.score)), np.full(len(rows), None, object)
        evidence[list(found)] = list(map(as_text, found.values()))
        if "ueba_threat" in assessment.columns:
            assessment.columns["ueba_threat"][assessment.score < EVIDENCE_FROM] = None
        time, status = batch.time[rows], np.where(batch.age[rows] >= OWN_FROM_DAYS, OWN, GROUP)
        if timed:
            status = np.where(time <= self.model.report["last_time"], TRAINING, LATE if batch.late else status)
        span = np.full(len(rows), self.model.report["span"] or 0)
        sensitivity = np.clip(batch.numbers("sensitivity", 1)[rows], 1, 5)
        scored = {
            "place": result.places,
            "user": batch.user[rows],
            "time": time,
            "id": combined(batch.user[rows], time + 0.0, batch.key[rows], span),
            "score": assessment.score,
            "surprisal": assessment.surprisal,
            "status": status,
            "budget": budget[rows],
            "watch": budgets.why[rows],
            "evidence": evidence,
            "weight": batch.numbers("priority", 1)[rows] * (1 + (sensitivity - 1) / 4),
            **{COLUMN + name: values for name, values in assessment.columns.items()},
            **{COLUMN + name: values[rows] for name, values in event_features(step.context).items()},
        }
        self.queue.add(self.model, result, scored, found, self._budget)
        return scored

    def _evidence(self, result: Result, budgets: Budgets, score: np.ndarray) -> Iterator[tuple[int, Evidence]]:
        budget, why = budgets.budget[result.rows], budgets.why[result.rows]
        for each in np.unique(budget[score >= EVIDENCE_FROM]).tolist():
            explainer = Explainer(self.model.scorer, self.model.peers, self.model.report["span"], each)
            for place, evidence in explainer.gather(result.step, result.rows, np.where(budget == each, score, 0)):
                yield place, {**evidence, "watch": why[place]} if why[place] else evidence

"""(model, state, rows) -> (scored rows, new state)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Callable

import numpy as np
import pyarrow as pa

from ueba.alerts.feedback_rules import FeedbackRules
from ueba.alerts.stored import EVIDENCE_FROM
from ueba.alerts.watch import Budgets, Watching
from ueba.arrays.columns import columns_of, numbers, with_columns
from ueba.arrays.frames import Frame, concat, take
from ueba.arrays.hashing import combined
from ueba.baselines.batch import OWN_FROM_DAYS
from ueba.baselines.history import TIME
from ueba.baselines.population import Population
from ueba.baselines.state import State
from ueba.errors import InputError
from ueba.explain.evidence import Evidence, Explainer, as_text
from ueba.explain.rows import EXPLANATION
from ueba.features.columns import PUBLISHED_NUMERIC
from ueba.model.queue import Queue
from ueba.model.stored import Model
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.outputs import COLUMN, GROUP, LATE, OWN, TRAINING, output_fields
from ueba.scoring.pipeline import Result
from ueba.scoring.silence import daily_activity, report_silence
from ueba.signals.operators.published import event_features
from ueba.signals.rows import Prepared, level_of, prepare


class Run:
    """One call's rows on their way through a model."""

    def __init__(
        self,
        model: Model,
        state: State,
        feedback: FeedbackRules,
        notes: Notes,
        partners: Callable[[], Iterable[bytes]] = tuple,
    ) -> None:
        self.model, self.state, self.notes = model, state, notes
        self._feedback, self._partners = feedback, partners
        self.pipeline = model.pipeline(feedback, notes)

    def prepare(self, rows: pa.Table) -> Prepared:
        _check(rows, self.model)
        observer = self.model.observer
        prepared = prepare(columns_of(rows), observer.signals, self.notes, self.model.report["last_time"] + 30 * DAY)
        return replace(prepared, table=observer.company.completed(prepared.table))

    def results(self, prepared: Prepared, others: Population | None = None) -> Iterator[Result]:
        known = self.model.population(self.state)
        population = Population.merged([known, self.pipeline.summarise(prepared.table), others or Population()])
        yield from self.pipeline.run(self.state, population, prepared.table, prepared.timed)
        if self.state.kept:
            if population.horizon > known.horizon:
                self.pipeline.settle(self.state, population)
            self.state.write(population.closed().files())

    def score(self, rows: pa.Table, budget: float, others: Population | None = None) -> pa.Table:
        """Every row and column, in order, with the output fields."""
        if outdated := set(EXPLANATION.names).intersection(rows.column_names):
            rows = rows.drop_columns(list(outdated))
        if not len(rows):
            return with_columns(rows, self._output({}, np.zeros(0, int), np.zeros(0, int)))
        prepared, scored = self.prepare(rows), Frame()
        if len(prepared.table):
            watching = Watching(self._feedback.watched, self.model.observer.company.people, budget)
            queue, parts = Queue(self.model, self.state, self._feedback, budget, self._partners), []
            for result in self.results(prepared, others):
                budgets = watching.budgets(result.step.batch)
                if self.model.scorer.keeps_repeats:  # Published rules have thresholds of their own, and no budget.
                    budgets.why[:] = None
                parts.append(self._assess(result, budgets, queue, prepared.timed))
                self.notes.progress(f"Scored {result.places[-1] + 1:,} of {len(prepared.table):,} rows")
                del result  # Or two would be held at once.
            scored = concat(parts)
            scored = take(scored, np.argsort(scored["place"]))
            scored.update(queue.finish(scored, prepared.timed))
            self._report(prepared, scored)
        return with_columns(rows, self._output(scored, prepared.place, prepared.cause))

    def _output(self, scored: Frame, place: np.ndarray, cause: np.ndarray) -> dict[str, pa.Array]:
        watch = pa.array(scored.get("watch", ()), pa.string()).take(pa.array(place, mask=place < 0))
        return {**output_fields(scored, place, cause, str(self.model)), "ueba_watch": watch}

    def _report(self, prepared: Prepared, results: Frame) -> None:
        late, report = np.count_nonzero(results["status"] == LATE), self.model.report
        self.notes.count("Rows too late to enter history, though they were scored", late)
        usual_rows = report["rows"] / ((report["last_time"] - report["first_time"]) / DAY + 1)
        report_silence(daily_activity(prepared.table, self.model.observer), self.model.observer, usual_rows, self.notes)

    def _assess(self, result: Result, budgets: Budgets, queue: Queue, timed: bool) -> Frame:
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
        queue.add(result, scored, found)
        return scored

    def _evidence(self, result: Result, budgets: Budgets, score: np.ndarray) -> Iterator[tuple[int, Evidence]]:
        budget, why = budgets.budget[result.rows], budgets.why[result.rows]
        for each in np.unique(budget[score >= EVIDENCE_FROM]).tolist():
            explainer = Explainer(self.model.scorer, self.model.peers, self.model.report["span"], each)
            for place, evidence in explainer.gather(result.step, result.rows, np.where(budget == each, score, 0)):
                yield place, {**evidence, "watch": why[place]} if why[place] else evidence


def _check(rows: pa.Table, model: Model) -> None:
    if model.level == "table":
        return
    name, level, names = model.bundle.model, level_of(rows), set(rows.column_names)
    command = f"uebafeatures level={model.level} (ueba features)"
    if level != model.level:
        needed = (TIME, "user", *(["span"] if model.level == "window" else ["hour", "activity"]))
        missing = ", ".join(field for field in needed if field not in names) or "its level"
        raise InputError(
            f"The model {name} scores {model.level} rows, and these lack {missing}; make them with {command}."
        )
    if level == "window":
        spans = numbers(rows, "span")
        if len(other := spans[np.isfinite(spans) & (spans != model.report["span"])]):
            wanted = f"span={model.report['span'] // 60}m"
            raise InputError(
                f"The model {name} knows windows of another length than {other[0]:g} seconds; use {wanted}."
            )
        used = [
            field
            for field in PUBLISHED_NUMERIC
            if model.bundle.info["summary"].get(field, [0])[0] and field not in names
        ]
        if used:
            raise InputError(f"The rows lack {', '.join(used)}, which {name} needs; keep every field of {command}.")

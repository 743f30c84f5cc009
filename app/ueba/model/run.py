"""(model, state, rows) -> (scored rows, new state)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Callable, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.alerts.feedback_rules import FeedbackRules
from ueba.arrays.columns import columns_of, numbers, with_columns
from ueba.arrays.frames import Frame
from ueba.baselines.history import TIME, History
from ueba.baselines.population import Population
from ueba.baselines.state import State
from ueba.errors import InputError
from ueba.explain.rows import EXPLANATION
from ueba.features.columns import PUBLISHED_NUMERIC
from ueba.model.assessor import Assessor
from ueba.model.placing import Outcome, Passed, Placer
from ueba.model.queue import Queue
from ueba.model.stored import Model
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.outputs import LATE, output_fields
from ueba.scoring.pipeline import Result
from ueba.scoring.silence import daily_activity, report_silence
from ueba.signals.rows import Prepared, level_of, prepare


class Outlook(NamedTuple):
    """The `population` with a call's rows in it, and whether those rows have `moved` its horizon."""

    population: Population
    moved: bool


@dataclass
class Assessed:
    """Rows that wait for their cases. `place` and `cause` are as prepared, and `activity` is by day."""

    place: np.ndarray
    cause: np.ndarray
    timed: bool
    scored: Frame = field(default_factory=dict)
    queue: Queue = field(default_factory=Queue)
    activity: Frame = field(default_factory=dict)


class Run:
    """One call's rows on their way through a model. `partners` gives the cases of the other level's models.

    `score` takes every step. Runs that share out the users each `prepare`, `assess` and `finish` their own rows,
    while one run takes the steps between those, `meet` and `place`, for all.
    """

    def __init__(
        self,
        model: Model,
        state: State,
        feedback: FeedbackRules,
        notes: Notes,
        partners: Callable[[], Iterable[bytes]] = tuple,
    ) -> None:
        self.model, self.state, self.notes = model, state, notes
        self.feedback, self._partners = feedback, partners
        self.pipeline = model.pipeline(feedback, notes)

    def score(self, rows: pa.Table, budget: float, others: Population | None = None) -> pa.Table:
        """Every row and column, in order, with the output fields."""
        prepared = self.prepare(rows)
        if not len(prepared.table):
            return self.finish(rows, Assessed(prepared.place, prepared.cause, prepared.timed), {})
        assessed = self.assess(prepared, self.meet(self.pipeline.summarise(prepared.table), others), budget)
        del prepared
        outcomes = self.place(assessed.queue.passed, assessed.activity, budget, assessed.timed)
        return self.finish(rows, assessed, outcomes)

    def prepare(self, rows: pa.Table) -> Prepared:
        if not len(rows):
            return Prepared(History().rows, np.zeros(0, int), np.zeros(0, int), timed=True)
        _check(rows, self.model)
        observer = self.model.observer
        prepared = prepare(columns_of(rows), observer.signals, self.notes, self.model.report["last_time"] + 30 * DAY)
        return replace(prepared, table=observer.company.completed(prepared.table))

    def meet(self, *summaries: Population | None) -> Outlook:
        """A state that is kept takes them in."""
        known = self.model.population(self.state)
        population = Population.merged([known, *filter(None, summaries)])
        if self.state.kept:
            self.state.write(population.closed().files())
        return Outlook(population, population.horizon > known.horizon)

    def results(self, prepared: Prepared, outlook: Outlook) -> Iterator[Result]:
        yield from self.pipeline.run(self.state, outlook.population, prepared.table, prepared.timed)
        if self.state.kept and outlook.moved:
            self.pipeline.settle(self.state, outlook.population)

    def assess(self, prepared: Prepared, outlook: Outlook, budget: float) -> Assessed:
        assessor, parts, scored = Assessor(self.model, self.feedback, budget), [], Frame()
        for result in self.results(prepared, outlook):
            parts.append(assessor.assess(result, prepared.timed))
            self.notes.progress(f"Scored {result.places[-1] + 1:,} of {len(prepared.table):,} rows")
            del result  # Or two would be held at once.
        if parts:
            order = np.argsort(np.concatenate([part["place"] for part in parts]))
            # A column at a time, so that the results are never held twice.
            scored = {name: np.concatenate([part.pop(name) for part in parts])[order] for name in list(parts[0])}
            late = np.count_nonzero(scored["status"] == LATE)
            self.notes.count("Rows too late to enter history, though they were scored", late)
        activity = daily_activity(prepared.table, self.model.observer)
        return Assessed(prepared.place, prepared.cause, prepared.timed, scored, assessor.queue, activity)

    def place(self, passed: Passed, activity: Frame, budget: float, timed: bool) -> dict[int, Outcome]:
        report = self.model.report
        usual_rows = report["rows"] / ((report["last_time"] - report["first_time"]) / DAY + 1)
        report_silence(activity, self.model.observer, usual_rows, self.notes)
        return Placer(self.model, self.feedback, budget, self._partners).place(passed, self.state, timed)

    def finish(self, rows: pa.Table, assessed: Assessed, outcomes: Mapping[int, Outcome]) -> pa.Table:
        scored, place = assessed.scored, assessed.place
        if scored:
            state = self.state if self.state.kept and assessed.timed else None
            scored = scored | assessed.queue.finish(scored, outcomes, state)
        watch = pa.array(scored.get("watch", ()), pa.string()).take(pa.array(place, mask=place < 0))
        rows = rows.drop_columns([name for name in EXPLANATION.names if name in rows.column_names])  # now outdated
        return with_columns(
            rows, {**output_fields(scored, place, assessed.cause, str(self.model)), "ueba_watch": watch}
        )


def _check(rows: pa.Table, model: Model) -> None:
    if model.level == "table":
        return
    name, level, names = model.bundle.model, level_of(rows), set(rows.column_names)
    command = f"uebafeatures level={model.level} (ueba features)"
    if level != model.level:
        needed = (TIME, "user", *(["span"] if model.level == "window" else ["hour", "activity"]))
        missing = ", ".join(each for each in needed if each not in names) or "its level"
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
        summary = model.bundle.info["summary"]
        used = [each for each in PUBLISHED_NUMERIC if summary.get(each, [0])[0] and each not in names]
        if used:
            raise InputError(f"The rows lack {', '.join(used)}, which {name} needs; keep every field of {command}.")

"""(model, state, rows) -> (scored rows, new state)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ueba.calibration import MEDIUM
from ueba.columns import columns_of, combined, numbers, with_columns
from ueba.errors import InputError
from ueba.explain.evidence import gather
from ueba.explain.rows import EXPLANATION
from ueba.features.columns import PUBLISHED_NUMERIC
from ueba.frames import Frame, concat, take
from ueba.guidance import Guidance
from ueba.history.baseline import OWN_FROM_DAYS
from ueba.history.batch import TIME
from ueba.history.observer import Step
from ueba.history.silence import report_silence
from ueba.history.state import State
from ueba.history.things import report_full
from ueba.history.walk import Stage, walk
from ueba.measures.levels import Prepared, level_of, prepare
from ueba.model import Model
from ueba.notes import Notes
from ueba.options import DAY
from ueba.outputs import COLUMN, GROUP, LATE, OWN, TRAINING, output_fields
from ueba.people import completed
from ueba.triage import pruned, triage


@dataclass
class Run:
    """One call's rows on their way through a model."""

    model: Model
    state: State
    guidance: Guidance
    notes: Notes

    def prepare(self, rows: pa.Table) -> Prepared:
        _check(rows, self.model)
        prepared = prepare(
            columns_of(rows), self.model.observer.measurer, self.notes, self.model.report["last_time"] + 30 * DAY
        )
        return replace(prepared, table=completed(prepared.table, self.model.people))

    def stages(self, prepared: Prepared) -> Iterator[Stage]:
        return walk(
            self.model.observer, self.model.detectors, self.state, prepared.table, self.guidance, prepared.timed
        )

    def score(self, rows: pa.Table, budget: float) -> pa.Table:
        """Every row and column, in order, with the output fields."""
        rows = rows.drop_columns([name for name in EXPLANATION.names if name in rows.column_names])
        if not len(rows):
            return with_columns(rows, output_fields({}, np.zeros(0, int), np.zeros(0, int), str(self.model)))
        prepared, parts = self.prepare(rows), []
        for stage in self.stages(prepared):
            results = concat(self._judge(*each, budget) for each in stage.steps if len(each[1]))
            results = take(results, np.argsort(results["place"]))
            if not prepared.timed:  # Rows with no time are no one's repeats, and no one's history.
                results["status"] = np.where(results["own"], OWN, GROUP)
            queue, ledger = triage(results, stage.history.alerts, self.model.level)
            if self.model.fusion.published or not prepared.timed:
                queue["alert"] = results["score"] >= MEDIUM
            parts.append({**results, **queue})
            if self.state.kept and prepared.timed:
                self.state.update(stage.users, replace(stage.history, alerts=pruned(ledger, stage.history.people)))
            report_full(stage.history.things, self.notes)
            self.notes.progress(f"Scored {results['place'][-1] + 1:,} of {len(prepared.table):,} rows")
        results = concat(parts) if parts else {}
        if parts:
            late = int(np.sum(results["status"] == LATE))
            self.notes.count("Rows too late to enter history, though they were scored", late)
            crowded = np.isin(self.state.shared.get("crowds", {}).get("time", []), results["time"])
            self.notes.count("Windows judged against a company-wide rise", np.count_nonzero(crowded), warning=False)
            report_silence(prepared.table, self.model, self.notes)
        return with_columns(rows, output_fields(results, prepared.place, prepared.cause, str(self.model)))

    def _judge(self, step: Step, places: np.ndarray, late: bool, budget: float) -> Frame:
        batch, rows = step.batch, step.fresh
        observation = step.observation if len(rows) == batch.size else step.observation.take(rows)
        assessment = self.model.fusion.assess(observation, budget, all_columns=True)
        evidence, families = gather(self.model, step, rows, assessment.score, budget)
        own, time = step.baseline.learned_days[rows] >= OWN_FROM_DAYS, batch.time[rows]
        trained_on = time <= self.model.report["last_time"]
        sensitivity = np.clip(batch.numbers("sensitivity", 1)[rows], 1, 5)
        return {
            "place": places,
            "user": batch.user[rows],
            "time": time,
            "id": combined(
                batch.user[rows], time + 0.0, batch.key[rows], np.full(len(rows), self.model.report["span"] or 0)
            ),
            "score": assessment.score,
            "rarity": assessment.rarity,
            "own": own,
            "status": np.select([trained_on, np.full(len(rows), late), own], [TRAINING, LATE, OWN], GROUP),
            "evidence": evidence,
            "families": families,
            "echo": np.zeros(len(rows), bool) if step.measured.echo is None else step.measured.echo[rows],
            "weight": batch.numbers("priority", 1)[rows] * (1 + (sensitivity - 1) / 4),
            **{COLUMN + name: values for name, values in assessment.columns.items()},
            **{COLUMN + name: values[rows] for name, values in step.measured.columns.items()},
        }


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
        used = [field for field in PUBLISHED_NUMERIC if model.info["summary"].get(field, [0])[0] and field not in names]
        if used:
            raise InputError(f"The rows lack {', '.join(used)}, which {name} needs; keep every field of {command}.")

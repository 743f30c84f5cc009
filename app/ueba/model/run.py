"""(model, state, rows) -> (scored rows, new state)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ueba.alerts.echoes import busy_like_the_rest, sprayed
from ueba.alerts.feedback_rules import Guidance
from ueba.alerts.triage import resent, triage
from ueba.arrays.columns import columns_of, numbers, with_columns
from ueba.arrays.frames import Frame, concat, find, take
from ueba.arrays.hashing import combined
from ueba.baselines.baseline import OWN_FROM_DAYS
from ueba.baselines.batch import TIME
from ueba.baselines.silence import report_silence
from ueba.baselines.state import State
from ueba.baselines.things import report_full
from ueba.baselines.walk import Part, Stage, walk
from ueba.errors import InputError
from ueba.explain.evidence import gather
from ueba.explain.rows import EXPLANATION
from ueba.features.columns import PUBLISHED_NUMERIC
from ueba.model.people import completed
from ueba.model.stored import Model
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.calibration import MEDIUM
from ueba.scoring.outputs import COLUMN, GROUP, LATE, OWN, TRAINING, output_fields
from ueba.signals.levels import Prepared, level_of, prepare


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
        if outdated := set(EXPLANATION.names).intersection(rows.column_names):
            rows = rows.drop_columns(list(outdated))
        if not len(rows):
            return with_columns(rows, output_fields({}, np.zeros(0, int), np.zeros(0, int), str(self.model)))
        prepared, results = self.prepare(rows), Frame()
        if len(prepared.table):
            results, ledger = self._judge_all(prepared, budget)
            results.update(self._queue(results, ledger, budget, prepared.timed))
            self._report(prepared, results)
        return with_columns(rows, output_fields(results, prepared.place, prepared.cause, str(self.model)))

    def _judge_all(self, prepared: Prepared, budget: float) -> tuple[Frame, Frame]:
        """A result for each prepared row, and their users' ledger of earlier alerts."""
        parts, ledgers = [], []
        for stage in self.stages(prepared):
            parts += [self._judge(part, budget, prepared.timed) for part in stage.steps]
            ledgers.append(take(stage.history.alerts, find(stage.users, stage.history.alerts["user"])[0]))
            if self.state.kept and prepared.timed:
                self.state.update(stage.users, stage.history)
            report_full(stage.history.things, self.notes)
            del stage  # Or two would be held at once.
            self.notes.progress(f"Scored {parts[-1]['place'][-1] + 1:,} of {len(prepared.table):,} rows")
        results = concat(parts)
        return take(results, np.argsort(results["place"])), concat(ledgers)

    def _queue(self, results: Frame, ledger: Frame, budget: float, timed: bool) -> Frame:
        passed = np.flatnonzero(results["score"] >= MEDIUM)
        keeps_repeats = self.model.fusion.published or not timed
        speaking = passed
        if len(passed) and not keeps_repeats:
            speaking = passed[~self._spoken_for(take(results, passed), budget)]
        queue, next_ledger = triage(results, speaking, ledger, self.model.level)
        if keeps_repeats:
            queue["alert"][passed] = True
        if self.state.kept and timed:
            changed = np.union1d(ledger["user"][resent(ledger, results)], results["user"][speaking])
            self.state.update_alerts(changed, next_ledger)
        return queue

    def _spoken_for(self, passed: Frame, budget: float) -> np.ndarray:
        """Which of the rows that pass 0.70 only repeat what other users' alerts say."""
        held = sprayed(passed)
        if self.model.level == "event":
            shared, alerts_a_day = self.state.shared, budget * self.model.report["users"] / 1000
            busy, shared["busy"] = busy_like_the_rest(passed, alerts_a_day, shared.get("busy"))
            self.notes.count("Events kept from the queue as much of the company was as busy", busy.sum(), warning=False)
            held |= busy
        return held

    def _report(self, prepared: Prepared, results: Frame) -> None:
        late = np.count_nonzero(results["status"] == LATE)
        self.notes.count("Rows too late to enter history, though they were scored", late)
        if crowds := self.state.shared.get("crowds"):
            crowded = np.count_nonzero(np.isin(crowds["time"], results["time"]))
            self.notes.count("Windows judged against a company-wide rise", crowded, warning=False)
        report_silence(prepared.table, self.model, self.notes)

    def _judge(self, part: Part, budget: float, timed: bool) -> Frame:
        step, batch, rows = part.step, part.step.batch, part.step.fresh
        if 2 * len(rows) > batch.size:  # Judging a few rows too many is cheaper than copying the rest.
            assessment = self.model.fusion.assess(step.observation, budget, all_columns=True).take(rows)
        else:
            assessment = self.model.fusion.assess(step.observation.take(rows), budget, all_columns=True)
        evidence, families = gather(self.model, step, rows, assessment.score, budget)
        own, time = step.baseline.learned_days[rows] >= OWN_FROM_DAYS, batch.time[rows]
        status = np.where(own, OWN, GROUP)
        if timed:
            status = np.where(time <= self.model.report["last_time"], TRAINING, LATE if batch.late else status)
        span = np.full(len(rows), self.model.report["span"] or 0)
        sensitivity = np.clip(batch.numbers("sensitivity", 1)[rows], 1, 5)
        return {
            "place": part.places,
            "user": batch.user[rows],
            "time": time,
            "id": combined(batch.user[rows], time + 0.0, batch.key[rows], span),
            "score": assessment.score,
            "rarity": assessment.rarity,
            "status": status,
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

"""One step of history: (state, rows) -> (what the rows look like against it, the next state)."""

from __future__ import annotations

import time as clock
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ueba.alerts.feedback_rules import Guidance
from ueba.alerts.triage import no_alerts
from ueba.arrays.frames import Frame, find
from ueba.arrays.runs import Runs
from ueba.baselines import baseline
from ueba.baselines.batch import KEY, TIME, USER, Batch
from ueba.baselines.crowd import Panel
from ueba.baselines.observation import Observation
from ueba.baselines.scales import Scales
from ueba.baselines.state import OPEN_DAYS, History
from ueba.baselines.things import Recall, no_things, recall, remember
from ueba.options import DAY, HOUR
from ueba.signals.base import Measured, Measurer
from ueba.signals.published import RUNNING_TOTALS
from ueba.signals.unlikeness import measure_unlikeness

MAX_OPEN_ROWS = 2000  # for one user, besides the last hour's
_YOUTH_DAYS = 2.5


@dataclass
class Step:
    """`fresh` gives the place in the batch of each row that was sent; the batch's other rows come from state.

    `times` counts the rows of earlier days with each measure present, then all of them. `lately` is a running mean.
    """

    batch: Batch
    fresh: np.ndarray
    measured: Measured
    recalled: dict[str, Recall]
    observation: Observation
    baseline: baseline.Baseline
    times: np.ndarray
    lately: np.ndarray


@dataclass
class Observer:
    """`groups` are sorted, and the whole company follows them. `carried` is the width of the detectors' own state."""

    measurer: Measurer
    groups: Sequence[str]
    priors: Frame
    pace: float
    carried: int = 0

    def __post_init__(self) -> None:
        self.scales = Scales(self.measurer.measures)
        self._group_place = {name: place for place, name in enumerate(self.groups)}

    def blank(self) -> History:
        rows = pa.table({USER: np.zeros(0, "u8"), TIME: np.zeros(0), KEY: np.zeros(0, "u8")})
        cells = baseline.no_cells(len(self.scales.measures))
        return History(self._newcomers(np.zeros(0, "u8")), cells, no_things(), no_alerts(), rows)

    def open(self, history: History, rows: pa.Table, guidance: Guidance, *, learning: bool) -> tuple[Batch, np.ndarray]:
        """The rows among their users' open rows, which they replace. Unless `learning`, they are only looked at."""
        table = pa.concat_tables([rows, history.rows] if learning else [rows], promote_options="default")
        user, time, key = (table[name].to_numpy() for name in (USER, TIME, KEY))
        order = np.lexsort((key, time, user))
        copies = Runs.of(user[order], time[order], key[order])
        place = np.empty(len(order), np.int64)
        place[order] = copies.of_row
        batch = Batch(table.take(order[copies.starts]) if len(table) > len(rows) else table)

        people = batch.people = self._newcomers(batch.user[batch.users.starts])
        known, where = find(people["user"], history.people["user"])
        for name, column in history.people.items():
            people[name][where] = column[known]
        people["first"] = np.minimum(people["first"], batch.time[batch.users.starts])
        batch.group, batch.late = self._group_of(batch), not learning
        batch.responding = guidance.responding(batch)
        if learning:
            batch.live = batch.time >= people["closed"][batch.member]
            people["closed"] = np.maximum(people["closed"], self._closing_time(batch))
            batch.closing = batch.live & (batch.time < people["closed"][batch.member])
        batch.teaches = batch.live & learning & ~guidance.confirmed(batch.user, batch.day)
        return batch, place[: len(rows)]

    def measure(self, batch: Batch, things: Frame) -> tuple[np.ndarray, Measured, dict[str, Recall]]:
        """The (rows, measures) values, and what lies behind them."""
        recalled = recall(things, batch, self.measurer.sightings(batch))
        measured = self.measurer.measure(batch, recalled)
        settling = batch.time < batch.people["first"][batch.member] + self.measurer.settling
        observed = np.empty((len(self.scales.measures), batch.size))
        for column, measure, plain, novel in zip(observed, self.scales.measures, self.scales.plain, self.scales.novel):
            if measure.form == "unlikeness" and measure.field in recalled:
                wary = ~settling if self.measurer.level == "window" else None
                measure_unlikeness(measured, batch, recalled[measure.field], self.measurer.census, wary)
            absent = np.nan if plain else 0
            column[:] = measured.values.get(measure.name, absent)
            if novel:
                column[settling] = absent
            if batch.has(measure.name):
                given = batch.numbers(measure.name, np.nan)
                np.copyto(column, given, where=~np.isnan(given))
        return self.scales.consistent(observed.T).copy(), measured, recalled

    def observe(
        self, batch: Batch, fresh: np.ndarray, history: History, guidance: Guidance, panel: Panel | None
    ) -> Step:
        """Sets the batch against its users' `history`."""
        observed, measured, recalled = self.measure(batch, guidance.forget(history.things))
        present, scaled = self.scales.scaled(observed)
        confirmed = guidance.confirmed_days(batch.people["user"])
        usual = baseline.learn(batch, history.cells, present, scaled, self.priors, confirmed)
        # Whoever has little history keeps meeting new things.
        young = (0.5 * np.exp(-usual.days / _YOUTH_DAYS)).astype(np.float32)
        usual.chance[:, self.scales.novel] = np.maximum(usual.chance[:, self.scales.novel], young[:, None])
        estimates = (usual.chance, usual.centre, usual.spread, np.zeros_like(scaled))
        observation = Observation(self.scales, self.pace, batch.user, batch.group, observed, *estimates)
        observation.present_and_scaled = present, scaled
        if panel:
            panel.allow_for_crowds(batch, fresh, observation)
        accepted = guidance.adjust(observation, batch, measured)
        lately = self._follow_drift(batch, observation)
        observation.drift[accepted] = 0
        times = batch.before("times", np.column_stack([present, np.ones(batch.size, np.int32)]))
        days = Runs.of(batch.user, batch.day)
        times = times[days.starts[days.of_row]] if len(days.starts) < batch.size else times
        return Step(batch, fresh, measured, recalled, observation, usual, times, lately)

    def next_history(self, step: Step, history: History, guidance: Guidance) -> History:
        """The `history` that was observed, with the step's rows in it. Call it once the detectors have followed."""
        batch = step.batch
        things = remember(guidance.forget(history.things), batch, step.recalled.values())
        cells = baseline.next_cells(batch, history.cells, *step.observation.present_and_scaled, self.priors)
        return replace(history, people=batch.people, cells=cells, things=things, rows=self._open_rows(batch))

    def _follow_drift(self, batch: Batch, observation: Observation) -> np.ndarray:
        """Fills in `observation.drift`, and returns the running mean of the real values."""
        if not self.pace:
            return observation.observed
        measures = len(self.scales.measures)
        inputs = np.empty((batch.size, 2 * measures), np.float32)
        inputs[:, :measures], inputs[:, measures:] = observation.excess, observation.observed
        inputs[np.isnan(inputs)] = 0
        pace = (batch.live * np.float32(self.pace))[:, None]
        trail = batch.users.scan(batch.people["drift"], lambda mean, rows: mean + pace[rows] * (inputs[rows] - mean))
        batch.people["drift"] = trail.after(batch.users.count(batch.closing | ~batch.live))
        observation.drift, lately = np.split(trail.before_each_row, 2, axis=1)
        return lately

    def _newcomers(self, users: np.ndarray) -> Frame:
        count, measures = len(users), len(self.scales.measures)
        return {
            "user": users,
            "first": np.full(count, np.inf),
            "closed": np.full(count, -np.inf),
            "days": np.zeros(count, np.int64),
            "learned": np.zeros((count, 1 + 3 * measures), np.float32),
            "times": np.zeros((count, measures + 1), np.int32),
            "drift": np.zeros((count, 2 * measures), np.float32),
            "doubt": np.zeros((count, 2)),
            "totals": np.zeros((count, RUNNING_TOTALS), np.int64),
            "carried": np.zeros((count, self.carried), np.float32),
        }

    def _group_of(self, batch: Batch) -> np.ndarray:
        company = len(self.groups)
        if (learned := self.measurer.census.learned_group(batch.people["user"], company)) is not None:
            return learned[batch.member]
        codes, names = batch.coded("group")
        return np.array([*(self._group_place.get(name, company) for name in names), company])[codes]

    def _closing_time(self, batch: Batch) -> np.ndarray:
        # A row from the future must not close the present.
        sane = batch.users.count(batch.time <= clock.time() + DAY)
        last = batch.users.starts + np.maximum(sane - 1, 0)
        by_days = (batch.day[last] - OPEN_DAYS[self.measurer.level]) * float(DAY)
        by_rows = np.minimum(batch.time[np.maximum(last - MAX_OPEN_ROWS, 0)], batch.time[last] - HOUR)
        return np.where(sane > 0, np.where(sane > MAX_OPEN_ROWS, np.maximum(by_days, by_rows), by_days), -np.inf)

    def _open_rows(self, batch: Batch) -> pa.Table:
        age = batch.people["closed"][batch.member] - batch.time
        among_last = batch.users.lengths[batch.member] - batch.users.rank <= 2 * MAX_OPEN_ROWS
        return batch.table.filter(
            age <= np.where(among_last, self.measurer.lookback, min(self.measurer.lookback, HOUR))
        )

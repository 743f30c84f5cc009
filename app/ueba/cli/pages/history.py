"""Plots of a user's days around their worst alert."""

from __future__ import annotations

from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import numbers, texts
from ueba.cli.pages.charts import Axis, Chart, calendar, from_zero
from ueba.console.queue import Alert
from ueba.evaluation.days import between, dates_of, events_by_hour, offsets_of, times_of
from ueba.options import DAY, HOUR

DAYS_BEFORE, DAYS_AFTER = 90, 30
SCORES = Axis(0, 1, [(0, "0"), (0.7, "0.70"), (0.85, "0.85"), (1, "1")])
HOURS = Axis(-0.5, 24, [(hour, f"{hour:02}:00") for hour in (0, 6, 12, 18)])


class HistoryPlots:
    """`history` has the feature rows, those of training too if they are at hand."""

    def __init__(self, scored: pa.Table, history: pa.Table, users: list[str]) -> None:
        self._scored, self._history = (_of_users(rows, users) for rows in (scored, history))
        self._scoring_began = np.nanmin(dates_of(scored), initial=np.inf)

    def of(self, alerts: list[Alert]) -> list[Chart]:
        """Scores, active hours, and the first contributor that is a field of the rows. `alerts` are one user's."""
        worst = alerts[0]
        period = worst.time - DAYS_BEFORE * DAY, worst.time + DAYS_AFTER * DAY
        scored, history = (between(_of_users(rows, [worst.user]), *period) for rows in (self._scored, self._history))
        if not len(history):
            return []
        days = _Days(dates_of(history), [alert.date for alert in alerts], self._scoring_began)
        fields = (name for name, *_ in worst.contributors if (numbers(history, name) > 0).any())
        return [
            days.bars(scored, "ueba_score", "Score", SCORES),
            days.hours(history),
            *(days.bars(history, name, name) for name in islice(fields, 1)),
        ]


class _Days:
    """Makes charts that share one calendar."""

    def __init__(self, times: np.ndarray, alert_times: list[float], scoring_began: np.ndarray) -> None:
        self._x = calendar(*_day(np.array([times.min(), times.max()])))
        self._alerted, self._scoring_began = _day(np.array(alert_times)), _day(scoring_began)

    def bars(self, rows: pa.Table, field: str, title: str, y: Axis | None = None) -> Chart:
        days, day = np.unique(dates_of(rows), return_inverse=True)
        highest = np.zeros(len(days))
        np.fmax.at(highest, day, numbers(rows, field))
        if len(days) < len(day):
            title += ", the highest of each day"
        chart = self._chart(title, y or from_zero(highest.max()))
        marked = np.isin(days, self._alerted)
        chart.bars(days[~marked], highest[~marked], DAY, "plain")
        chart.bars(days[marked], highest[marked], DAY, "alerted", least_width=2.5)
        return chart

    def hours(self, rows: pa.Table) -> Chart:
        offsets, zone = offsets_of(rows), texts(rows, "tz")[0].as_py() or "UTC"
        row, hour = np.nonzero(events_by_hour(rows))
        local = dates_of(rows)[row] + (hour * HOUR + offsets[row]) % DAY if len(row) else times_of(rows) + offsets
        active = np.unique(local // HOUR * HOUR)
        chart, marked = self._chart(f"Hours with activity ({zone})", HOURS), np.isin(_day(active), self._alerted)
        for chosen, style in ((active[~marked], "fine plain"), (active[marked], "fine alerted")):
            chart.dots(_day(chosen), chosen % DAY / HOUR, style)
        return chart

    def _chart(self, title: str, y: Axis) -> Chart:
        chart = Chart(title, self._x, y, width=370, height=130)
        if self._scoring_began > self._x.low + DAY:
            chart.shade_until(self._scoring_began - DAY / 2)
        return chart


def _of_users(rows: pa.Table, users: list[str]) -> pa.Table:
    return rows.filter(pc.is_in(texts(rows, "user"), pa.array(users, pa.large_string())))


def _day(times: np.ndarray) -> np.ndarray:
    return times // DAY * DAY

"""Plots of a user's days around their worst alert."""

from __future__ import annotations

from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.alerts.risk import RISK_HALF_LIFE
from ueba.arrays.columns import numbers, texts
from ueba.console.charts import Axis, Chart, calendar, from_zero
from ueba.console.queue import Alert
from ueba.evaluation.days import between, dates_of, events_by_hour, offsets_of, times_of
from ueba.options import DAY, HOUR

DAYS_BEFORE, DAYS_AFTER, FEWEST_DAYS = 90, 30, 14
SCORES = Axis(0, 1, [(0, "0"), (0.7, "0.70"), (0.85, "0.85"), (1, "1")])
HOURS = Axis(-0.5, 24, [(hour, f"{hour:02}:00") for hour in (0, 6, 12, 18)])


class HistoryPlots:
    """`history` has the feature rows, those of training too if they are at hand. Without it, scores are plotted."""

    def __init__(self, scored: pa.Table, history: pa.Table | None, users: list[str]) -> None:
        self._scored, self._history = of_users(scored, users), None if history is None else of_users(history, users)
        self._scoring_began = np.nanmin(dates_of(scored), initial=np.inf)

    def of(self, user: str, alerts: list[Alert]) -> list[Chart]:
        """Scores, risk, active hours, and a contributor that is a field of the rows, around the first of `alerts`."""
        scored = of_users(self._scored, [user])
        middle = alerts[0].time if alerts else np.nanmax(times_of(scored), initial=0)
        period = middle - DAYS_BEFORE * DAY, middle + DAYS_AFTER * DAY
        scored = between(scored, *period)
        history = scored if self._history is None else between(of_users(self._history, [user]), *period)
        if not len(history):
            return []
        days = _Days(dates_of(history), [alert.date for alert in alerts], self._scoring_began)
        charts = [days.bars(scored, "ueba_score", "Score", SCORES), days.risk(scored)]
        if self._history is not None:
            fields = (
                name for each in alerts[:1] for name, *_ in each.contributors if (numbers(history, name) > 0).any()
            )
            charts += [days.hours(history), *(days.bars(history, name, name) for name in islice(fields, 1))]
        return charts


class _Days:
    """Makes charts that share one calendar."""

    def __init__(self, times: np.ndarray, alert_times: list[float], scoring_began: np.ndarray) -> None:
        first, last = _day(np.array([times.min(), times.max()]))
        spare = max(FEWEST_DAYS * DAY - (last - first), 0) // (2 * DAY) * DAY
        self._x = calendar(first - spare, last + spare)
        self._alerted, self._scoring_began = _day(np.array(alert_times)), _day(scoring_began)
        self._has_earlier = first < self._scoring_began

    def risk(self, rows: pa.Table) -> Chart:
        """Risk only fades between rows, so each day's is the highest of the earlier rows', faded."""
        days = np.arange(self._x.low + DAY, self._x.high, DAY)
        risk, since = np.nan_to_num(numbers(rows, "ueba_risk")), days[:, None] - dates_of(rows)
        faded = (risk * (since >= 0) * 0.5 ** (np.abs(since) / RISK_HALF_LIFE)).max(axis=1, initial=0)
        chart = self._chart("Risk", from_zero(faded.max()))
        chart.line(days, faded, "s0")
        return chart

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
        if self._has_earlier:
            chart.shade_until(self._scoring_began - DAY / 2)
        return chart


def of_users(rows: pa.Table, users: list[str]) -> pa.Table:
    return rows.filter(pc.is_in(texts(rows, "user"), pa.array(users, pa.large_string())))


def _day(times: np.ndarray) -> np.ndarray:
    return times // DAY * DAY

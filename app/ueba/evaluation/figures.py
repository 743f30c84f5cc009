"""Detection figures for scored rows, given labels. Ties go against the detector."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.errors import InputError
from ueba.evaluation.days import ABSENT, UserDays, between, dates_of, require_scores
from ueba.evaluation.labels import Labels

MEANINGS = {
    "user_days": "User-days judged",
    "unscored": "User-days without a score",
    "incidents": "Incidents",
    "caught_at_1": "Incidents caught at 1 false alert per 1,000 user-days",
    "caught_at_5": "Incidents caught at 5 false alerts per 1,000 user-days",
    "auc": "Area under the ROC curve",
    "average_precision": "Average precision",
    "hits_at_1.7%_false": "Share of malicious days found at 1.7% false alarms",
    "caught_by_alerts": "Incidents caught by ueba_alert",
    "false_alerts_per_1000": "User-days with a false ueba_alert, per 1,000",
}


class Judge:
    """Judges the user-days that `rows` (events, feature rows or scored rows) have from `start` and before `end`."""

    def __init__(
        self, rows: pa.Table, labels: pa.Table | Labels, start: float | None = None, end: float | None = None
    ) -> None:
        known = labels if isinstance(labels, Labels) else Labels(labels)
        dated = pa.table({"user": rows["user"], "_time": dates_of(rows)})
        self._days = UserDays(known.without_excluded(between(dated, start, end)))
        self._labels = between(known.days, start, end)
        self._in_incident = self._days.among(self._labels)
        self._malicious = self._days.among(self._labels.filter(self._labels["malicious"]))
        if not self._malicious.any() or self._in_incident.all():
            raise InputError(
                "The period needs both malicious and ordinary user-days; check the labels' users and days."
            )

    @property
    def unmatched(self) -> list[str]:
        """The user of each malicious day that has no row."""
        lost = self._labels.filter(self._days.places(self._labels) == ABSENT)
        return lost.filter(lost["malicious"])["user"].to_pylist()

    def figures(self, scored: pa.Table, score: str = "ueba_score") -> dict[str, float]:
        """The figures that MEANINGS names. A user-day takes its highest score, or the lowest of all if it has none."""
        require_scores(scored, score)
        scores = self._days.highest(scored, numbers(scored, score))
        false_scores = np.sort(scores[~self._in_incident])[::-1]
        false_rate, hit_rate, precision = _curve(scores[self._malicious], false_scores)

        def caught_at(per_1000: int) -> int:
            allowed = len(scores) * per_1000 // 1000
            return self._caught(scores > false_scores[min(allowed, len(false_scores) - 1)])

        figures = {
            "user_days": len(scores),
            "unscored": int(np.isneginf(scores).sum()),
            "incidents": len(self._labels["incident"].unique()),
            "caught_at_1": caught_at(1),
            "caught_at_5": caught_at(5),
            "auc": round(float(np.diff(false_rate) @ (hit_rate[1:] + hit_rate[:-1]) / 2), 3),
            "average_precision": round(float(np.diff(hit_rate) @ precision), 3),
            "hits_at_1.7%_false": round(float(hit_rate[false_rate <= 0.017].max()), 3),
        }
        if "ueba_alert" in scored.column_names:
            figures.update(self.alert_figures(scored, numbers(scored, "ueba_alert") == 1))
        return figures

    def alert_figures(self, rows: pa.Table, alerts: np.ndarray) -> dict[str, float]:
        """The last two figures, for any choice of alerts among the rows."""
        alerted = self._days.highest(rows, alerts.astype(float)) > 0
        false_alerts = int((alerted & ~self._in_incident).sum())
        return {
            "caught_by_alerts": self._caught(alerted),
            "false_alerts_per_1000": round(1000 * false_alerts / len(alerted), 2),
        }

    def _caught(self, chosen: np.ndarray) -> int:
        on_chosen_day = np.append(chosen, False)[self._days.places(self._labels)]
        return len(self._labels["incident"].filter(on_chosen_day).unique())


def _curve(malicious: np.ndarray, ordinary: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """False and hit rates from (0, 0) down through every distinct threshold, and the precision at each."""
    thresholds = np.unique(np.concatenate([malicious, ordinary]))[::-1]
    hits, false = (len(side) - np.searchsorted(np.sort(side), thresholds) for side in (malicious, ordinary))
    return np.append(0, false / len(ordinary)), np.append(0, hits / len(malicious)), hits / (hits + false)

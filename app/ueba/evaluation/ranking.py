"""Entities by risk, from scored rows."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.alerts.risk import RISK_HALF_LIFE
from ueba.arrays.columns import numbers, texts
from ueba.evaluation.days import require_scores, times_of

_LEAST_RISK = 0.05


def rank_by_risk(scored: pa.Table, at: float | None = None) -> pa.Table:
    """Each `user` with `risk` at `_time` (by default the last row's), highest first.

    Beside it are their `alerts` and `episodes` among the rows, and the `worst_time` and `reason` of their worst alert.
    """
    require_scores(scored, "ueba_risk", "ueba_score")
    times = times_of(scored)
    at = float(np.nanmax(times, initial=0)) if at is None else at
    rows = scored.filter((times <= at) & (numbers(scored, "ueba_risk") > 0))
    times, alert = times_of(rows), numbers(rows, "ueba_alert") == 1
    worst_first = np.lexsort((-numbers(rows, "ueba_score"), ~alert))
    facts = {
        "user": texts(rows, "user"),
        # Risk only fades between rows, so the highest of a user's faded values is the current one.
        "risk": numbers(rows, "ueba_risk") * 0.5 ** ((at - times) / RISK_HALF_LIFE),
        "alerts": pc.if_else(alert, texts(rows, "ueba_id"), None),
        "episodes": texts(rows, "ueba_episode"),
        "worst_time": times,
        "reason": texts(rows, "ueba_reason").fill_null(""),
    }
    summaries = [
        ("risk", "max"),
        ("alerts", "count_distinct"),
        ("episodes", "count_distinct"),
        ("worst_time", "first"),
        ("reason", "first"),
    ]
    ranking = pa.table(facts).take(worst_first).group_by("user", use_threads=False).aggregate(summaries)
    ranking = ranking.rename_columns(list(facts)).sort_by([("risk", "descending"), ("user", "ascending")])
    ranking = ranking.filter(numbers(ranking, "risk") >= _LEAST_RISK)
    return ranking.add_column(0, "_time", pa.repeat(at, len(ranking)))

"""What other budgets would have raised."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.evaluation.days import UserDays, dates_of, require_scores
from ueba.options import DAY

BUDGETS = (0.2, 0.5, 1, 2, 5, 10)


def passing_per_budget(scored: pa.Table, budgets: Sequence[float] = BUDGETS) -> pa.Table:
    """Per `budget`, the `user_days` that would pass 0.70: in all, `per_day`, and `per_1000` of the rows' user-days.

    It needs only `ueba_rate`, so repeats and exceptions are still included.
    """
    require_scores(scored, "ueba_rate")
    days = UserDays(scored)
    rates = -days.highest(scored, -numbers(scored, "ueba_rate"))
    passing = np.searchsorted(np.sort(rates), budgets, side="right")
    return pa.table(
        {
            "budget": np.array(budgets, float),
            "user_days": passing,
            "per_day": passing / calendar_days(scored),
            "per_1000": 1000 * passing / max(len(days), 1),
        }
    )


def calendar_days(rows: pa.Table) -> int:
    days = dates_of(rows) // DAY
    return int(np.nanmax(days) - np.nanmin(days)) + 1 if np.isfinite(days).any() else 1

"""From surprisal to the score, by an alert budget."""

from __future__ import annotations

import numpy as np

MEDIUM, HIGH = 0.70, 0.85
_SOUND_FROM = 10  # training days past the threshold, from which its rate is known to within a half


def to_score(surprisal: np.ndarray, budget: float) -> np.ndarray:
    """0.70 at the budget, 0.85 at a tenth of it, and never quite 1."""
    decades = (surprisal + np.log(budget / 1000)) / np.log(10)
    return np.where(decades >= 0, 1 - (1 - MEDIUM) / (1 + np.abs(decades)), MEDIUM * 2 ** np.minimum(decades, 0))


def rate_to_expect(user_days: int, budget: float) -> tuple[float, float] | None:
    """The alerts per 1,000 user-days that so short a history leaves likely, or None if it is long enough.

    The rate past the k-th highest of n values is Gamma(k) / n. These are its 5% and 95% points (Wilson-Hilferty).
    """
    passing = user_days * budget / 1000
    if passing >= _SOUND_FROM:
        return None
    low, high = (
        k * max(1 - 1 / (9 * k) + z / (3 * k**0.5), 0) ** 3 for k, z in ((passing, -1.645), (passing + 1, 1.645))
    )
    return 1000 * low / user_days, 1000 * high / user_days

"""What to expect of a user with no history, by empirical Bayes: each group's habits, shrunk toward the company's."""

from __future__ import annotations

import numpy as np

from ueba.arrays.frames import Frame
from ueba.arrays.runs import Runs
from ueba.baselines.scales import Scales

_COMPANY_WEIGHT = 2  # members that the company counts as in a group's figures
# The group's rate counts as two rows of a user's history or, for a rare signal, as up to two days of them.
_MOST_DAYS, _MOST_OCCURRENCES = 2, 0.1
_POISSON_VARIANCE = 0.25  # of the root of a count; it stands in where little data shows none
_LEAST_VARIANCE = 0.02


def fit_priors(
    scales: Scales, observed: np.ndarray, users: Runs, group: np.ndarray, groups: int, day_weight: np.ndarray
) -> Frame:
    """`p_present` and `mean` by group, the last being the company; how many rows of history outweigh each; and the
    variance `within` a user, with its `floor`.

    `group` is per user. `day_weight` is how many rows a day counts as, for each signal.
    """
    present, scaled = scales.scaled(observed)
    times = users.reduce(np.add, present.astype(np.float64))
    means = users.reduce(np.add, scaled.astype(np.float64)) / np.maximum(times, 1)
    squares = users.reduce(np.add, present * (scaled - means[users.of_row]) ** 2)
    active, rates = times > 0, times / users.lengths[:, None]

    def by_group(values: np.ndarray, counted: np.ndarray, company: np.ndarray) -> np.ndarray:
        member = np.arange(groups)[:, None] == group
        result = (member @ (values * counted) + _COMPANY_WEIGHT * company) / (member @ counted + _COMPANY_WEIGHT)
        result[-1] = company
        return result

    p_present = np.clip(rates.mean(axis=0), 0.05 / len(observed), 1)
    once = scales.scaled(np.ones((1, observed.shape[1])))[1][0] * scales.counted
    mean = np.where(active.any(axis=0), (means * active).sum(axis=0) / np.maximum(active.sum(axis=0), 1), once)
    usual = np.where(scales.plain, 0, _POISSON_VARIANCE)
    within = (squares.sum(axis=0) + usual) / (np.maximum(times - 1, 0).sum(axis=0) + 1)
    between = ((active * (means - mean) ** 2).sum(axis=0) + usual + within) / (active.sum(axis=0) + 1)
    floor = np.where(scales.plain, 1e-4 * (within + between) + (1e-6 * mean) ** 2 + 1e-12, _LEAST_VARIANCE)
    within = np.maximum(within, floor)
    most = np.clip(_MOST_OCCURRENCES / p_present, _MOST_DAYS, _MOST_DAYS * day_weight)
    priors = {
        "p_present": by_group(rates, np.ones(rates.shape), p_present),
        "p_weight": np.clip(p_present * (1 - p_present) / np.maximum(rates.var(axis=0), 1e-12) - 1, 0.1, most),
        "mean": by_group(means, active * 1.0, mean),
        "mean_weight": np.clip(within / np.maximum(between, floor), 0.02, 10),
        "within": within,
        "floor": floor,
    }
    return {name: array.astype(np.float32) for name, array in priors.items()}


def priors_of(priors: Frame, columns: np.ndarray) -> Frame:
    return {name: array[..., columns] for name, array in priors.items()}

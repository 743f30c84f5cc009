"""From raw values to rarity, which is minus the log of how often ordinary rows go higher, and on to the score."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ueba.arrays.runs import Runs

MEDIUM, HIGH = 0.70, 0.85
COMMONPLACE = 3.0  # the rarity of one row in twenty
WITNESSES = 5  # it takes this many to show that a rare thing is ordinary
_USERS_PER_WITNESS = 100  # and more in a large company, which has more attackers too
_FEWEST_ABOVE = 10  # rarer than this many rows, the curve is extended and not read
_GENTLEST = 0.7  # the least that rarity rises with each nat of evidence
_SLOPE_KNOTS = 5
_OVERUSE = 4  # one user may hold this many times their share of the tail


class Curve(NamedTuple):
    """Rarity at some values, and its slope past the last."""

    values: list[float]
    rarities: list[float]
    slope: float

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return np.interp(raw, self.values, self.rarities) + self.slope * np.maximum(raw - self.values[-1], 0)


def fit_curve(raw: np.ndarray, users: Runs, steepest: float = np.inf, stands_for: float | None = None) -> Curve:
    """From values of at least 0, sorted by user. `steepest` is 1 for values that are already rarities.

    For sums of evidence, `stands_for` is the rarity that a value of 0 stands for.
    A user with far more than their share of the highest values is left out of them, so that an attack inside the
    training period does not pass for ordinary.
    """
    order, rank = _highest_first(raw, users)
    highest = raw[order]
    # The lowest rate at which each value may still count. A user's two highest always do.
    counts_from = (rank - 1) / (_OVERUSE * users.lengths[users.of_row[order]])
    values, rarities = [0.0], [0.0]
    above = len(raw) // 2
    while above >= _FEWEST_ABOVE:
        eligible = highest[counts_from <= above / len(raw)]
        if len(eligible) >= above and (value := float(eligible[above - 1])) > values[-1]:
            tied = np.count_nonzero(eligible >= value)
            if stands_for is not None and rarities[-1] > COMMONPLACE:
                # Evidence is in nats, so a tail much longer than that says is made of attacks.
                value = min(value, values[-1] + np.log(2) / _GENTLEST)
            values.append(float(value))
            rarities.append(float(np.log(len(raw) / tied)))
        above //= 2
    if stands_for is not None and (reach := float(np.log(max(len(raw) / _FEWEST_ABOVE, 1)))) > rarities[-1] + 1:
        # Ties cut the curve short. Higher values are rare, though no rarer than they claim to be.
        return Curve([*values, max(reach - stands_for, values[-1] + 1)], [*rarities, reach], steepest)
    first = max(len(values) - _SLOPE_KNOTS, int(len(values) > 2))
    slope = (rarities[-1] - rarities[first]) / (values[-1] - values[first]) if len(values) > 1 else 1.0
    curve = Curve(values, rarities, min(slope or 1.0, steepest))
    # Only for one measure's surprise: a detector's highest values are where all kinds of attack gather.
    if steepest == 1 and stands_for is None:
        return _witnessed(curve, raw, highest[rank == 0], max(WITNESSES, len(users.lengths) // _USERS_PER_WITNESS))
    return curve


def _highest_first(raw: np.ndarray, users: Runs) -> tuple[np.ndarray, np.ndarray]:
    """The rows above 0, highest first, and the rank of each among its user's."""
    positive = np.flatnonzero(raw > 0)
    order = positive[np.argsort(-raw[positive], kind="stable")]
    by_user = np.argsort(users.of_row[order], kind="stable")
    rank = np.empty(len(order))
    rank[by_user] = Runs.of(users.of_row[order][by_user]).rank
    return order, rank


def _witnessed(curve: Curve, raw: np.ndarray, each_users_highest: np.ndarray, witnesses: int) -> Curve:
    """The curve with one more point, if its extension makes too much of a value that so many users reached.

    In a small company, a harmless thing can be too rare for the curve to read, and common enough to fill the budget.
    """
    if len(each_users_highest) < witnesses:
        return curve
    value = each_users_highest[witnesses - 1]
    rarity = float(np.log(len(raw) / np.count_nonzero(raw >= value)))
    if curve.rarities[-1] < rarity < curve(value):
        return Curve([*curve.values, float(value)], [*curve.rarities, rarity], curve.slope)
    return curve


def evidence(rarity: np.ndarray) -> np.ndarray:
    """What a rarity adds to a sum: next to nothing while it is commonplace, and then all that it exceeds that by."""
    return np.logaddexp(0, 2 * (rarity - COMMONPLACE)) / 2 - np.logaddexp(0, -2 * COMMONPLACE) / 2


def to_score(rarity: np.ndarray, budget: float) -> np.ndarray:
    """0.70 at the budget, 0.85 at a tenth of it, and never quite 1."""
    decades = (rarity + np.log(budget / 1000)) / np.log(10)
    return np.where(decades >= 0, 1 - (1 - MEDIUM) / (1 + np.abs(decades)), MEDIUM * 2 ** np.minimum(decades, 0))


def ratio_to_score(ratio: np.ndarray) -> np.ndarray:
    """For a published rule: 0.70 at its threshold, 0.85 at twice that."""
    return np.where(ratio >= 1, 1 - (1 - MEDIUM) / np.maximum(ratio, 1), MEDIUM * ratio)

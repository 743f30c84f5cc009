"""Each user's predictive distribution per measure: the chance that it is present, and its centre and spread if so.

History is summed into one cell per user and day. A cell counts only after a delay, so that an attack does not become
the baseline while it lasts. Older cells are folded into the user's `learned` sums.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ueba.arrays.frames import Frame, blocks, take
from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.baselines.scales import Scales
from ueba.options import DAY

DELAY_DAYS = 21
HALF_LIFE_DAYS = 180  # of activity, so that a rare visitor is not forgotten
FIRST_DAYS = 10  # learned without delay, since a newcomer has nothing else
OWN_FROM_DAYS = 5
_RAREST = np.float32(3e-7)  # a first time is no stranger for the company being large
_FEWEST_TO_TRUST = 10  # rows that must reach a count before the company is taken to
_HEAVIEST_DAY = 50  # rows; a burst counts as no more
_SPREAD_WEIGHT = 3  # rows that the company's spread counts as


@dataclass
class Baseline:
    """(rows, measures) arrays on the measures' scales, and each row's number of earlier days and of learned ones."""

    chance: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    days: np.ndarray
    learned_days: np.ndarray


def fit_priors(scales: Scales, observed: np.ndarray, users: Runs, group: np.ndarray, groups: int) -> Frame:
    """What to expect of a user with no history, and how many rows of history outweigh it. `group` is per user."""
    present, scaled = scales.scaled(observed)
    for column in np.flatnonzero(scales.count & present.any(axis=0)):
        # An attack in the training period must not stretch what is expected of everyone.
        values = np.sort(np.append(scaled[present[:, column], column], np.ones(_FEWEST_TO_TRUST)))
        np.minimum(scaled[:, column], values[-_FEWEST_TO_TRUST], out=scaled[:, column])
    times = users.reduce(np.add, present.astype(np.float64))
    means = users.reduce(np.add, scaled.astype(np.float64)) / np.maximum(times, 1)
    squares = users.reduce(np.add, present * (scaled - means[users.of_row]) ** 2)
    active, chances = times > 0, times / users.lengths[:, None]

    def by_group(values: np.ndarray, counted: np.ndarray, company: np.ndarray) -> np.ndarray:
        member = np.arange(groups)[:, None] == group
        result = (member @ (values * counted) + 2 * company) / (member @ counted + 2)
        result[-1] = company
        return result

    chance = np.clip(chances.mean(axis=0), 0.05 / len(observed), 1)
    centre = np.where(
        active.any(axis=0), (means * active).sum(axis=0) / np.maximum(active.sum(axis=0), 1), scales.count
    )
    # What little data cannot show is taken from Poisson counts, whose roots have a variance of a quarter.
    usual = np.where(scales.plain, 0, 0.25)
    within = (squares.sum(axis=0) + usual) / (np.maximum(times - 1, 0).sum(axis=0) + 1)
    between = ((active * (means - centre) ** 2).sum(axis=0) + usual + within) / (active.sum(axis=0) + 1)
    floor = np.where(scales.plain, 1e-4 * (within + between) + (1e-6 * centre) ** 2 + 1e-12, 0.05)
    within = np.maximum(within, floor)
    priors = {
        "chance": by_group(chances, np.ones(chances.shape), chance),
        "chance_weight": np.clip(chance * (1 - chance) / np.maximum(chances.var(axis=0), 1e-12) - 1, 0.1, 2),
        "centre": by_group(means, active * 1.0, centre),
        "centre_weight": np.clip(within / np.maximum(between, floor), 0.02, 10),
        "within": within,
        "floor": floor,
    }
    return {name: array.astype(np.float32) for name, array in priors.items()}


def no_cells(measures: int) -> Frame:
    return {"user": np.zeros(0, "u8"), "day": np.zeros(0, "i8"), "sums": np.zeros((0, 1 + 3 * measures), "f4")}


def learn(
    batch: Batch, cells: Frame, present: np.ndarray, scaled: np.ndarray, priors: Frame, confirmed: np.ndarray
) -> Baseline:
    """Each row's baseline. Updates `batch.people`.

    `confirmed` holds user + 1j * day for the days of confirmed attacks, with the user's place in the batch.
    """
    people = batch.people
    known = _with_rows(cells, batch, batch.teaches, present, scaled, priors)
    known = take(known, ~np.isin(known["user"] + 1j * known["day"], confirmed)) if len(confirmed) else known
    runs, order = Runs(np.bincount(known["user"], minlength=len(people["user"]))), known["user"] + 1j * known["day"]
    weighed = known["sums"]
    heavy = np.flatnonzero(weighed[:, 0] > _HEAVIEST_DAY)
    weighed[heavy] *= _HEAVIEST_DAY / weighed[heavy, :1]
    keep = np.float32(0.5 ** (1 / HALF_LIFE_DAYS))
    trail = runs.scan(people["learned"], lambda learned, rows: learned * keep + weighed[rows])

    # Complex numbers sort by their real part and then the imaginary: here by user and then day.
    def cells_until(user: np.ndarray, day: np.ndarray) -> np.ndarray:
        return np.searchsorted(order, user + 1j * day, "right") - runs.starts[user]

    folded, earlier = people["days"][batch.member], cells_until(batch.member, batch.day - 1)
    undelayed = np.minimum(earlier, np.maximum(FIRST_DAYS, (folded + earlier) // 2) - folded)
    used = np.maximum(cells_until(batch.member, batch.day - DELAY_DAYS), undelayed)
    chance, centre, spread = np.empty((3, *scaled.shape), np.float32)
    for rows in blocks(scaled):
        learned = trail.after(used[rows], batch.member[rows])
        chance[rows], centre[rows], spread[rows] = _estimate(learned, batch.group[rows], priors)

    folding = cells_until(np.arange(len(people["user"])), _last_folded_day(people))
    people.update(learned=trail.after(folding), days=people["days"] + folding)
    return Baseline(chance, centre, spread, folded + earlier, folded + used)


def next_cells(batch: Batch, cells: Frame, present: np.ndarray, scaled: np.ndarray, priors: Frame) -> Frame:
    """The cells that `learn` did not fold, with the closing rows in them."""
    folded = _last_folded_day(batch.people)
    closing = batch.closing & batch.teaches & (batch.day > folded[batch.member])
    kept = _with_rows(cells, batch, closing, present, scaled, priors)
    kept = take(kept, kept["day"] > folded[kept["user"]])
    return {**kept, "user": batch.people["user"][kept["user"]]}


def _last_folded_day(people: Frame) -> np.ndarray:
    return np.maximum(people["closed"], -1e18) // DAY - DELAY_DAYS


def _with_rows(
    cells: Frame, batch: Batch, chosen: np.ndarray, present: np.ndarray, scaled: np.ndarray, priors: Frame
) -> Frame:
    """Sorted cells, with the chosen rows added and each user as their place in the batch."""
    rows, stored = np.flatnonzero(chosen), len(cells["day"])
    user = np.concatenate([np.searchsorted(batch.people["user"], cells["user"]), batch.member[rows]])
    day = np.concatenate([cells["day"], batch.day[rows]])
    order = np.lexsort((day, user))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    sums = np.empty((len(order), cells["sums"].shape[1]), np.float32)
    sums[place[:stored]] = cells["sums"]
    for block in blocks(scaled[: len(rows)]):
        sums[place[stored:][block]] = _sums(present[rows[block]], scaled[rows[block]], priors)
    days = Runs.of(user[order], day[order])
    firsts = order[days.starts]
    return {
        "user": user[firsts],
        "day": day[firsts],
        "sums": sums if len(firsts) == len(order) else days.reduce(np.add, sums),
    }


def _sums(present: np.ndarray, scaled: np.ndarray, priors: Frame) -> np.ndarray:
    """About the company's centre, where single precision is enough."""
    offsets = (scaled - priors["centre"][-1]) * present
    return np.hstack([np.ones((len(present), 1), np.float32), present, offsets, offsets * offsets])


def _estimate(learned: np.ndarray, group: np.ndarray, priors: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, (times, total, squares) = learned[:, :1], np.split(learned[:, 1:], 3, axis=1)
    origin, weight, within = priors["centre"][-1], priors["centre_weight"], priors["within"]
    chance = (times + (priors["chance_weight"] * priors["chance"])[group]) / (rows + priors["chance_weight"])
    chance = np.maximum(chance, _RAREST)
    centre = (total + (weight * (priors["centre"] - origin))[group]) / (times + weight) + origin
    scatter = np.maximum(squares - total * total / np.maximum(times, 1e-9), 0)
    variance = (scatter + _SPREAD_WEIGHT * within) / (np.maximum(times - 1, 0) + _SPREAD_WEIGHT)
    return chance, centre, np.sqrt(np.maximum(variance, priors["floor"]) + within / (times + weight))

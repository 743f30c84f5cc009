"""Windows in which much of the company rose together. There, only rising above the crowd is unusual."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ueba.arrays.frames import Frame, concat, find, take
from ueba.arrays.runs import Runs
from ueba.baselines.batch import TIME, USER, Batch
from ueba.baselines.observation import Observation
from ueba.baselines.state import State, shard_of
from ueba.options import DAY

PANEL_SHARDS = 12  # a shard is a random sample, so a few speak for the company
FEWEST_ROWS = 15
KEPT_WINDOWS = 1000
_SURPRISING, _ORDINARY_SHARE = 3.5, 0.03  # a spike of so many nats, and the share of rows that have one anyway
_NEVER_EXCUSED = ("spray", "threat", "malware", "leaving")  # these touch many users because they are attacks
_BUSIEST = 5  # times the usual; more than that is no busy day
_QUANTILE, _QUANTILE_Z = 0.9, 1.28


class Panel:
    """The users who speak for the company, and the `crowds` found among them. They lead any sorted table."""

    def __init__(self, state: State, table: pa.Table, measures: int) -> None:
        self._state = state
        self.rows = self._count(table[USER].to_numpy())
        self._time = table[TIME].to_numpy()[: self.rows]
        self._until = state.shared.get("panel", {"until": np.array([-np.inf])})["until"]
        self.crowds = state.shared.get("crowds") or _no_crowds(measures)

    def with_members(self, users: np.ndarray) -> np.ndarray:
        """Whom to load for these users' rows. A window that the panel has rows in is judged anew on all of them."""
        if self._count(users) and self._time.min() <= self._until[0]:
            return np.union1d(users, self._state.users_in(PANEL_SHARDS))
        return users

    def allow_for_crowds(self, batch: Batch, fresh: np.ndarray, observation: Observation) -> None:
        """Finds the crowds in the windows of the panel's `fresh` rows, and raises the baselines in every crowd."""
        members = self._count(batch.user)
        if len(windows := np.unique(batch.time[fresh[fresh < members]])):
            self.crowds = _find_crowds(self.crowds, observation.take(slice(members)), batch.time[:members], windows)
        _raise_baselines(self.crowds, observation, batch.time)
        _allow_for_stragglers(self.crowds, observation, batch.time)

    def record(self) -> None:
        self._state.shared["panel"] = {"until": np.maximum(self._until, self._time.max(initial=-np.inf))}
        self._state.shared["crowds"] = take(self.crowds, np.arange(len(self.crowds["time"]))[-KEPT_WINDOWS:])

    def _count(self, users: np.ndarray) -> int:
        return int(np.count_nonzero(shard_of(users, self._state.bits) < PANEL_SHARDS))


def _no_crowds(measures: int) -> Frame:
    return {"time": np.zeros(0), "factor": np.zeros((0, measures), "f4"), "chance": np.zeros((0, measures), "f4")}


def _find_crowds(known: Frame, panel: Observation, time: np.ndarray, windows: np.ndarray) -> Frame:
    """`known` with the given `windows` judged anew, from a panel of users whose rows start at `time`."""
    rows = np.flatnonzero(np.isin(time, windows))
    rows = rows[np.argsort(time[rows], kind="stable")]
    runs = Runs.of(time[rows])
    surprised = runs.reduce(np.add, (panel.spike[rows] > _SURPRISING).astype(np.int32))
    ordinary = runs.lengths[:, None] * _ORDINARY_SHARE
    crowded = (surprised >= ordinary + 4 * np.sqrt(ordinary) + 2) & (runs.lengths[:, None] >= FEWEST_ROWS)
    crowded &= ~panel.scales.plain & [measure.family not in _NEVER_EXCUSED for measure in panel.scales.measures]
    parts = [take(known, ~np.isin(known["time"], windows))]
    for window in np.flatnonzero(crowded.any(axis=1)):
        members = rows[runs.of_row == window]
        factor, chance = _rise(panel.take(members))
        factor, chance = np.where(crowded[window], factor, 1), np.where(crowded[window], chance, 0)
        parts.append(
            {"time": time[members[:1]], "factor": factor[None].astype("f4"), "chance": chance[None].astype("f4")}
        )
    crowds = concat(parts)
    return take(crowds, np.argsort(crowds["time"]))


def _raise_baselines(crowds: Frame, observation: Observation, time: np.ndarray) -> None:
    rows, place = find(crowds["time"], time)
    if not len(place):
        return
    factor, scales = crowds["factor"][place], observation.scales
    stretch = np.where(scales.count, np.sqrt(factor), 1)
    observation.centre[rows] = observation.centre[rows] * stretch + np.log(factor) * scales.amount
    observation.spread[rows] *= stretch
    observation.chance[rows] = np.maximum(observation.chance[rows], crowds["chance"][place])


def _allow_for_stragglers(crowds: Frame, observation: Observation, time: np.ndarray) -> None:
    """A program that was new to a crowd is an update. Those who get it a day later are too few to be a crowd."""
    if not len(crowds["time"]):
        return
    last = np.searchsorted(crowds["time"], time) - 1
    rows = np.flatnonzero((last >= 0) & (time - crowds["time"][last] <= DAY))
    programs = [measure.family == "process" for measure in observation.scales.measures] & observation.scales.novel
    lingering = crowds["chance"][last[rows]] * programs
    observation.chance[rows] = np.maximum(observation.chance[rows], lingering)


def _rise(window: Observation) -> tuple[np.ndarray, np.ndarray]:
    """Per measure: the factor that makes nine rows in ten ordinary, and how often those who seldom do it did."""
    present, seldom = window.present_and_scaled[0], window.chance < 0.2
    # The size of the rise is taken from those for whom the measure is usual, so that an attack cannot set it.
    counted = present & ~seldom
    ceiling = np.maximum(window.scales.real(window.centre + _QUANTILE_Z * window.spread), 1)
    ratios = np.sort(np.where(counted, window.observed / ceiling, np.inf), axis=0)
    place = (_QUANTILE * np.maximum(counted.sum(axis=0) - 1, 0)).astype(int)
    factor = np.where(counted.any(axis=0), ratios[place, np.arange(len(place))], 1)
    return np.clip(factor, 1, _BUSIEST), (present & seldom).sum(axis=0) / np.maximum(seldom.sum(axis=0), 1)

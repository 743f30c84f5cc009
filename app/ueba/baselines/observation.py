"""Rows beside their baselines: everything that a detector sees."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Callable

import numpy as np

from ueba.arrays.frames import Frame, blocks, take
from ueba.baselines.scales import Scales

_TAIL = np.float32(12)  # past this many nats, surprise grows only with the log of the distance
_MEDIAN_SURPRISE = np.float32(0.62)
_NOISE = 2  # nats of surprise that one row in seven has; networks would spend themselves on these


@dataclass
class Observation:
    """Arrays are (rows, measures), but for `user` and `group`. A row can be altered and judged anew.

    `observed` is in real units. `drift` is the running mean of earlier rows' excess, which takes in `pace` of each.
    `memory` holds what detectors carry from earlier rows.
    """

    scales: Scales
    pace: float
    user: np.ndarray
    group: np.ndarray
    observed: np.ndarray
    chance: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    drift: np.ndarray
    memory: Frame = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.user)

    def arrays(self) -> Frame:
        names = ("user", "group", "observed", "chance", "centre", "spread", "drift")
        return {name: getattr(self, name) for name in names}

    def take(self, rows: np.ndarray | slice) -> Observation:
        return Observation(self.scales, self.pace, **take(self.arrays(), rows), memory=take(self.memory, rows))

    def altered(self, observed: np.ndarray) -> Observation:
        return replace(self, observed=self.scales.consistent(observed))

    def excuse(self, cells: np.ndarray) -> None:
        """Makes these cells' values the expected ones. Call it before anything is derived from the baselines."""
        self.memory["excused"] = np.where(cells, replace(self).expected, np.nan)
        present, scaled = self.scales.scaled(self.observed)
        higher = np.where(self.scales.two_sided, scaled, np.maximum(self.centre, scaled))
        np.copyto(self.centre, higher, where=cells & present)
        self.chance[cells & present] = 1

    @property
    def counted(self) -> np.ndarray:
        """For detectors that read raw values: those observed, with the excused ones as they used to be."""
        excused = self.memory.get("excused")
        return self.observed if excused is None else np.where(np.isnan(excused), self.observed, excused)

    @cached_property
    def present_and_scaled(self) -> tuple[np.ndarray, np.ndarray]:
        return self.scales.scaled(self.observed)

    @cached_property
    def z(self) -> np.ndarray:
        """Spreads from the centre; 0 where the measure is absent."""
        present, scaled = self.present_and_scaled
        z = scaled - self.centre
        z /= self.spread
        z.clip(-1e9, 1e9, out=z)
        z *= present
        return z

    @cached_property
    def spike(self) -> np.ndarray:
        """Minus the log of the chance of at least this much. It keeps growing, far past anything seen."""
        return _in_blocks(_spike, self.scales, self.z, self.chance, self.present_and_scaled[0])

    @cached_property
    def excess(self) -> np.ndarray:
        """A standard score that counts absence too, clipped so that no one row makes a trend."""
        scaled = self.present_and_scaled[1]
        return _in_blocks(_excess, self.scales, self.z, scaled, self.chance, self.centre, self.spread)

    @cached_property
    def trend(self) -> np.ndarray:
        """The surprise of the running mean of excess, this row included."""
        if not self.pace:
            return np.zeros_like(self.drift)
        return _in_blocks(partial(_trend, self.pace), self.scales, self.z, self.excess, self.drift)

    @cached_property
    def adds_to_trend(self) -> np.ndarray:
        """From 0 at the expected value to 1 just past it."""
        return _in_blocks(_adds_to_trend, self.scales, self.z, self.chance, self.present_and_scaled[0])

    @cached_property
    def shift(self) -> np.ndarray:
        return self.trend * self.adds_to_trend

    @cached_property
    def surprise(self) -> np.ndarray:
        """What networks and forests read: the log of the spike or shift, beyond everyday noise."""
        surprise = np.maximum(self.spike, self.trend * self.adds_to_trend)
        surprise -= _NOISE - 1
        return np.log(np.maximum(surprise, 1, out=surprise), out=surprise)

    @cached_property
    def typical(self) -> np.ndarray:
        """In real units, when the measure is present."""
        return self.scales.real(self.centre)

    @cached_property
    def expected(self) -> np.ndarray:
        """In real units: nothing, if the measure is absent more often than not."""
        return np.where(self.scales.plain | (self.chance >= 0.5), self.typical, 0)


def _in_blocks(formula: Callable[..., np.ndarray], scales: Scales, *arrays: np.ndarray) -> np.ndarray:
    result = np.empty(arrays[0].shape, np.float32)
    for rows in blocks(result):
        result[rows] = formula(scales, *(array[rows] for array in arrays))
    return result


def _spike(scales: Scales, z: np.ndarray, chance: np.ndarray, present: np.ndarray) -> np.ndarray:
    # (z + 1.4)² / 3 follows the normal tail's log closely.
    tail = _TAIL * np.log(1 + np.maximum(_outward(scales, z, z) + np.float32(1.4), 0) ** 2 / (3 * _TAIL))
    tail -= _MEDIAN_SURPRISE * scales.two_sided + np.log(chance) * ~scales.plain
    return np.maximum(tail, 0) * present


def _excess(
    scales: Scales, z: np.ndarray, scaled: np.ndarray, chance: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    variance = chance * (spread**2 + (1 - chance) * centre**2)
    counted = (scaled - chance * centre) / np.sqrt(np.maximum(variance, 0) + np.float32(0.02))
    return np.where(scales.count, counted, z).clip(-2, 3)


def _trend(pace: float, scales: Scales, z: np.ndarray, excess: np.ndarray, drift: np.ndarray) -> np.ndarray:
    drift = _outward(scales, drift + pace * (excess - drift), z)
    # New things come in runs when someone takes up a new task, so a run of them is no trend.
    return np.maximum(drift, 0) ** 2 * (np.float32((2 - pace) / (2 * pace)) * ~scales.novel)


def _adds_to_trend(scales: Scales, z: np.ndarray, chance: np.ndarray, present: np.ndarray) -> np.ndarray:
    seldom = present & ~(scales.plain | (chance >= 0.5))
    return np.maximum((8 * _outward(scales, z, z)).clip(0, 1), seldom)


def _outward(scales: Scales, values: np.ndarray, z: np.ndarray) -> np.ndarray:
    """With the sign turned wherever a low value matters and this one is low."""
    return values * np.where(scales.two_sided, np.sign(z), 1) if scales.two_sided.any() else values

"""Rows beside their baselines: everything that a detector sees."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ueba.frames import Frame, take
from ueba.history.scales import Scales

_TAIL = np.float32(12)  # past this many nats, surprise grows only with the log of the distance
_MEDIAN_SURPRISE = 0.62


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

    def take(self, rows: np.ndarray) -> Observation:
        return Observation(self.scales, self.pace, **take(self.arrays(), rows), memory=take(self.memory, rows))

    def first(self, rows: int) -> Observation:
        """A view, where `take` copies."""
        return Observation(self.scales, self.pace, **{name: array[:rows] for name, array in self.arrays().items()})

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
        return np.clip((scaled - self.centre) / self.spread, -1e9, 1e9) * present

    @cached_property
    def spike(self) -> np.ndarray:
        """Minus the log of the chance of at least this much. It keeps growing, far past anything seen."""
        z, either_way = self.z.copy(), self.scales.two_sided
        z[:, either_way] = np.abs(z[:, either_way])
        # (z + 1.4)² / 3 follows the normal tail's log closely.
        tail = _TAIL * np.log1p(np.maximum(z + np.float32(1.4), 0) ** 2 / (3 * _TAIL))
        tail[:, either_way] -= _MEDIAN_SURPRISE
        rarity = np.log(self.chance) * ~self.scales.plain
        return np.maximum(tail - rarity, 0) * self.present_and_scaled[0]

    @cached_property
    def excess(self) -> np.ndarray:
        """A standard score that counts absence too, clipped so that no one row makes a trend."""
        mean = self.chance * self.centre
        variance = self.chance * (self.spread**2 + (1 - self.chance) * self.centre**2)
        counted = (self.present_and_scaled[1] - mean) / np.sqrt(np.maximum(variance, 0) + np.float32(0.02))
        return np.clip(np.where(self.scales.count, counted, self.z), -2, 3)

    @cached_property
    def trend(self) -> np.ndarray:
        """The surprise of the running mean of excess, this row included."""
        if not self.pace:
            return np.zeros_like(self.drift)
        drift = (self.drift + self.pace * (self.excess - self.drift)) * self._direction
        # New things come in runs when someone takes up a new task, so a run of them is no trend.
        return np.maximum(drift, 0) ** 2 * ((2 - self.pace) / (2 * self.pace)) * ~self.scales.novel

    @cached_property
    def adds_to_trend(self) -> np.ndarray:
        """From 0 at the expected value to 1 just past it."""
        usual = self.scales.plain | (self.chance >= 0.5)
        return np.where(usual, np.clip(8 * self.z * self._direction, 0, 1), self.present_and_scaled[0])

    @cached_property
    def shift(self) -> np.ndarray:
        return self.trend * self.adds_to_trend

    @property
    def _direction(self) -> np.ndarray | int:
        return np.where(self.scales.two_sided, np.sign(self.z), 1) if self.scales.two_sided.any() else 1

    @cached_property
    def typical(self) -> np.ndarray:
        """In real units, when the measure is present."""
        return self.scales.real(self.centre)

    @cached_property
    def expected(self) -> np.ndarray:
        """In real units: nothing, if the measure is absent more often than not."""
        return np.where(self.scales.plain | (self.chance >= 0.5), self.typical, 0)

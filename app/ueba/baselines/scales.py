"""The scale on which each measure is roughly bell-shaped: roots of counts, logs of amounts, the rest as is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ueba.arrays.frames import blocks
from ueba.signals.base import Measure

PRESENT_FROM = 0.5
_NOVELTY = ("new", "unheard_of", "sensitive", "after_reset", "unlikeness")


class Scales:
    """Arrays have one column per measure."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures = measures
        self.column = {measure.name: column for column, measure in enumerate(measures)}
        scale = np.array([measure.scale for measure in measures])
        self.count, self.amount, self.two_sided = scale == "count", scale == "amount", scale == "value"
        self.plain = ~(self.count | self.amount)
        self._amounts, self._plain = np.flatnonzero(self.amount), np.flatnonzero(self.plain)
        self.novel = np.array([measure.form in _NOVELTY for measure in measures])
        self.families: dict[str, list[int]] = {}  # the columns of each
        for column, measure in enumerate(measures):
            if measure.family:
                self.families.setdefault(measure.family, []).append(column)
        self._parents = [(self.column[each.name], self.column[each.parent]) for each in measures if each.parent]

    def consistent(self, observed: np.ndarray) -> np.ndarray:
        """Changes `observed` in place, so that no part outlasts or outnumbers its parent."""
        for part, parent in self._parents:
            ceiling = observed[:, parent]
            if self.measures[part].form == "amount":
                ceiling = np.where(ceiling < PRESENT_FROM, 0, np.inf)
            np.minimum(observed[:, part], ceiling, out=observed[:, part])
        return observed

    def scaled(self, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which values are present, and those values on their scales; 0 where absent."""
        present, scaled = np.empty(observed.shape, bool), np.empty(observed.shape, np.float32)
        for rows in blocks(observed):
            values = observed[rows].astype(np.float32)
            found = values >= PRESENT_FROM
            roots = np.sqrt(np.fmax(values, 0)) * found
            roots[:, self._amounts] = np.log1p(roots[:, self._amounts] ** 2)
            plain = values[:, self._plain]
            found[:, self._plain] = known = ~np.isnan(plain)
            roots[:, self._plain] = np.where(known, plain, 0)
            present[rows], scaled[rows] = found, roots
        return present, scaled

    def real(self, scaled: np.ndarray) -> np.ndarray:
        values = scaled.astype(np.float64)
        values[..., self.count] **= 2
        values[..., self.amount] = np.expm1(np.minimum(values[..., self.amount], 45))
        return values

"""The scale on which each signal is roughly bell-shaped."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ueba.arrays.frames import blocks

# count: its square root. log: the logarithm of a count. amount: its logarithm, judged only where there is one.
# level: a likelihood ratio, which is evidence as it stands. value: any number, which may be too high or too low.
SCALES = ("count", "log", "amount", "level", "value")
PRESENT_FROM = 0.5


class Scales:
    """Arrays have one column per signal."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.count, log, self.amount, self.level, self.two_sided = (np.array(names, str) == each for each in SCALES)
        self.plain = self.level | self.two_sided
        self.counted = self.count | log  # It is itself a surprise that these are present at all.
        self._logs, self._plain = np.flatnonzero(log | self.amount), np.flatnonzero(self.plain)

    def only(self, columns: np.ndarray) -> Scales:
        return Scales([self.names[column] for column in columns])

    def scaled(self, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which values are present, and those values on their scales; 0 where absent."""
        present, scaled = np.empty(observed.shape, bool), np.empty(observed.shape, np.float32)
        for rows in blocks(observed):
            values = observed[rows].astype(np.float32)
            found = values >= PRESENT_FROM
            roots = np.sqrt(np.fmax(values, 0)) * found
            roots[:, self._logs] = np.log1p(roots[:, self._logs] ** 2)
            plain = values[:, self._plain]
            found[:, self._plain] = known = ~np.isnan(plain)
            roots[:, self._plain] = np.where(known, plain, 0)
            present[rows], scaled[rows] = found, roots
        return present, scaled

    def real(self, scaled: np.ndarray) -> np.ndarray:
        values = scaled.astype(np.float64)
        values[..., self.count] **= 2
        values[..., self._logs] = np.expm1(np.minimum(values[..., self._logs], 45))
        return values

"""The geometry of a chart. charts.html turns it into SVG, and page.css gives each style its look."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ueba.console.wording import amount, date
from ueba.options import DAY

LEFT, RIGHT, TOP, BOTTOM = 42, 18, 8, 22  # margins, in the units of the view box


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    def share(self, values: np.ndarray | float) -> np.ndarray:
        return (np.asarray(values, float) - self.low) / (self.high - self.low or 1)


def from_zero(highest: float) -> Axis:
    """Ends at a round number, with a tick half way."""
    unit = 10.0 ** math.floor(math.log10(highest)) if highest > 0 else 1
    high = next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)
    return Axis(0, high, [(tick, amount(tick)) for tick in (0, high / 2, high)])


def calendar(first: float, last: float) -> Axis:
    """From and to the starts of two days, in epoch seconds."""
    days = np.unique(np.linspace(first, last, 7)[1::2] // DAY * DAY)
    return Axis(first - DAY, last + DAY, [(day, date(day)) for day in days])


def around(values: np.ndarray) -> Axis:
    margin = 0.03 * np.ptp(values)
    return Axis(values.min() - margin, values.max() + margin)


class Mark(NamedTuple):
    path: str
    style: str
    width: float | None = None


class Chart:
    def __init__(self, title: str, x: Axis, y: Axis, width: int = 520, height: int = 150) -> None:
        self.title, self.width, self.height, self._x, self._y = title, width, height, x, y
        self.left, self.right, self.top, self.bottom = LEFT, width - RIGHT, TOP, height - BOTTOM
        self.x_ticks = [(float(self._across(value)), label) for value, label in x.ticks]
        self.y_ticks = [(float(self._down(value)), label) for value, label in y.ticks]
        self.marks: list[Mark] = []
        self.legend: list[tuple[str, str]] = []

    def line(self, x: np.ndarray, y: np.ndarray, style: str) -> None:
        self.marks.append(Mark("M" + "L".join(self._points(x, y)), f"line {style}"))

    def dots(self, x: np.ndarray, y: np.ndarray, style: str) -> None:
        self.marks.append(Mark("".join(f"M{point}h0" for point in self._points(x, y)), f"dots {style}"))

    def bars(self, x: np.ndarray, y: np.ndarray, step: float, style: str, least_width: float = 0.8) -> None:
        """`step` is the distance between neighbouring bars, in the units of x."""
        width = min(12, max(least_width, 0.75 * float(self._across(step) - self._across(0))))
        path = "".join(f"M{point}V{self.bottom}" for point in self._points(x[y > 0], y[y > 0]))
        self.marks.append(Mark(path, style, round(width, 1)))

    def shade_until(self, x: float) -> None:
        self.marks.append(Mark(f"M{self.left} {self.top}H{self._across(x):.1f}V{self.bottom}H{self.left}Z", "shade"))

    def _points(self, x: np.ndarray, y: np.ndarray) -> Iterable[str]:
        return (f"{across:.1f} {down:.1f}" for across, down in zip(self._across(x), self._down(y)))

    def _across(self, x: np.ndarray | float) -> np.ndarray:
        return np.round(self.left + self._x.share(x) * (self.right - self.left), 2)

    def _down(self, y: np.ndarray | float) -> np.ndarray:
        return np.round(self.bottom - self._y.share(y) * (self.bottom - self.top), 2)

"""The contract of a detector."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Callable, ClassVar

import numpy as np

from ueba.arrays.runs import Runs
from ueba.baselines.observation import Observation
from ueba.baselines.observer import Observer, Step
from ueba.detectors.runtime import Graph
from ueba.features.tallies import Tallies
from ueba.notes import Notes

_FAR = 2.0


@dataclass
class Judgement:
    """`raw` is at least 0, and higher is stranger. `published` is the score by the method's own published rule."""

    raw: np.ndarray
    published: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class Lesson:
    """The sample to learn from: its steps through history, and the rows of each that are fit to learn from."""

    steps: Sequence[Step]
    chosen: Sequence[np.ndarray]
    notes: Notes

    def stack(self, column: Callable[[Step], np.ndarray]) -> np.ndarray:
        """One array for all chosen rows, sorted by user and then time."""
        return np.concatenate([column(step)[rows] for step, rows in zip(self.steps, self.chosen)])

    @cached_property
    def user(self) -> np.ndarray:
        return self.stack(lambda step: step.batch.user)

    @cached_property
    def users(self) -> Runs:
        return Runs.of(self.user)

    @cached_property
    def group(self) -> np.ndarray:
        return self.stack(lambda step: step.batch.group)

    def tallies(self, field: str) -> Tallies:
        """The things of one field in the chosen rows."""
        codes: dict[str, int] = {}
        parts, offset = [np.zeros((3, 0), np.int64)], 0
        for step, rows in zip(self.steps, self.chosen):
            found = tallies_of(step, field)
            code = np.array([codes.setdefault(name, len(codes)) for name in found.names], np.int64)[found.code]
            kept = np.isin(found.row, rows)
            parts.append(np.stack([offset + np.searchsorted(rows, found.row), code, found.count])[:, kept])
            offset += len(rows)
        row, code, count = np.hstack(parts)
        return Tallies(row, code, count, list(codes))


class Detector(ABC):
    """`files` reads back what `fit` returned. `settings` is the detector's table in the recipe."""

    name: ClassVar[str]
    known_settings: ClassVar[Sequence[str]] = ()
    carried: ClassVar[int] = 0  # how many numbers it keeps for each user
    in_nats: bool = False  # whether `raw` is a rarity already

    def __init__(self, observer: Observer, settings: Mapping[str, Any], files: Callable[[str], bytes]) -> None:
        self.observer, self.settings, self.files = observer, settings, files
        self.reads_surprise = settings.get("inputs", "surprise") == "surprise"
        self._graphs: dict[str, Graph] = {}

    @abstractmethod
    def fit(self, lesson: Lesson) -> dict[str, bytes]:
        """Only this may import training libraries."""

    def follow(self, step: Step) -> None:  # noqa: B027  (most need nothing more)
        """Puts in `step.observation.memory` whatever `judge` needs beyond the measures."""

    @abstractmethod
    def judge(self, observation: Observation) -> Judgement:
        """A row's judgement depends on that row alone."""

    def rehearse(self, lesson: Lesson) -> np.ndarray:
        """Raw values of the chosen rows as if training had not seen them, with NaN for rows that cannot be."""
        return np.concatenate(
            [self.judge(step.observation.take(rows)).raw for step, rows in zip(lesson.steps, lesson.chosen)]
        )

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            self._graphs[name] = Graph(self.files(name), f"{self.name}/{name}")
        return self._graphs[name]

    def inputs(self, observation: Observation) -> np.ndarray:
        """By the recipe's `inputs`: each measure's surprise, or the published features, raw or standardised."""
        columns = self.input_columns
        if self.reads_surprise:
            surprise = observation.surprise
            return surprise if len(columns) == surprise.shape[1] else surprise[:, columns]
        if self.settings["inputs"] == "standardised":
            return observation.z[:, columns]
        values = observation.counted[:, columns]
        return np.where(np.isnan(values), observation.expected[:, columns], values).astype(np.float32)

    @cached_property
    def input_columns(self) -> list[int]:
        scales, published = self.observer.scales, self.observer.measurer.published
        if published and not self.reads_surprise:
            return [scales.column[name] for name in published]
        return [column for column, measure in enumerate(scales.measures) if measure.family]


def beyond_training(x: np.ndarray) -> np.ndarray:
    """How far each row's surprises pass what training shows. Bounded judges cannot tell far from very far."""
    return np.maximum(x.max(axis=1) - _FAR, 0)


def tallies_of(step: Step, field: str) -> Tallies:
    if field not in step.recalled:
        nothing = np.zeros(0, np.int64)
        return Tallies(nothing, nothing, nothing, [])
    sightings = step.recalled[field].sightings
    return Tallies(sightings.row, sightings.code, sightings.count.astype(np.int64), sightings.names)

"""The contract of a detector."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Callable, ClassVar

import numpy as np

from ueba.arrays.runs import Runs
from ueba.detectors.runtime import Graph
from ueba.features.tallies import Tallies
from ueba.notes import Notes
from ueba.signals.observation import Observation
from ueba.signals.observer import Observer, Step
from ueba.signals.operators.published import PUBLISHED

_FAR = 2.0


@dataclass
class Scores:
    """A higher `raw` is more unusual. `columns` are output fields, and `parts` the figures that `raw` is made of."""

    raw: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    parts: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass
class TrainingSet:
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
        """The values of one field in the chosen rows."""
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
    in_nats: ClassVar[bool] = False  # whether `raw` is a surprisal already

    def __init__(self, observer: Observer, settings: Mapping[str, Any], files: Callable[[str], bytes]) -> None:
        self.signals, self.company, self.settings, self.files = observer.signals, observer.company, settings, files
        self.reads_surprise = settings.get("inputs", "surprise") == "surprise"
        self._graphs: dict[str, Graph] = {}

    @abstractmethod
    def fit(self, training: TrainingSet) -> dict[str, bytes]:
        """Only this may import training libraries."""

    def update(self, step: Step) -> None:  # noqa: B027  (most need nothing more)
        """Puts in `step.observation.memory` whatever `score` needs beyond the signals.

        What it carries from row to row goes through `step.batch.scan`, under its own name.
        """

    @abstractmethod
    def score(self, observation: Observation) -> Scores:
        """A row's scores depend on that row alone."""

    def details(self, observation: Observation) -> dict[str, np.ndarray]:
        """Surprisals that the threat models may weigh besides the detector's score."""
        return {}

    def held_out(self, training: TrainingSet) -> np.ndarray:
        """Raw values of the chosen rows as if training had not seen them, with NaN for rows that cannot be."""
        return np.concatenate(
            [self.score(step.observation.take(rows)).raw for step, rows in zip(training.steps, training.chosen)]
        )

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            self._graphs[name] = Graph(self.files(name), f"{self.name}/{name}")
        return self._graphs[name]

    def inputs(self, observation: Observation) -> np.ndarray:
        """By the recipe's `inputs`: each signal's surprise, or the published features, raw or standardised."""
        columns = self.input_columns
        if self.reads_surprise:
            surprise = observation.surprise
            return surprise if len(columns) == surprise.shape[1] else surprise[:, columns]
        if self.settings["inputs"] == "standardised":
            return observation.z[:, columns]
        values = observation.observed[:, columns]
        return np.where(np.isnan(values), observation.expected[:, columns], values).astype(np.float32)

    @cached_property
    def input_columns(self) -> list[int]:
        if (published := PUBLISHED[self.signals.level]) and not self.reads_surprise:
            return [self.signals.column[name] for name in published]
        return [column for column, signal in enumerate(self.signals) if signal.family]


def beyond_training(x: np.ndarray) -> np.ndarray:
    """How far each row's surprises pass what training shows. Bounded detectors cannot tell far from very far."""
    return np.maximum(x.max(axis=1) - _FAR, 0)


def tallies_of(step: Step, field: str) -> Tallies:
    if field not in step.context.signals.fields:
        nothing = np.zeros(0, np.int64)
        return Tallies(nothing, nothing, nothing, [])
    found = step.context.occurrences(field)
    return Tallies(found.row, found.code, found.count.astype(np.int64), found.names)

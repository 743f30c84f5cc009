"""Is this the right person? By the likelihood of their commands where rows have them, else by nearest neighbours."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from ueba.arrays.frames import Frame, lookup, pack, unpack
from ueba.baselines.observation import Observation
from ueba.baselines.observer import Step
from ueba.detectors.base import Detector, Judgement, Lesson, tallies_of
from ueba.detectors.habits import fit_habits, likeliest
from ueba.detectors.learners.neighbours import Neighbours, fit_projection
from ueba.scoring.calibration import ratio_to_score
from ueba.signals.base import COMMANDS

MOST_USERS = 300  # in a larger company too many look alike, so groups are told apart
_REHEARSED_SHARE = 0.3
_LEAD = 10.0  # a claim that leads by this much is beyond doubt


class Identity(Detector):
    """The recipe may give `by` (user or group), `method = "neighbours"`, and `fields`: patterns for each group."""

    name = "identity"
    known_settings = ("inputs", "by", "method", "fields", "published")

    def fit(self, lesson: Lesson) -> dict[str, bytes]:
        label = self._label(lesson.user, lesson.group)
        if self._commands is not None:
            field = self.observer.scales.measures[self._commands].field
            return {"habits": pack(fit_habits(lesson.tallies(field), label, field))}
        x = lesson.stack(lambda step: self._values(step.observation))
        sets, set_of_group = self._field_sets(x, lesson.group)
        indexes = self._fit_indexes(x, label, sets, set_of_group[lesson.group])
        files = {f"index{place}": pack(arrays) for place, arrays in enumerate(indexes)}
        return {**files, "fields.json": json.dumps([sets, set_of_group.tolist()]).encode()}

    def follow(self, step: Step) -> None:
        if self._commands is not None:
            field = self.observer.scales.measures[self._commands].field
            things = tallies_of(step, field)
            step.observation.memory["resembles"] = likeliest(self._habits, things, field, step.batch.size)

    def judge(self, observation: Observation) -> Judgement:
        if self._commands is not None:
            raw = self._unlikeness(observation, self._commands)
            return Judgement(raw, columns={"ueba_resembles": self._names(observation.memory["resembles"])})
        x, label = self._values(observation), self._label(observation.user, observation.group)
        best, margin = _vote(self._indexes, self._sets[0], np.array(self._sets[1])[observation.group], x, label)
        published = ratio_to_score(np.where(best != label, 1 + np.abs(margin), np.clip(1 + margin, 0, 0.999)))
        return Judgement(np.maximum(margin + _LEAD, 0), published, {"ueba_resembles": self._names(best)})

    def rehearse(self, lesson: Lesson) -> np.ndarray:
        if self._commands is not None:
            return super().rehearse(lesson)
        # A stored row is its own nearest neighbour, so the newest rows are judged by the others.
        x, label = lesson.stack(lambda step: self._values(step.observation)), self._label(lesson.user, lesson.group)
        sets, chosen = self._sets[0], np.array(self._sets[1])[lesson.group]
        later = lesson.users.rank >= (1 - _REHEARSED_SHARE) * lesson.users.lengths[lesson.users.of_row]
        indexes = [Neighbours(arrays) for arrays in self._fit_indexes(x[~later], label[~later], sets, chosen[~later])]
        raw = np.full(len(x), np.nan)
        raw[later] = np.maximum(_vote(indexes, sets, chosen[later], x[later], label[later])[1] + _LEAD, 0)
        return raw

    def _unlikeness(self, observation: Observation, column: int) -> np.ndarray:
        if observation.scales.measures[column].field not in ("process", "command"):
            return observation.spike[:, column]  # Some jobs mean new hosts every day.
        # For commands the ratio is evidence as it stands, unless the user has always been unlike themselves.
        ratio = observation.observed[:, column] - np.maximum(observation.centre[:, column], 0)
        return np.maximum(np.nan_to_num(ratio + _LEAD), 0)

    def _fit_indexes(
        self, x: np.ndarray, label: np.ndarray, sets: list[list[int]], chosen: np.ndarray
    ) -> Iterator[Frame]:
        for place, columns in enumerate(sets):
            rows = (chosen == place) | ~np.isnan(x[:, columns]).all(axis=1)
            yield fit_projection(x[rows][:, columns], label[rows], published=self.settings.get("published", False))

    def _field_sets(self, x: np.ndarray, group: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
        """Distinct sets of columns, and each group's: those that the recipe names for it, else those that it has."""
        names = [self.observer.scales.measures[column].name for column in self.input_columns]
        sets: dict[tuple[int, ...], int] = {}
        places = []
        for place, group_name in enumerate([*self.observer.groups, ""]):
            patterns, present = self.settings.get("fields", {}).get(group_name, ["*"]), ~np.isnan(x[group == place])
            wanted = [any(fnmatchcase(name, pattern) for pattern in patterns) for name in names]
            columns = np.flatnonzero(wanted & (2 * present.sum(axis=0) >= len(present))).tolist() or range(len(names))
            places.append(sets.setdefault(tuple(columns), len(sets)))
        return [list(columns) for columns in sets], np.array(places)

    def _values(self, observation: Observation) -> np.ndarray:
        return observation.counted[:, self.input_columns]

    def _label(self, user: np.ndarray, group: np.ndarray) -> np.ndarray:
        return user if self._by_user else group.astype(np.uint64) + np.uint64(1)

    def _names(self, labels: np.ndarray) -> np.ndarray:
        census, groups = self.observer.measurer.census, [*self.observer.groups, None]
        known, names = (census.arrays["user"], census.names) if self._by_user else (np.arange(len(groups)) + 1, groups)
        distinct, place = np.unique(labels, return_inverse=True)
        found = lookup(known.astype(np.uint64), np.arange(len(known)), distinct, -1)
        return np.array([names[each] if each >= 0 else None for each in found], object)[place]

    @cached_property
    def _by_user(self) -> bool:
        small = len(self.observer.measurer.census.arrays["user"]) <= MOST_USERS or len(self.observer.groups) < 2
        return self.settings.get("by", "user" if small else "group") == "user"

    @cached_property
    def _commands(self) -> int | None:
        """The column of the likelihood ratio, unless neighbours are used."""
        columns = [column for column, each in enumerate(self.observer.scales.measures) if each.family == COMMANDS]
        return columns[0] if columns and self.settings.get("method") != "neighbours" else None

    @cached_property
    def _habits(self) -> Frame:
        return unpack(self.files("habits"))

    @cached_property
    def _sets(self) -> tuple[list[list[int]], list[int]]:
        return json.loads(self.files("fields.json"))

    @cached_property
    def _indexes(self) -> list[Neighbours]:
        return [Neighbours(unpack(self.files(f"index{place}"))) for place in range(len(self._sets[0]))]


def _vote(
    indexes: list[Neighbours], sets: list[list[int]], chosen: np.ndarray, x: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    best, margin = np.zeros(len(x), np.uint64), np.zeros(len(x))
    for place in np.unique(chosen):
        rows = chosen == place
        best[rows], margin[rows] = indexes[place](x[rows][:, sets[place]], label[rows])
    return best, margin

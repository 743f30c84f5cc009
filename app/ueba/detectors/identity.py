"""Is this the right person? By the likelihood of their commands where rows have them, else by nearest neighbours."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from ueba.arrays.frames import Frame, pack, unpack
from ueba.detectors.base import Detector, Scores, TrainingSet, tallies_of
from ueba.detectors.habits import fit_habits, likeliest
from ueba.detectors.learners.neighbours import Neighbours, fit_projection
from ueba.signals.observation import Observation
from ueba.signals.observer import Step

MOST_USERS = 300  # in a larger company too many look alike, so groups are told apart
_TELLING_FIELDS = ("process", "command", "dest", "url_domain")  # best first
_HELD_OUT_SHARE = 0.3
_SURE_MARGIN = 10.0  # a claim that leads by this much is beyond doubt


class Identity(Detector):
    """The recipe may give `by` (user or group), `method = "neighbours"`, and `fields`: patterns for each group."""

    name = "identity"
    known_settings = ("inputs", "by", "method", "fields", "published")

    def fit(self, training: TrainingSet) -> dict[str, bytes]:
        label = self._label(training.user, training.group)
        if self._commands is not None:
            field = self.signals[self._commands].field
            return {"habits": pack(fit_habits(training.tallies(field), label, field))}
        x = training.stack(lambda step: self._values(step.observation))
        sets, set_of_group = self._field_sets(x, training.group)
        indexes = self._fit_indexes(x, label, sets, set_of_group[training.group])
        files = {f"index{place}": pack(arrays) for place, arrays in enumerate(indexes)}
        return {**files, "fields.json": json.dumps([sets, set_of_group.tolist()]).encode()}

    def update(self, step: Step) -> None:
        if self._commands is not None:
            batch, field, memory = step.batch, self.signals[self._commands].field, step.observation.memory
            memory["resembles"] = likeliest(self._habits, tallies_of(step, field), field, batch.size)
            memory["lingering"] = np.zeros(batch.size, np.float32)
            if batch.level == "window":  # Impostors stay a while, so a running mean of the ratio counts too.
                ratio = step.observation.observed[:, [self._commands]].clip(-1, 2).astype(np.float32)

                def halved(mean: np.ndarray, rows: np.ndarray) -> np.ndarray:
                    return np.where(np.isnan(ratio[rows]), mean, (mean + ratio[rows]) / 2)

                memory["lingering"] = batch.scan(self.name, 1, halved)[:, 0]

    def score(self, observation: Observation) -> Scores:
        if self._commands is not None:
            ratio, memory = observation.spike[:, self._commands], observation.memory
            return Scores(ratio + memory["lingering"], {"ueba_resembles": self._names(memory["resembles"])})
        x, label = self._values(observation), self._label(observation.user, observation.group)
        best, margin = _vote(self._indexes, self._sets[0], np.array(self._sets[1])[observation.group], x, label)
        names = self._names(best)
        names[~_is_measured(x)] = None
        return Scores(np.maximum(margin, -_SURE_MARGIN), {"ueba_resembles": names}, {"outvoted": best != label})

    def held_out(self, training: TrainingSet) -> np.ndarray:
        if self._commands is not None:
            return super().held_out(training)
        # A stored row is its own nearest neighbour, so the newest rows are judged by the others.
        x, label = (
            training.stack(lambda step: self._values(step.observation)),
            self._label(training.user, training.group),
        )
        sets, chosen = self._sets[0], np.array(self._sets[1])[training.group]
        later = training.users.rank >= (1 - _HELD_OUT_SHARE) * training.users.lengths[training.users.of_row]
        if not later.any():
            return super().held_out(training)
        indexes = [Neighbours(arrays) for arrays in self._fit_indexes(x[~later], label[~later], sets, chosen[~later])]
        raw = np.full(len(x), np.nan)
        raw[later] = np.maximum(_vote(indexes, sets, chosen[later], x[later], label[later])[1], -_SURE_MARGIN)
        return raw

    def _fit_indexes(
        self, x: np.ndarray, label: np.ndarray, sets: list[list[int]], chosen: np.ndarray
    ) -> Iterator[Frame]:
        for place, columns in enumerate(sets):
            rows = _is_measured(x[:, columns])
            rows = rows if rows.any() else chosen == place
            yield fit_projection(x[rows][:, columns], label[rows], published=self.settings.get("published", False))

    def _field_sets(self, x: np.ndarray, group: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
        """Distinct sets of columns, and each group's: those that the recipe names for it, else those that it has."""
        names = [self.signals[column].name for column in self.input_columns]
        sets: dict[tuple[int, ...], int] = {}
        places = []
        for place, group_name in enumerate([*self.company.groups, ""]):
            patterns, present = self.settings.get("fields", {}).get(group_name, ["*"]), ~np.isnan(x[group == place])
            wanted = [any(fnmatchcase(name, pattern) for pattern in patterns) for name in names]
            columns = np.flatnonzero(wanted & (2 * present.sum(axis=0) >= len(present))).tolist() or range(len(names))
            places.append(sets.setdefault(tuple(columns), len(sets)))
        return [list(columns) for columns in sets], np.array(places)

    def _values(self, observation: Observation) -> np.ndarray:
        return observation.observed[:, self.input_columns]

    def _label(self, user: np.ndarray, group: np.ndarray) -> np.ndarray:
        return user if self._by_user else group.astype(np.uint64) + np.uint64(1)

    def _names(self, labels: np.ndarray) -> np.ndarray:
        distinct, place = np.unique(labels, return_inverse=True)
        groups = dict(enumerate(self.company.groups, 1))
        names = self.company.names(distinct).to_pylist() if self._by_user else list(map(groups.get, distinct.tolist()))
        return np.array(names, object)[place]

    @cached_property
    def _by_user(self) -> bool:
        small = len(self.company.users) <= MOST_USERS or len(self.company.groups) < 2
        return self.settings.get("by", "user" if small else "group") == "user"

    @cached_property
    def _commands(self) -> int | None:
        """The column of the most telling field's likelihood ratio, unless neighbours are used."""
        ratios = {each.field: column for column, each in enumerate(self.signals) if each.operator == "likelihood"}
        telling = [field for field in (*_TELLING_FIELDS, *ratios) if field in ratios]
        by_neighbours = self.settings.get("method") == "neighbours" or self._measurements
        return ratios[telling[0]] if telling and not by_neighbours else None

    @cached_property
    def input_columns(self) -> list[int]:
        return self._measurements or super().input_columns

    @cached_property
    def _measurements(self) -> list[int]:
        """What a device measured of a person says more than anything that they did."""
        return [column for column, signal in enumerate(self.signals) if signal.operator == "measurement"]

    @cached_property
    def _habits(self) -> Frame:
        return unpack(self.files("habits"))

    @cached_property
    def _sets(self) -> tuple[list[list[int]], list[int]]:
        return json.loads(self.files("fields.json"))

    @cached_property
    def _indexes(self) -> list[Neighbours]:
        return [Neighbours(unpack(self.files(f"index{place}"))) for place in range(len(self._sets[0]))]


def _is_measured(x: np.ndarray) -> np.ndarray:
    """A row with no values at all is no evidence against its user."""
    return ~np.isnan(x).all(axis=1)


def _vote(
    indexes: list[Neighbours], sets: list[list[int]], chosen: np.ndarray, x: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    best, margin, measured = label.copy(), np.full(len(x), -_SURE_MARGIN), _is_measured(x)
    for place in np.unique(chosen[measured]):
        rows = (chosen == place) & measured
        best[rows], margin[rows] = indexes[place](x[rows][:, sets[place]], label[rows])
    return best, margin

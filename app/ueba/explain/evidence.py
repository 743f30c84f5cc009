"""Writes `ueba_evidence`: all that wording a row needs, so that it reads the same when its model is long gone."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ueba.calibration import MEDIUM
from ueba.detectors.profile import Profile
from ueba.explain import contributors
from ueba.explain.stored import EVIDENCE_FROM, FORMAT
from ueba.features.columns import count_column
from ueba.fusion import Assessment
from ueba.history.observation import Observation
from ueba.history.observer import Step
from ueba.triage import pack_families

if TYPE_CHECKING:
    from ueba.model import Model

_SMALLEST_SHARE, _TELLING_SHARE = 0.02, 0.15
_NAMES = 5
_TRIALS_AT_ONCE = 16_384


def gather(
    model: Model, step: Step, rows: np.ndarray, score: np.ndarray, budget: float
) -> tuple[np.ndarray, np.ndarray]:
    """For these rows of the step: the evidence as JSON, and the families of measures that tell."""
    texts, families = np.full(len(rows), None, object), np.zeros(len(rows), np.int64)

    def assess(observation: Observation) -> Assessment:
        return model.fusion.assess(observation, budget)

    # Each player doubles the trials, and published rules flag a great many rows.
    for alerting, players in zip((True, False), (3, 1) if model.fusion.published else (6, 3)):
        chosen = np.flatnonzero((score >= EVIDENCE_FROM) & ((score >= MEDIUM) == alerting))
        for start in range(0, len(chosen), _TRIALS_AT_ONCE >> players):
            places = chosen[start : start + (_TRIALS_AT_ONCE >> players)]
            observation = step.observation.take(rows[places])
            found = contributors.find_contributors(observation, _suspicion(model, observation), players, assess)
            changed = contributors.counterfactual(observation, found, assess) if alerting else observation.observed
            writer = _Writer(model, step, rows[places], observation)
            for index, place in enumerate(places):
                texts[place], families[place] = writer.write(index, found, changed[index])
    return texts, families


def _suspicion(model: Model, observation: Observation) -> np.ndarray:
    """How likely each measure is to matter, so that only the likeliest are tried."""
    detectors = [each for name, each in model.fusion.detectors.items() if model.fusion.weights[name]]
    profile = model.fusion.detectors.get("profile")
    surprise = (
        profile.rarity(observation).T
        if isinstance(profile, Profile)
        else np.maximum(observation.spike, observation.shift)
    )
    read = np.zeros(surprise.shape[1], bool)
    read[[column for detector in detectors for column in detector.input_columns]] = True
    return np.where(read, surprise, -1)


class _Writer:
    def __init__(self, model: Model, step: Step, rows: np.ndarray, observation: Observation) -> None:
        self._model, self._step, self._rows, self._observation = model, step, rows, observation
        self._normal = contributors.back_to_normal(observation)

    def write(self, index: int, found: contributors.Contributors, changed: np.ndarray) -> tuple[str, int]:
        step, row, measures = self._step, self._rows[index], self._observation.scales.measures
        observed, groups, group = self._observation.observed[index], self._model.info["groups"], step.batch.group[row]
        shares = [
            pair
            for pair in zip(found.columns[index].tolist(), found.share[index].tolist())
            if pair[1] >= _SMALLEST_SHARE
        ]
        evidence = {
            "format": FORMAT,
            "level": self._model.level,
            "span": self._model.report["span"],
            "days": int(step.baseline.days[row]),
            "rows": int(step.times[row, -1]),
            "group": groups[group] if group < len(groups) else None,
            "peers": int(self._model.peers["members"][group]),
            "identity": bool(self._model.fusion.weights.get("identity")),
            "contributors": [self._contributor(index, column, share) for column, share in shares],
            "counterfactual": [
                [self._feature(row, column), _short(observed[column]), _short(changed[column])]
                for column in np.flatnonzero(np.abs(changed - observed) > 0).tolist()
            ],
        }
        largest_first = sorted(shares, key=lambda pair: -pair[1])
        telling = [measures[column].family or "" for column, share in largest_first if share >= _TELLING_SHARE]
        return json.dumps(evidence, separators=(",", ":")), pack_families(telling)

    def _contributor(self, index: int, column: int, share: float) -> dict[str, Any]:
        seen, step, row, cell = self._observation, self._step, self._rows[index], (index, column)
        measure, peers, group = seen.scales.measures[column], self._model.peers, (seen.group[index], column)
        names = self._names(row, column)
        contributor = {
            "feature": self._feature(row, column),
            "measure": measure.name,
            "form": measure.form,
            "kind": names[0] if measure.form == "unfamiliar" and names else measure.kind,
            "field": measure.field,
            "share": round(share, 3),
            "observed": _short(seen.observed[cell]),
            "expected": _short(self._normal[cell]),
            "typical": _short(seen.typical[cell]),
            "times": int(step.times[row, column]),
            "peer_share": round(float(peers["share"][group]), 4),
            "peer_typical": _short(peers["typical"][group]),
            "names": [name[:200] for name in names[:_NAMES]],
        }
        if recall := step.recalled.get(measure.field):
            own = slice(*np.searchsorted(recall.sightings.row, [row, row + 1]))
            used = (recall.sightings.names[code] for code in recall.sightings.code[own][recall.sightings.used[own] > 0])
            contributor["failed"] = bool(names) and not {name.split(", ")[0] for name in names} & set(used)
        if seen.shift[cell] > seen.spike[cell]:
            lately = step.lately[row, column] + seen.pace * (seen.observed[cell] - step.lately[row, column])
            contributor.update(lately=_short(lately), before=_short(seen.typical[cell] * seen.chance[cell]))
        return contributor

    def _names(self, row: int, column: int) -> list[str]:
        namer = self._step.measured.names.get(self._observation.scales.measures[column].name)
        return namer(row) if namer else []

    def _feature(self, row: int, column: int) -> str:
        """The input column where there is one."""
        measure = self._observation.scales.measures[column]
        kinds = self._names(row, column) if measure.form == "unfamiliar" else []
        return count_column(kinds[0]) if kinds else measure.name


def _short(value: float) -> float:
    value = 0.0 if math.isnan(value) else float(value)
    return round(value) if value.is_integer() or abs(value) >= 1e6 else float(f"{value:.6g}")

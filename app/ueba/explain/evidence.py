"""Writes `ueba_evidence`: all that wording a row needs, so that it reads the same when its model is long gone."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ueba.alerts.triage import pack_families
from ueba.baselines.observation import Observation
from ueba.baselines.observer import Step
from ueba.detectors.profile import Profile
from ueba.explain import contributors
from ueba.explain.stored import EVIDENCE_FROM, FORMAT
from ueba.features.columns import count_column
from ueba.scoring.calibration import MEDIUM
from ueba.scoring.fusion import Assessment

if TYPE_CHECKING:
    from ueba.model.stored import Model

_SMALLEST_SHARE, _TELLING_SHARE = 0.02, 0.15
_NAMES = 5
_TRIALS_AT_ONCE = 16_384
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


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
            changed = contributors.counterfactual(observation, found, assess) if alerting else None
            writer = _Writer(model, step, rows[places], observation)
            for index, place in enumerate(places):
                texts[place], families[place] = writer.write(index, found, changed)
    return texts, families


def _suspicion(model: Model, observation: Observation) -> np.ndarray:
    """How likely each measure is to matter, so that only the likeliest are tried."""
    detectors = [each for name, each in model.fusion.detectors.items() if model.fusion.weights[name]]
    profile = model.fusion.detectors.get("profile")
    if isinstance(profile, Profile):
        surprise = profile.rarity(observation).T
    else:
        surprise = np.maximum(observation.spike, observation.shift)
    read = np.zeros(surprise.shape[1], bool)
    read[[column for detector in detectors for column in detector.input_columns]] = True
    return np.where(read, surprise, -1)


class _Writer:
    """Writes the evidence of some rows of a step. `index` is a row's place among them, and in the observation."""

    def __init__(self, model: Model, step: Step, rows: np.ndarray, observation: Observation) -> None:
        self._model, self._step, self._rows, self._observation = model, step, rows.tolist(), observation
        self._measures = observation.scales.measures
        lately = step.lately[rows]
        self._figures = np.stack(
            [
                observation.observed,
                contributors.back_to_normal(observation),
                observation.typical,
                model.peers["share"][observation.group],
                model.peers["typical"][observation.group],
                observation.shift > observation.spike,
                lately + observation.pace * (observation.observed - lately),
                observation.typical * observation.chance,
            ],
            axis=2,
        )

    def write(self, index: int, found: contributors.Contributors, changed: np.ndarray | None) -> tuple[str, int]:
        model, step, row = self._model, self._step, self._rows[index]
        groups, group = model.info["groups"], step.batch.group[row]
        shares = zip(found.columns[index].tolist(), found.share[index].tolist())
        listed = {column: share for column, share in shares if share >= _SMALLEST_SHARE}
        evidence = {
            "format": FORMAT,
            "level": model.level,
            "span": model.report["span"],
            "days": int(step.baseline.days[row]),
            "rows": int(step.times[row, -1]),
            **({"late": True} if step.batch.late else {}),
            "group": groups[group] if group < len(groups) else None,
            "peers": int(model.peers["members"][group]),
            "identity": bool(model.fusion.weights.get("identity")),
            "contributors": [self._contributor(index, column, share) for column, share in listed.items()],
            "counterfactual": [] if changed is None else self._changes(index, changed[index]),
        }
        telling = (
            column for column in sorted(listed, key=lambda each: -listed[each]) if listed[column] >= _TELLING_SHARE
        )
        return _JSON.encode(evidence), pack_families([self._measures[column].family or "" for column in telling])

    def _changes(self, index: int, changed: np.ndarray) -> list[list[Any]]:
        row, observed = self._rows[index], self._observation.observed[index]
        return [
            [self._feature(column, self._names(row, column)), _short(observed[column]), _short(changed[column])]
            for column in np.flatnonzero(np.abs(changed - observed) > 0).tolist()
        ]

    def _contributor(self, index: int, column: int, share: float) -> dict[str, Any]:
        row, measure = self._rows[index], self._measures[column]
        observed, expected, typical, peer_share, peer_typical, shifted, lately, before = self._figures[
            index, column
        ].tolist()
        names = self._names(row, column)
        contributor = {
            "feature": self._feature(column, names),
            "measure": measure.name,
            "form": measure.form,
            "kind": names[0] if measure.form == "unfamiliar" and names else measure.kind,
            "field": measure.field,
            "share": round(share, 3),
            "observed": _short(observed),
            "expected": _short(expected),
            "typical": _short(typical),
            "times": int(self._step.times[row, column]),
            "peer_share": round(peer_share, 4),
            "peer_typical": _short(peer_typical),
            "names": [name[:200] for name in names[:_NAMES]],
        }
        if recall := self._step.recalled.get(measure.field):
            things = {name.partition("'s ")[2] if measure.form == "foreign" else name for name in names}
            contributor["failed"] = bool(things) and things.isdisjoint(recall.sightings.used_in(row))
        if shifted:
            contributor.update(lately=_short(lately), before=_short(before))
        return contributor

    def _names(self, row: int, column: int) -> list[str]:
        namer = self._step.measured.names.get(self._measures[column].name)
        return namer(row) if namer else []

    def _feature(self, column: int, names: list[str]) -> str:
        """The input column where there is one."""
        measure = self._measures[column]
        return count_column(names[0]) if measure.form == "unfamiliar" and names else measure.name


def _short(value: float) -> float:
    value = 0.0 if math.isnan(value) else float(value)
    return round(value) if value.is_integer() or abs(value) >= 1e6 else float(f"{value:.6g}")

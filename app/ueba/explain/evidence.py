"""Writes `ueba_evidence`: a row's contributors, worded, so that it reads the same when its model is long gone."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ueba.alerts.causes import TELLING, UNUSUAL
from ueba.alerts.stored import EVIDENCE_FROM, FORMAT
from ueba.arrays.frames import Frame
from ueba.explain import contributors, wording
from ueba.options import DAY
from ueba.scoring.calibration import MEDIUM
from ueba.scoring.scorer import Assessment, Scorer
from ueba.signals.observation import PACE, Observation
from ueba.signals.observer import Step
from ueba.signals.signal import Signal

Evidence = dict[str, Any]

_SMALLEST_SHARE = 0.02
_KEPT_VALUES = 20
_TRIALS_AT_ONCE = 16_384
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def as_text(evidence: Evidence) -> str:
    return _JSON.encode(evidence)


def with_story(evidence: Evidence, story: str, own: Sequence[str]) -> Evidence:
    """An alert's evidence, with its case's story, and with the signals that are its `own` ahead of a crowd's."""
    told = sorted(evidence["contributors"], key=lambda each: bool(own) and each["feature"] not in own)
    return {**evidence, "contributors": told, **({"story": story} if story else {})}


@dataclass
class Explainer:
    """`peers` is what `PeerTally` gave. `span` is None but for windows."""

    scorer: Scorer
    peers: Frame
    span: int | None
    budget: float

    def gather(self, step: Step, rows: np.ndarray, score: np.ndarray) -> Iterator[tuple[int, Evidence]]:
        """The evidence of those of the step's rows that score enough, after their place in `rows`."""
        # Each player doubles the trials, and published rules flag a great many rows.
        for alerting, players in zip((True, False), (3, 1) if self.scorer.keeps_repeats else (6, 3)):
            chosen = np.flatnonzero((score >= EVIDENCE_FROM) & ((score >= MEDIUM) == alerting))
            for start in range(0, len(chosen), _TRIALS_AT_ONCE >> players):
                places = chosen[start : start + (_TRIALS_AT_ONCE >> players)]
                observation = step.observation.take(rows[places])
                found = contributors.find_contributors(observation, self._suspicion(observation), players, self._assess)
                changed = contributors.counterfactual(observation, found, self._assess) if alerting else None
                writer = _Writer(self, step, rows[places], observation)
                yield from ((place, writer.write(index, found, changed)) for index, place in enumerate(places.tolist()))

    def _assess(self, observation: Observation) -> Assessment:
        return self.scorer.assess(observation, self.budget)

    def _suspicion(self, observation: Observation) -> np.ndarray:
        """How likely each signal is to matter, so that only the likeliest are tried."""
        read = np.zeros(len(observation.signals), bool)
        read[[column for name in self.scorer.weighed for column in self.scorer.detectors[name].input_columns]] = True
        suspicion = np.where(read, observation.surprisal, -1)
        # One cause may raise half a dozen signals, which must not crowd out the strongest of the next families.
        strongest = np.zeros_like(suspicion)
        for columns in map(np.array, observation.signals.families.values()):
            best = np.arange(len(suspicion)), columns[suspicion[:, columns].argmax(axis=1)]
            strongest[best] = suspicion[best]
        leads = (strongest > 2 * TELLING) & (strongest >= np.sort(strongest)[:, [-min(3, len(read))]])
        return suspicion + (leads | _names_an_attack(observation) & read) * suspicion.max(axis=1, keepdims=True)


def _names_an_attack(observation: Observation) -> np.ndarray:
    """The signals that tell an analyst most, even where a plainer one, such as the number of events, scores more."""
    return (observation.surprisal > 2 * TELLING) & [bool(each.check and each.technique) for each in observation.signals]


class _Writer:
    """Writes the evidence of some rows of a step. `index` is a row's place among them, and in the observation."""

    def __init__(self, explainer: Explainer, step: Step, rows: np.ndarray, observation: Observation) -> None:
        self._explainer, self._step, self._rows, self._observation = explainer, step, rows.tolist(), observation
        self._signals, trending = observation.signals, observation.signals.trending
        lately, before = np.full((2, *observation.observed.shape), np.nan)
        recent = step.lately[rows] + PACE * (observation.observed[:, trending] - step.lately[rows])
        is_trend = observation.shift_surprisal > observation.spike_surprisal[:, trending]
        lately[:, trending], before = np.where(is_trend, recent, np.nan), observation.typical * observation.p_present
        peers = (explainer.peers[name][observation.group] for name in ("share", "mean"))
        figures = (observation.observed, observation.normal, observation.typical, lately, before)
        self._figures = np.stack([*figures, *peers], axis=2)
        self._is_specific = _names_an_attack(observation)
        level, span = self._signals.level, explainer.span
        self._unit = "active day" if span == DAY else {"table": "row"}.get(level, level)

    def write(self, index: int, found: contributors.Contributors, changed: np.ndarray | None) -> Evidence:
        step, row, groups = self._step, self._rows[index], self._step.context.company.groups
        batch, group = step.batch, step.batch.group[row]
        past = wording.Past(int(batch.age[row]), int(step.times[row, -1]), self._unit, batch.late)
        peers = wording.Peers(groups[group] if group < len(groups) else None, self._explainer.peers["members"][group])
        shares = zip(found.columns[index].tolist(), found.share[index].tolist())
        telling = (each for each in shares if each[1] >= _SMALLEST_SHARE or self._is_specific[index, each[0]])
        told = [self._contributor(index, *each, past, peers) for each in telling]
        evidence: Evidence = {"format": FORMAT, "span": self._explainer.span, "group": peers.name, "contributors": told}
        if changed is not None:
            observed = self._observation.observed[index]
            moved = np.flatnonzero(np.abs(changed[index] - observed) > 0).tolist()
            evidence["counterfactual"] = [[self._told(row, each).name, _short(changed[index, each])] for each in moved]
            players = found.columns[index].tolist()
            unusual = {*players, *np.flatnonzero(self._observation.surprisal[index] > UNUSUAL).tolist()}
            unusual &= set(np.flatnonzero(np.abs(observed - self._observation.normal[index]) > 0).tolist())
            evidence["unusual"] = {self._told(row, each).name: self._judged(index, each) for each in sorted(unusual)}
            evidence["players"] = [self._told(row, each).name for each in players]
            evidence["undone_by"] = np.packbits(found.undone_by[index], bitorder="little")[::-1].tobytes().hex()
        return evidence

    def _contributor(
        self, index: int, column: int, share: float, past: wording.Past, peers: wording.Peers
    ) -> dict[str, Any]:
        row, context = self._rows[index], self._step.context
        observed, expected, typical, lately, before, peer_share, peer_mean = self._figures[index, column].tolist()
        signal, values = self._told(row, column), context.values(self._signals[column].name, row)
        field, reading = self._signals.fields.get(signal.field), context.readings.get(self._signals[column].name)
        names = reading.labels(row) if reading and reading.labels else values
        failed = bool(field and values) and set(values).isdisjoint(context.occurrences(signal.field).used_in(row))
        rise, times = None if math.isnan(lately) else (lately, before), int(self._step.times[row, column])
        facts = wording.Facts(
            signal, field, _short(observed), typical, times, names, failed, rise, peer_share, peer_mean
        )
        return {
            "feature": signal.name,
            "family": signal.family,
            "operator": signal.operator,
            "share": round(share, 3),
            "observed": _short(observed),
            "expected": _short(expected),
            "reason": wording.reason(facts, past, peers),
            "peers": wording.among_peers(facts, past, peers),
            **({"field": signal.field, "values": _kept(values)} if field and values else {}),
            **({"specific": True} if self._is_specific[index, column] else {}),
            **{key: text for key in ("technique", "check") if (text := getattr(signal, key))},
        }

    def _judged(self, index: int, column: int) -> list[Any]:
        """What a verdict on the row will cover of one signal: its size, its field, and its values if they are few."""
        field, values = self._step.context.shown(self._signals[column], self._rows[index])
        return [
            _short(self._observation.observed[index, column]),
            field,
            *(values if len(values) <= _KEPT_VALUES else ()),
        ]

    def _told(self, row: int, column: int) -> Signal:
        return self._step.context.told(column, row)


def _kept(values: list[str]) -> list[str]:
    return [value[:200] for value in values[:_KEPT_VALUES]]


def _short(value: float) -> float:
    value = 0.0 if math.isnan(value) else float(value)
    return round(value) if value.is_integer() or abs(value) >= 1e6 else float(f"{value:.6g}")

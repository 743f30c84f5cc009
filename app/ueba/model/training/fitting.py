"""Fits everything between the signals and the score, on a sample of rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, Callable

import numpy as np

from ueba.alerts.causes import TELLING
from ueba.arrays.frames import Frame, concat, pack, take
from ueba.arrays.runs import Runs
from ueba.baselines.batch import OWN_FROM_DAYS, Batch
from ueba.baselines.population import Population
from ueba.baselines.priors import fit_priors
from ueba.baselines.state import State
from ueba.baselines.surprisal import Curve, fit_curve, fit_record
from ueba.detectors.base import Detector, TrainingSet
from ueba.detectors.profile import SHIFT
from ueba.detectors.registry import make_detectors
from ueba.errors import ModelError, OptionError
from ueba.model.training.planting import DAYS_PER_THREAT, Threat, plant, row_keys
from ueba.model.training.sample import Sample
from ueba.scoring.pipeline import Pipeline
from ueba.scoring.scorer import OVERALL, Scorer
from ueba.scoring.threats import ThreatModel, fit_logistic
from ueba.signals.observation import Observation
from ueba.signals.observer import Measured

_SIGNAL_TAIL = 0.01  # the share of rows that set the slope of a signal's tail
_OF_ROWS = ("user", "group", "day")
_LEAST_SLOPE = 0.8
_PLANTING_ROWS, _WANTED_THREATS, _MOST_PLANTINGS = 40_000, 1200, 6
_PLANTING_CELLS = 6_000_000
_FEWEST_PLANTED, _MOST_COMPARED = 15, 15_000

Settings = Mapping[str, Mapping[str, Any]]


@dataclass
class Fitter:
    """Fills in the pipeline's priors, curves and detectors. `state` is the history that the sample goes on from."""

    pipeline: Pipeline
    population: Population
    sample: Sample
    timed: bool = True
    state: State | None = None
    files: dict[str, bytes] = field(default_factory=dict)

    def fit_signals(self, amend_priors: Callable[[Frame], Frame] = lambda priors: priors) -> TrainingSet:
        observer = self.pipeline.observer
        measured = list(self._measured(self.sample.table))
        chosen = [np.flatnonzero(self._is_ordinary(each.context.batch)) for each in measured]
        rows = concat(
            take({"values": each.taught, **{name: getattr(each.context.batch, name) for name in _OF_ROWS}}, own)
            for each, own in zip(measured, chosen)
        )
        if not len(rows["user"]):
            raise ModelError("Too few ordinary rows follow the first days of history; give a longer one.")
        users, groups = Runs.of(rows["user"]), len(observer.company.groups) + 1
        day_weight = np.full(len(observer.signals), Runs.of(rows["user"], rows["day"]).lengths.mean())
        # These are part of some jobs and no part of others, so a user's own record soon outweighs their group's.
        day_weight[observer.signals.dangerous] = 1
        priors = fit_priors(
            observer.signals.scales, rows["values"], users, rows["group"][users.starts], groups, day_weight
        )
        observer.priors = amend_priors(priors)
        self.files["priors"] = pack(observer.priors)

        day = np.unique(rows["day"], return_inverse=True)[1]
        del rows
        steps = [self.pipeline.observe(measured.pop(0)) for _ in chosen]  # Each is freed as it goes.
        training = TrainingSet(steps, chosen, self.pipeline.notes)
        raws = (
            raw.copy() for name in ("spike", "shift") for raw in training.stack(attrgetter(f"observation.{name}")).T
        )
        # Signals of a few chosen events must tell a flood from one. For the rest a steeper tail only magnifies drift.
        few = chain(map(observer.signals.reads_chosen_events, observer.signals), repeat(False))
        observer.curves = [
            fit_curve(raw, users.of_row, day, _SIGNAL_TAIL, from_median=each) for raw, each in zip(raws, few)
        ]
        rarities = training.stack(attrgetter("observation.rarity")).T
        observer.curves = [*observer.curves, *(fit_record(raw, users.of_row, day) for raw in rarities)]
        for step in training.steps:
            step.observation.curves = observer.curves
        return training

    def fit_detectors(self, training: TrainingSet, settings: Settings, kept: Iterable[str] = ()) -> dict[str, Detector]:
        """The files of those that are `kept` are there already."""
        detectors, notes = make_detectors(self.pipeline.observer, settings, self.files.__getitem__), self.pipeline.notes
        for name, detector in list(detectors.items()):
            notes.progress(f"Training the {name} detector")
            try:
                files = {} if name in kept else detector.fit(training)
            except ImportError as error:
                remedy = "install it, or in Splunk the Python for Scientific Computing add-on"
                missing = f"The {name} detector is left out, as a library cannot load ({error}); {remedy}"
                del detectors[name]
                if not detectors:
                    raise ModelError(f"{missing}.") from None
                notes.say(missing, warning=True)
                continue
            except (TypeError, ValueError) as error:
                raise OptionError(f"The {name} detector cannot be trained ({error}); check the recipe.") from error
            self.files.update({f"{name}/{file}": data for file, data in files.items()})
            for step in training.steps:
                detector.update(step)
        self.pipeline.detectors = list(detectors.values())
        return detectors

    def fit_scorer(self, training: TrainingSet, detectors: Mapping[str, Detector]) -> tuple[Scorer, int]:
        """The budget counts users' days, so curves are fitted to each day's highest value. Also gives their number."""
        raws = {name: detector.held_out(training) for name, detector in detectors.items()}
        scored = ~np.isnan(sum(raws.values()))
        user, day = training.users.of_row[scored], training.stack(attrgetter("batch.day"))[scored]
        days = Runs.of(user, day if self.timed else np.arange(len(day)))
        holders = user[days.starts], np.unique(day[days.starts], return_inverse=True)[1]

        def curve(raw: np.ndarray, in_nats: bool) -> Curve:
            highest = days.reduce(np.maximum, raw)
            unit = 1 if in_nats else np.ptp(np.quantile(highest, [0.9, 0.99])) / np.log(10) or highest.std() or 1
            return fit_curve(highest, *holders, unit=float(unit))

        curves = {name: curve(raw[scored], detectors[name].in_nats) for name, raw in raws.items()}
        scorer, bounds = Scorer(detectors, curves, ThreatModel({}, {})), np.cumsum([0, *map(len, training.chosen)])
        inputs = concat(
            scorer.inputs(step.observation.take(rows), take(raws, slice(start, start + len(rows))))
            for step, rows, start in zip(training.steps, training.chosen, bounds)
        )
        inputs, threats = take(inputs, scored), ThreatModel({}, {})
        if len(inputs) > 1:
            eligible = np.concatenate(
                [row_keys(step.batch.table)[self._is_settled(step.batch)] for step in training.steps]
            )
            threats = _fit_threats(inputs, self._planted(scorer, eligible))
        odds = threats.log_odds(inputs, scorer.leading(take(raws, scored)))
        curves[OVERALL] = curve(np.logaddexp.reduce(odds, axis=0), in_nats=True)
        if threats.weights:
            # Ordinary rows reach true log odds of x with a chance that falls as e^-x. A far longer tail is of attacks.
            curves[OVERALL] = curves[OVERALL].no_flatter(_LEAST_SLOPE, beyond=TELLING)
        return Scorer(detectors, curves, threats), len(days.starts)

    def _planted(self, scorer: Scorer, eligible: np.ndarray) -> dict[Threat, Frame]:
        """The inputs of each threat's rows, from as many copies of the sample as it takes to have enough."""
        table = self.sample.within(min(_PLANTING_ROWS, _PLANTING_CELLS // self.sample.table.num_columns)).table
        found: dict[Threat, list[Frame]] = {}
        starts = np.isin(row_keys(table), eligible)
        for seed in range(min(_WANTED_THREATS * DAYS_PER_THREAT // len(table) + 1, _MOST_PLANTINGS)):
            planted = plant(table, starts, self.pipeline.observer.signals, seed)
            for step in map(self.pipeline.observe, self._measured(planted.table)):
                keys = row_keys(step.batch.table)
                for threat, own in planted.keys.items():
                    if len(rows := np.flatnonzero(np.isin(keys, own))):
                        found.setdefault(threat, []).append(_inputs(scorer, step.observation.take(rows)))
        return {threat: concat(parts) for threat, parts in found.items()}

    def _measured(self, table: Any) -> Iterator[Measured]:
        for batch in self.pipeline.batches(table, self.state):
            measured = self.pipeline.observer.measure(batch, self.population)
            measured.context.release()
            yield measured

    def _is_ordinary(self, batch: Batch) -> np.ndarray:
        return batch.teaches & self.sample.settled(batch.table)

    def _is_settled(self, batch: Batch) -> np.ndarray:
        return self._is_ordinary(batch) & (batch.age >= OWN_FROM_DAYS)


def _inputs(scorer: Scorer, observation: Observation) -> Frame:
    return scorer.inputs(observation, {name: each.score(observation).raw for name, each in scorer.detectors.items()})


def _fit_threats(ordinary: Frame, planted: Mapping[Threat, Frame]) -> ThreatModel:
    def matrix(inputs: Frame, names: list[str]) -> np.ndarray:
        return np.column_stack([inputs[name][:: 1 + len(inputs[name]) // _MOST_COMPARED] for name in names])

    model = ThreatModel({}, {})
    for threat, inputs in sorted(planted.items()):
        names = [name for name in ordinary if threat.lasts or not name.endswith(SHIFT)]
        if len(inputs[names[0]]) >= _FEWEST_PLANTED:
            bias, weights = fit_logistic(matrix(ordinary, names), matrix(inputs, names))
            model.bias[threat.words] = round(bias + threat.prior, 4)
            model.weights[threat.words] = {
                name: each for name, each in zip(names, weights.round(3).tolist()) if any(each)
            }
    return model

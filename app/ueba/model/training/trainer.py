"""The steps of training, in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.arrays.frames import pack
from ueba.arrays.runs import Runs
from ueba.baselines.batch import OWN_FROM_DAYS
from ueba.baselines.company import Company
from ueba.baselines.history import TIME, USER
from ueba.baselines.parts import standing
from ueba.baselines.population import Population
from ueba.baselines.state import State, shard_bits
from ueba.detectors.base import TrainingSet
from ueba.events.declarations import Declarations
from ueba.features.columns import PUBLISHED_KINDS
from ueba.model.manifest import scoring_info
from ueba.model.recipe import Recipe
from ueba.model.training.fitting import Fitter
from ueba.model.training.groups import given_groups, learned_groups
from ueba.model.training.peers import PeerTally
from ueba.model.training.rows import training_rows
from ueba.model.training.sample import Sample
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.calibration import rate_to_expect
from ueba.scoring.pipeline import Feedback, Pipeline
from ueba.signals.choice import Supply, choose_signals, table_signals
from ueba.signals.context import Context
from ueba.signals.observer import Observer
from ueba.signals.operators.hours import SLOTS, hours_by_user, smoothed
from ueba.signals.rows import prepare
from ueba.signals.signal import SignalSet

SAMPLE_CELLS = 8_000_000  # rows times signals


def signals_for(rows: pa.Table, level: str, recipe: Recipe, fields: Sequence[str], declared: Declarations) -> SignalSet:
    if level == "table":
        return table_signals(rows, fields)
    supply = Supply.of(rows, level, declared)
    if recipe.reads_published_features and level == "window":
        supply.kinds = {*supply.kinds, *PUBLISHED_KINDS}
    return choose_signals(level, declared, supply, recipe.reads_published_features)


class Trainer:
    """Fits on a sample of the users, then takes every row through history."""

    def __init__(
        self, columns: dict[str, pa.ChunkedArray], signals: SignalSet, recipe: Recipe, feedback: Feedback, notes: Notes
    ) -> None:
        """Empties `columns`."""
        self._signals, self._recipe, self._notes = signals, recipe, notes
        prepared = prepare(columns, signals, notes)
        pa.default_memory_pool().release_unused()
        table, self._timed = training_rows(prepared, signals.level, notes), prepared.timed
        stands = standing(table, np.zeros(len(table), bool)) if signals.level == "window" else np.ones(len(table), bool)
        notes.count("Repeated rows of one user and window, of which the fullest stands", (~stands).sum(), warning=False)
        self._table = table if stands.all() else table.filter(stands)
        nobody = Company((), Company.latest_people(self._table), np.zeros((1, SLOTS)))
        self._pipeline = Pipeline(Observer(signals, nobody), (), feedback, notes)

    def train(self, budget: float, *, learn_groups: bool) -> tuple[dict[str, bytes], dict[str, Any]]:
        """The model's files, and its manifest."""
        self._notes.progress("Learning the company's habits")
        group = self._learn_company(learn_groups)
        population = self._pipeline.summarise(self._table)
        sample = Sample.whole(self._table).within(SAMPLE_CELLS // len(self._signals))
        fitter = Fitter(self._pipeline, population, sample, self._timed)
        training = fitter.fit_signals()
        detectors = fitter.fit_detectors(training, self._recipe.detectors)
        self._notes.progress("Weighing the detectors")
        scorer, user_days = fitter.fit_scorer(training, detectors)
        weights = {name: scorer.weighed.get(name, 0.0) for name in detectors}
        summary, report = self._summary(training), self._report(training, weights, user_days, budget)
        del training

        self._notes.progress("Learning every user's history")
        bits, observer = shard_bits(len(group)), self._pipeline.observer
        files = {**fitter.files, "company": observer.company.pack(), **self._remember(population, group, bits)}
        info = {**scoring_info(observer, scorer), "decision": self._recipe.decision, "bits": bits}
        return files, {**info, "summary": summary, "report": report}

    def _learn_company(self, learn_groups: bool) -> np.ndarray:
        """Returns each user's group."""
        observer, table = self._pipeline.observer, self._table
        hours = np.vstack(
            [hours_by_user(Context(each, self._signals, observer.company)) for each in self._pipeline.batches(table)]
        )
        names, group = learned_groups(table, self._signals, hours) if learn_groups else given_groups(table)
        people = Company.latest_people(table, group if learn_groups else None)
        observer.company = Company(names, people, smoothed(hours, group, len(names) + 1))
        return group

    def _remember(self, population: Population, group: np.ndarray, bits: int) -> dict[str, bytes]:
        """Every user's state, and what their peers do."""
        state, company = State(bits, kept=True), self._pipeline.observer.company
        peers = PeerTally(len(company.groups) + 1, len(self._signals))
        for result in self._pipeline.run(state, population, self._table):
            peers.add(result.step, group[company.users.searchsorted(result.step.batch.users)])
        state.write(population.closed().files())
        return {"peers": pack(peers.result()), **{name: data for name, data in state.files().items() if data}}

    def _summary(self, training: TrainingSet) -> dict[str, list[float]]:
        """Each signal's mean and standard deviation, from which the next version tells its drift."""
        scaled = training.stack(lambda step: step.observation.present_and_scaled[1])
        moments = zip(scaled.mean(axis=0, dtype=float).tolist(), scaled.std(axis=0, dtype=float).tolist())
        return {signal.name: list(each) for signal, each in zip(self._signals, moments)}

    def _report(
        self, training: TrainingSet, weights: Mapping[str, float], user_days: int, budget: float
    ) -> dict[str, Any]:
        time, users = self._table[TIME].to_numpy(), Runs.of(self._table[USER].to_numpy())
        newcomers = np.count_nonzero(users.count(Runs.of(users.of_row, time // DAY).starts) < OWN_FROM_DAYS)
        if self._signals.level != "table":
            cause = "Users judged by their group until they have five days of history"
            self._notes.count(cause, newcomers, warning=False)
        expected = None
        if self._recipe.decision == "budget" and (rates := rate_to_expect(user_days, budget)):
            expected = f"{rates[0]:.1g} to {rates[1]:,.{int(rates[1] < 10)}f} alerts per 1,000 user-days"
            self._notes.say(f"With only {user_days:,} user-days to set the threshold by, expect {expected}")
        return {
            "rows": len(time),
            "users": len(users.starts),
            "groups": max(len(self._pipeline.observer.company.groups), 1),
            "first_time": float(time.min()),
            "last_time": float(time.max()),
            "timed": self._timed,
            "level": self._signals.level,
            "recipe": self._recipe.name,
            "fitted_rows": len(training.user),
            "fitted_users": len(training.users.starts),
            "weights": weights,
            "budget": budget,
            "rate_to_expect": expected,
        }

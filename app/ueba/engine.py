"""The engine that Splunk, Graylog and the CLI share. Rows are Arrow tables, typed or all text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.alerts import cases
from ueba.alerts.verdicts import Feedback
from ueba.baselines.population import Population
from ueba.baselines.state import State
from ueba.errors import ModelError, StoreError
from ueba.explain.rows import explain_rows
from ueba.features.protection import without_excluded
from ueba.model.run import Run
from ueba.model.stored import Model
from ueba.model.training.parts import Parts
from ueba.notes import Notes
from ueba.privacy.admission import admitted
from ueba.privacy.retention import retain_daily
from ueba.store.base import Bundle, Staged, Store
from ueba.store.series import Series

if TYPE_CHECKING:
    from ueba.events.declarations import Declarations


@dataclass
class Scored:
    rows: pa.Table
    _save: Callable[[Mapping[str, bytes | None]], Bundle | None]

    def commit(self, files: Mapping[str, bytes | None] | None = None) -> Bundle | None:
        """Saves the checkpoint, if one was named, with an adapter's own `adapter/…` files in the same write."""
        return self._save(files or {})


class Residuals(NamedTuple):
    """The autoencoder's scaled `inputs` and `residuals`, both (rows, features), and each row's score."""

    features: list[str]
    inputs: np.ndarray
    residuals: np.ndarray
    score: np.ndarray


class Engine:
    """Loads each version of a model once, and takes up a new one as soon as it is published."""

    def __init__(self, store: Store, notes: Notes) -> None:
        self.store, self.notes = store, notes
        self._models: dict[str, Model] = {}

    def train(
        self,
        rows: pa.Table | Callable[[], pa.Table],
        model: str,
        recipe: str | None = None,
        budget: float = 1.0,
        detectors: Sequence[str] | None = None,
        fields: Sequence[str] | None = None,
        groups: str = "given",
        forest_by: str | None = None,
        signals: str | Declarations | None = None,
    ) -> Bundle:
        """Publishes a new version, unless it fails its checks. `signals` is a site's own, or the path of those.

        Given a function that reads the rows, it frees them as it goes, which halves the memory for a large company.
        """
        from ueba.events.declarations import Declarations, read_declarations
        from ueba.model.recipe import load_recipe
        from ueba.model.training.report import drift
        from ueba.model.training.rows import level_and_span
        from ueba.model.training.trainer import Trainer, signals_for
        from ueba.store.memory import MemoryBackend

        declared = (
            signals
            if isinstance(signals, Declarations)
            else Declarations(read_declarations(signals) if signals else ())
        )
        retain_daily(self.store)
        parts = self._parts(rows, model)
        level, span = level_and_span(parts.examples(), bool(fields))
        chosen = load_recipe(recipe or level, level, detectors, forest_by)
        signal_set = signals_for(parts.examples(), level, chosen, fields or (), declared)
        trainer = Trainer(parts, signal_set, chosen, Feedback(self.store).rules(), self.notes)
        files, info = trainer.train(budget, learn_groups=groups == "learned")
        staged = parts.staged
        del trainer, parts
        before = {}
        with suppress(ModelError):
            before = self.store.open(model).info.get("summary", {})
        info["report"].update(span=span, **drift(before, info["summary"]))
        Model(Store(MemoryBackend()).publish(model, files, info)).verify()
        return self.store.publish(model, files, info, staged)

    def summarise(self, rows: pa.Table, model: str) -> Population:
        """What some users' rows tell of the population. Merge those of all users, and give that to `score`."""
        loaded = self.model(model)
        run = self._run(loaded, loaded.state())
        return run.pipeline.summarise(run.prepare(admitted(self.store, rows, self.notes, loaded)).table)

    def score(
        self,
        rows: pa.Table,
        model: str,
        checkpoint: str | None = None,
        budget: float | None = None,
        population: Population | None = None,
    ) -> Scored:
        """Writes nothing until the result is committed. `population` sums up rows that are scored elsewhere."""
        loaded = self.model(model)
        base = self.store.checkpoint(model, checkpoint) if checkpoint else None
        run = self._run(loaded, loaded.state(base, kept=bool(checkpoint)), checkpoint)
        scored, stage = self._score(run, rows, base, budget or loaded.report["budget"], population)

        def save(files: Mapping[str, bytes | None]) -> Bundle | None:
            if not checkpoint:
                return None
            info = {"model": loaded.bundle.id, "level": loaded.level, "bits": run.state.bits}
            changed, staged = {**run.state.files(), **files}, stage(self.store.series(model, checkpoint))
            saved = self.store.save_checkpoint(model, checkpoint, base, changed, info, staged)
            with suppress(StoreError):  # The commit stands, and the next one tries again.
                retain_daily(self.store)
            return saved

        return Scored(scored, save)

    def explain(self, rows: pa.Table, model: str, top: int = 3, *, alerts_only: bool = False) -> pa.Table:
        """Scored rows are worded from their own evidence, so an old alert reads as it did. Others are scored first."""
        self.model(model)
        rows = without_excluded(rows, self.store, self.notes)
        return explain_rows(rows, top, alerts_only, lambda unscored: self.score(unscored, model).rows, self.notes)

    def residuals(self, rows: pa.Table, model: str) -> Residuals:
        """For the rows in order; zeros for any that cannot be scored."""
        from ueba.detectors.autoencoder import Autoencoder

        loaded = self.model(model)
        autoencoder = loaded.scorer.detectors.get("autoencoder")
        if not isinstance(autoencoder, Autoencoder):
            raise ModelError(f"The model {model} has no autoencoder, and so no residuals; train it with one.")
        run, parts = self._run(loaded, loaded.state()), []
        names: list[str] = []
        prepared = run.prepare(rows)
        for result in run.results(prepared, run.meet(run.pipeline.summarise(prepared.table))):
            observation = result.step.observation.take(result.rows)
            names, inputs, residuals = autoencoder.residuals(observation)
            parts.append(
                (result.places, inputs, residuals, loaded.scorer.assess(observation, loaded.report["budget"]).score)
            )
        width, size = len(names), len(prepared.table) + 1  # The extra row of zeros is for the place -1.
        inputs, residuals, score = np.zeros((size, width), "f4"), np.zeros((size, width), "f4"), np.zeros(size)
        for places, *values in parts:
            inputs[places], residuals[places], score[places] = values
        return Residuals(names, inputs[prepared.place], residuals[prepared.place], score[prepared.place])

    def model(self, name: str) -> Model:
        bundle, known = self.store.open(name), self._models.get(name)
        if not known or (known.bundle.id, known.bundle.sequence) != (bundle.id, bundle.sequence):
            self._models[name] = Model(bundle)
        return self._models[name]

    def _parts(self, rows: pa.Table | Callable[[], pa.Table], model: str) -> Parts:
        return Parts(admitted(self.store, rows if isinstance(rows, pa.Table) else rows(), self.notes), self.notes)

    def _score(
        self, run: Run, rows: pa.Table, base: Bundle | None, budget: float, others: Population | None
    ) -> tuple[pa.Table, Callable[[Series], Staged | None]]:
        """The scored rows, and a way to store any of the checkpoint's files that are in other processes."""
        return run.score(admitted(self.store, rows, self.notes, run.model), budget, others), lambda _series: None

    def _run(self, model: Model, state: State, checkpoint: str | None = None) -> Run:
        def partners() -> Iterator[bytes]:
            """The window and event models of one checkpoint name see the same attacks, and so share their cases."""
            for other in self.store.models() if checkpoint else ():
                saved = self.store.checkpoint(other, checkpoint or "")
                if saved and {saved.info.get("level"), model.level} == {"window", "event"} and cases.FILE in saved:
                    yield saved.read(cases.FILE)

        return Run(model, state, Feedback(self.store).rules(), self.notes, partners)

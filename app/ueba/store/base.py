"""Models with their versions, checkpoints and records, on any backend."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Callable

from ueba.errors import ConflictError, ModelError, StoreError
from ueba.options import MODEL, NAME, Option
from ueba.store.backend import Backend
from ueba.store.records import Records
from ueba.store.series import Bundle, History, Series, Staged, new_manifest

__all__ = ["Bundle", "Records", "Staged", "Store"]

KEPT_VERSIONS = 3
PUBLISH_ATTEMPTS = 8
_CHECKPOINT = Option("checkpoint", NAME, "The checkpoint's name.")


class Store:
    """Safe to share among threads, processes and machines. Reading never writes."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def __str__(self) -> str:
        return str(self.backend)

    def models(self) -> list[str]:
        return self._names("models/", self._model)

    def open(self, model: str, version: int | None = None) -> Bundle:
        """The version in use, or another of those kept. Raises ModelError if there is none."""
        if version is None:
            if bundle := self._model(model).current():
                return bundle
            raise self._missing(model)
        return _pick(model, self.versions(model), version)

    def versions(self, model: str) -> list[Bundle]:
        """The versions kept, highest first. After a rollback, the one in use is not the first."""
        return _kept(self._history(model))

    def publish(
        self, model: str, files: Mapping[str, bytes], info: Mapping[str, Any], staged: Staged | None = None
    ) -> Bundle:
        """Puts a new version in use, atomically. Of two trainers, both publish and the later one's is used."""
        series = self._model(model)
        for _ in range(PUBLISH_ATTEMPTS):
            history = series.history()
            # A damaged manifest may have held any version up to its sequence.
            highest = max((each.version if each else sequence for sequence, each in history.items()), default=0)
            after = max(history, default=0)
            manifest = new_manifest(highest + 1, info, series.entries_of(staged, after))
            with suppress(ConflictError):
                bundle = series.append(after, manifest, files)
                _collect_versions(series)
                return bundle
        raise series.conflict()

    def rollback(self, model: str, version: int | None = None) -> Bundle:
        """Goes back to the earlier version that was last in use, or to any kept `version`."""
        history = self._history(model)
        newest, kept = max(history), _kept(history)
        if version is None:
            current = history[newest]
            earlier = [bundle for bundle in kept if not current or bundle.version < current.version]
            if not earlier:
                raise ModelError(f"The model {model} has no earlier version to go back to; train it again instead.")
            version = max(earlier, key=lambda bundle: bundle.sequence).version
        target = _pick(model, kept, version)
        target.check()  # A damaged version must not replace a working one.
        series = self._model(model)
        bundle = series.append(newest, target.manifest, {})
        _collect_versions(series)
        return bundle

    def delete(self, model: str) -> None:
        """Removes every version of a model, and its checkpoints."""
        series = self._model(model)
        if not series.sequences():
            raise self._missing(model)
        for name in self.checkpoints(model):
            self._checkpoint(model, name).delete()
        self.backend.delete(self.backend.keys(f"checkpoints/{model}/"))
        series.delete()

    def checkpoints(self, model: str) -> list[str]:
        return self._names(f"checkpoints/{MODEL.parse(model)}/", partial(self._checkpoint, model))

    def checkpoint(self, model: str, name: str) -> Bundle | None:
        return self._checkpoint(model, name).current()

    def save_checkpoint(
        self,
        model: str,
        name: str,
        base: Bundle | None,
        changed: Mapping[str, bytes | None],
        info: Mapping[str, Any],
        staged: Staged | None = None,
    ) -> Bundle:
        """Saves `base` with some files changed, or removed where None. Only those are written.

        Raises ConflictError, keeping nothing, unless `base` is still the current state (None: there is none yet).
        """
        series = self._checkpoint(model, name)
        current = series.current()
        if (current and current.id) != (base and base.id):
            raise series.conflict()
        after, files = (current.sequence, current.manifest["files"]) if current else (0, {})
        unchanged = {file: entry for file, entry in files.items() if file not in changed}
        written = {file: data for file, data in changed.items() if data is not None}
        bundle = series.append(
            after, new_manifest(after + 1, info, unchanged | series.entries_of(staged, after)), written
        )
        with suppress(StoreError):  # The commit stands, and the next one collects.
            if series.overdue():
                series.collect()
        return bundle

    def delete_checkpoint(self, model: str, name: str) -> None:
        """Scoring under this name then starts again from the model's training end."""
        series = self._checkpoint(model, name)
        if not series.sequences():
            names = ", ".join(self.checkpoints(model)) or "it has none"
            raise ModelError(f"The model {model} has no checkpoint {name}; name one of its checkpoints ({names}).")
        series.delete()

    def series(self, model: str, checkpoint: str | None = None) -> Series:
        """Where to stage files for a model's next version, or for its checkpoint's next state."""
        return self._checkpoint(model, checkpoint) if checkpoint else self._model(model)

    def records(self, collection: str) -> Records:
        """`collection` is one of the product's own, such as feedback or settings."""
        return Records(self.backend, collection)

    def _model(self, model: str) -> Series:
        model = MODEL.parse(model)
        remedy = "roll it back or train it again"
        return Series(self.backend, f"models/{model}/", model=model, what=f"model {model}", remedy=remedy)

    def _checkpoint(self, model: str, name: str) -> Series:
        model, name = MODEL.parse(model), _CHECKPOINT.parse(name)
        what = f"checkpoint {name} of the model {model}"
        remedy = "delete that checkpoint with uebamodels or `ueba models delete`, then score again"
        return Series(self.backend, f"checkpoints/{model}/{name}/", model=model, what=what, remedy=remedy)

    def _history(self, model: str) -> History:
        if history := self._model(model).history():
            return history
        raise self._missing(model)

    def _names(self, prefix: str, series: Callable[[str], Series]) -> list[str]:
        """Those that have had a commit, whole or damaged."""
        paths = [key.removeprefix(prefix).split("/") for key in self.backend.keys(prefix)]
        whole = {path[0] for path in paths if path[1:2] == ["manifests"]}
        others = {path[0] for path in paths if path[1:2] in (["head"], ["files"])} - whole
        return sorted(whole | {name for name in others if series(name).sequences()})

    def _missing(self, model: str) -> ModelError:
        others = self.models()
        remedy = f"train it first, or name one of {', '.join(others)}" if others else "train it first"
        return ModelError(f"There is no model {model} in {self}; {remedy}.")


def _kept(history: History) -> list[Bundle]:
    # A rollback repeats a version under a later sequence, and the latest stands for it.
    latest = {bundle.version: bundle for _, bundle in sorted(history.items()) if bundle}
    return [latest[version] for version in sorted(latest, reverse=True)[:KEPT_VERSIONS]]


def _pick(model: str, kept: list[Bundle], version: int) -> Bundle:
    for bundle in kept:
        if bundle.version == version:
            return bundle
    choices = ", ".join(str(bundle.version) for bundle in kept) or "none is left"
    raise ModelError(f"The model {model} has no version {version}; choose one of those kept ({choices}).")


def _collect_versions(series: Series) -> None:
    with suppress(StoreError):  # The commit stands, and the next one collects.
        series.collect(keep=_kept)

"""Changes what a store holds and leaves nothing of what it held before. Each step is whole or not taken at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Callable, NamedTuple, Optional

from ueba.errors import ConflictError
from ueba.store.base import Store
from ueba.store.records import Record, Records
from ueba.store.series import Bundle, Series, new_manifest

_SERIES = ("models", "checkpoints")
_ATTEMPTS = 8


class Revision(NamedTuple):
    """The `changed` files, where None removes, and the new `info`."""

    changed: Mapping[str, bytes | None]
    info: Mapping[str, Any]


Revise = Callable[[str, Bundle], Revision]
ReviseRecord = Callable[[str, str, Record], Optional[tuple[str, Record]]]


def owners(store: Store) -> list[str]:
    """The models, and any job that has a checkpoint without one."""
    return sorted({key.split("/")[1] for area in _SERIES for key in store.backend.keys(f"{area}/")})


def kept_bundles(store: Store, model: str) -> Iterator[tuple[str, Bundle]]:
    """Each version and checkpoint, after its place in words."""
    for bundle in store.versions(model) if store.series(model).sequences() else ():
        yield _version(bundle), bundle
    for name in store.checkpoints(model):
        if saved := store.checkpoint(model, name):
            yield store.series(model, name).what, saved


def revise_model(store: Store, model: str, revise: Revise) -> None:
    """Versions keep their numbers and ids, so checkpoints still fit. A run that is under way fails with a conflict."""
    series = store.series(model)
    if series.sequences():
        _patiently(partial(_revise_versions, store, series, revise))
        series.collect(lambda _history: store.versions(model), grace=0)
    for name in store.checkpoints(model):
        _patiently(partial(_revise_checkpoint, store.series(model, name), revise))


def drop_versions(store: Store, model: str, before: float) -> int:
    """Of those made before that time, all but the one in use. Returns how many."""
    series = store.series(model)
    if not (current := series.current()):
        return 0
    versions = store.versions(model)
    kept = [bundle for bundle in versions if bundle.created >= before or bundle.version == current.version]
    if len(kept) < len(versions):
        series.collect(lambda _history: kept, grace=0)
    return len(versions) - len(kept)


def revise_records(store: Store, revise: ReviseRecord, *, writes: bool) -> None:
    """`revise` takes the collection, key and record. It gives the key and the record to keep, or None."""
    for area in (area for area in store.backend.areas() if area not in _SERIES):
        for collection, key, record in Records(store.backend, area).walk():
            kept, records = revise(collection, key, record), Records(store.backend, collection)
            if writes and kept and kept != (key, record):
                records.put(*kept)
            if writes and (not kept or kept[0] != key):
                records.delete(key)


def _revise_versions(store: Store, series: Series, revise: Revise) -> None:
    """The version in use is committed anew, which tells those who have it open. The others change in place."""
    current = store.open(series.model)
    for bundle in store.versions(series.model):
        manifest, written = _revised(bundle, revise(_version(bundle), bundle))
        if bundle.sequence == current.sequence:
            renewed = manifest, written
        elif written or manifest != bundle.manifest:
            series.replace(bundle.sequence, manifest, written)
    series.append(current.sequence, *renewed)


def _revise_checkpoint(series: Series, revise: Revise) -> None:
    if current := series.current():
        manifest, written = _revised(current, revise(series.what, current))
        series.append(
            current.sequence, new_manifest(current.sequence + 1, manifest["info"], manifest["files"]), written
        )
        series.collect(grace=0)


def _revised(bundle: Bundle, revision: Revision) -> tuple[dict[str, Any], dict[str, bytes]]:
    files = {name: entry for name, entry in bundle.manifest["files"].items() if name not in revision.changed}
    written = {name: data for name, data in revision.changed.items() if data is not None}
    return {**bundle.manifest, "info": dict(revision.info), "files": files}, written


def _version(bundle: Bundle) -> str:
    return f"model {bundle.model}, version {bundle.version}"


def _patiently(step: Callable[[], None]) -> None:
    for _ in range(_ATTEMPTS - 1):
        with suppress(ConflictError):
            return step()
    return step()

"""One pass over a store, which takes some people out of each place or only says where they are."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

import pyarrow as pa

from ueba.arrays.frames import array_to_table, unpack
from ueba.detectors.identity import MOST_USERS
from ueba.errors import InputError
from ueba.events.people import users_of
from ueba.events.pseudonyms import Pseudonyms
from ueba.privacy import documents, tables
from ueba.privacy.files import file_without
from ueba.privacy.traces import Traces
from ueba.store.base import Bundle, Store
from ueba.store.rewriting import Revision, kept_bundles, owners, revise_model, revise_records

# These hold only digests and encrypted names, and have their own ways of forgetting.
_OF_PRIVACY = ("names/", "settings/salt/", "settings/excluded/")


class Sweep:
    """`found` counts, by place, the files and records that held the people."""

    def __init__(self, store: Store, traces: Traces, *, writes: bool) -> None:
        self._store, self._traces, self._writes, self._pseudonyms = store, traces, writes, Pseudonyms(store)
        self.found: Counter[str] = Counter()

    def everything(self) -> Counter[str]:
        for model in owners(self._store):
            self.model(model)
        revise_records(self._store, self._record, writes=self._writes)
        return self.found

    def model(self, name: str) -> None:
        """Its versions and its checkpoints."""
        if self._writes:
            revise_model(self._store, name, self._bundle)
        else:
            for place, bundle in kept_bundles(self._store, name):
                self._bundle(place, bundle)

    def _bundle(self, place: str, bundle: Bundle) -> Revision:
        changed, info = {}, bundle.info
        for name in bundle.names:
            if (kept := file_without(name, data := bundle.read(name), self._traces, self._pseudonyms)) is not data:
                changed[name] = kept
                self.found[place] += 1
        for name in {"company", "people"}.intersection(changed):
            info = _for_fewer(bundle, len(people_in(bundle.read(name))), len(people_in(changed[name] or b"")))
        return Revision(changed, info)

    def _record(self, collection: str, key: str, record: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
        traces, area = self._traces, collection.partition("/")[0]
        if collection.startswith(_OF_PRIVACY):
            return key, record
        if area == "settings":  # Only its tables and its authors are people, whatever an account may be called.
            kept = key, record if key == tables.OF_NOBODY else self._setting(record)
        elif area != "audit" and self._is_theirs(collection, key, record):
            self.found[area] += 1
            return None
        else:
            kept = traces.erase(key), documents.fields_without(record, traces)
        self.found.update([area] * (json.dumps(kept) != json.dumps((key, record))))
        return kept

    def _setting(self, record: dict[str, Any]) -> dict[str, Any]:
        traces, kept = self._traces, dict(record)
        if "who" in record:
            kept["who"] = traces.erase(record["who"])
        if "csv" in record:
            data = tables.unpacked(self._store, record["csv"])
            traces.met.users.update(users_of(tables.as_table(data)))
            if (rest := tables.without(data, traces.is_account, traces.erase)) is not data:
                kept["csv"] = tables.packed(self._store, rest)
        return kept

    def _is_theirs(self, collection: str, key: str, record: dict[str, Any]) -> bool:
        is_filed_under_theirs = not self._traces.ids.isdisjoint([*key.split(), *collection.split("/")])
        return documents.is_about(record, self._traces) or self._traces.is_account(key) or is_filed_under_theirs


def people_in(packed: bytes) -> pa.Table:
    """The table of a model's people, in either format."""
    arrays = unpack(packed)
    return array_to_table(arrays["people"] if "people" in arrays else arrays["table"])


def _for_fewer(bundle: Bundle, before: int, after: int) -> dict[str, Any]:
    """The manifest of a model that has lost some of its people."""
    info, detectors = bundle.info, bundle.info["detectors"]
    if not after:
        raise InputError(f"The model {bundle.model} knows nobody else; delete it with `ueba models delete`, and retry.")
    # The number of people decides whether users or groups are told apart, and the model has learned groups.
    if "identity" in detectors and before > MOST_USERS >= after and len(info["groups"]) > 1:
        return {**info, "detectors": {**detectors, "identity": {"by": "group", **detectors["identity"]}}}
    return info

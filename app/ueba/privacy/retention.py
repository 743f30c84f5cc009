"""Removes what is older than the store's retention."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ueba.arrays.columns import texts
from ueba.arrays.frames import unpack
from ueba.arrays.hashing import hashed
from ueba.baselines.history import TIME, USER, History
from ueba.baselines.state import PREFIX
from ueba.events.policy import Policy
from ueba.events.pseudonyms import Pseudonyms
from ueba.options import DAY
from ueba.privacy.sweep import Sweep, people_in
from ueba.privacy.traces import Traces
from ueba.store.base import Bundle, Store
from ueba.store.rewriting import drop_versions, kept_bundles, revise_records

_APPLIED = "retention applied"
_NOT_RECORDS_OF_PEOPLE = ("settings", "names", "runs", "feeds")
_TIMES = ("when", "kept", "time", "submitted", "expires", "end")
_DAYS = ("last_day", "day")


def retain_daily(store: Store) -> None:
    """Training and saving a checkpoint call this, so that no job of its own is needed."""
    policy, settings, today = Policy.of(store), store.records("settings"), {"day": time.time() // DAY}
    if (policy.retention or policy.audit_retention) and settings.get(_APPLIED) != today:
        retain(store)
        settings.put(_APPLIED, today)


def retain(store: Store) -> Counter[str]:
    """Returns how much went, by kind."""
    policy, removed = Policy.of(store), Counter[str]()
    before, audit_before = (
        time.time() - days * DAY if days else 0 for days in (policy.retention, policy.audit_retention)
    )
    worked_on: dict[str, float] = {}

    def survey(_collection: str, key: str, record: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if case := _case_of(record):
            worked_on[case] = max(worked_on.get(case, 0), *_times(record), 0)
        return key, record

    def kept(collection: str, key: str, record: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
        area = collection.partition("/")[0]
        # A case's history goes whole, counted from its last change.
        latest = worked_on.get(_case_of(record)) or max(_times(record), default=np.inf)
        if area in _NOT_RECORDS_OF_PEOPLE or latest >= (audit_before if area == "audit" else before):
            return key, record
        removed[f"records in {area}"] += 1
        return None

    revise_records(store, survey, writes=False)
    revise_records(store, kept, writes=True)
    for model in store.models() if before else ():
        removed["model versions"] += drop_versions(store, model, before)
        last_seen, names = _last_seen(store, model)
        # By the data's clock, so that a feed that has stopped does not empty the model.
        border = min(max(last_seen.values(), default=0), time.time()) - policy.retention * DAY
        if gone := [user for user, seen in last_seen.items() if seen < border]:
            traces = Traces([names[user] for user in gone if user in names], names.values(), hashes=gone)
            Sweep(store, traces, writes=True).model(model)
            removed["inactive people"] += len(gone)
    Pseudonyms(store).forget_months_before(before)
    return +removed


def _case_of(record: dict[str, Any]) -> str:
    return record.get("changes") or record.get("case") or ""


def _times(record: dict[str, Any]) -> Iterator[float]:
    """When it was written, changed or undone, and when it ends."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _times(value)
        elif key in _TIMES and isinstance(value, (int, float)):
            yield value


def _last_seen(store: Store, model: str) -> tuple[dict[int, float], dict[int, str]]:
    """By each user's hash: the time of their last row in any version or checkpoint, and their name if it is kept."""
    names, seen = set[str](), dict[int, float]()
    for _, bundle in kept_bundles(store, model):
        for file in {"company", "people"}.intersection(bundle.names):
            names.update(texts(people_in(bundle.read(file)), "user").drop_null().to_pylist())
        for history in _histories(bundle):
            names.update(texts(history.rows, "user").drop_null().to_pylist())
            days = [(each["user"], each[day]) for each in history.frames.values() for day in _DAYS if day in each]
            rows = history.rows[USER].to_numpy(), history.rows[TIME].to_numpy() // DAY
            for users, day in (*days, rows):
                for user, last in zip(users.tolist(), ((day + 1.0) * DAY).tolist()):
                    seen[user] = max(seen.get(user, 0), last)
    return seen, dict(zip(hashed(names).tolist(), names))


def _histories(bundle: Bundle) -> Iterator[History]:
    return (History.of(unpack(bundle.read(name))) for name in bundle.names if name.removeprefix(PREFIX).isdecimal())

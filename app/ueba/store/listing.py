"""Models described as rows, for the CLI and for Splunk alike."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ueba.errors import ModelError
from ueba.store.base import Store

REPORTED = ("recipe", "level", "rows", "users", "first_time", "last_time", "budget", "drift", "drifted")


def version_rows(store: Store, model: str | None = None) -> list[dict[str, Any]]:
    """A row per kept version of one model, or of all. `current` is 1 for the version in use."""
    rows = []
    for name in [model] if model else store.models():
        in_use = None
        with suppress(ModelError):  # Whoever must mend a damaged model needs to see its other versions.
            in_use = store.open(name).id
        for bundle in store.versions(name):
            report = bundle.info.get("report", {})
            rows.append(
                {"model": name, "version": bundle.version, "current": int(bundle.id == in_use)}
                | {"id": bundle.id, "created": bundle.created, "bytes": bundle.size}
                | {field: report.get(field) for field in REPORTED}
            )
    return rows

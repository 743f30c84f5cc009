"""Who revealed, looked at, excluded or erased whom, and why."""

from __future__ import annotations

import os
import time

from ueba.store.base import Store
from ueba.store.records import Record


class Audit:
    """Each entry is a record of its own, so that writers never meet."""

    def __init__(self, store: Store) -> None:
        self._records = store.records("audit")

    def record(self, who: str, action: str, subject: str, why: str = "") -> Record:
        """Call it before the act, so that none goes unrecorded. `subject` is the name that rows have."""
        entry = {"when": time.time(), "who": who, "action": action, "subject": subject, "why": why or ""}
        self._records.put(os.urandom(12).hex(), entry)
        return entry

    def entries(self) -> list[Record]:
        """Oldest first: when, who, action, subject and why."""
        return sorted(self._records.all().values(), key=lambda entry: entry["when"])

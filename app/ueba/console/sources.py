"""Where the console finds scored rows: in files, in memory, or among the findings that a service has kept."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import pyarrow as pa

from ueba.alerts.listing import RAISED
from ueba.alerts.stored import read_evidence
from ueba.errors import InputError
from ueba.evaluation.days import require_scores
from ueba.explain.behind import columns_read
from ueba.files.reading import read_table
from ueba.files.streams import find_files
from ueba.notes import Notes
from ueba.store.base import Store

Row = dict[str, Any]

KEEP_DAYS = 90
_CONTEXT = ("_time", "span", "tz", "user", "group", "country")
_CHANGED = "findings changed"


class Source(Protocol):
    """One that `is_whole` has users' ordinary rows too. It is read again only when its `version` differs."""

    is_whole: bool

    def version(self) -> object: ...

    def read(self) -> pa.Table: ...


class InMemory:
    is_whole = True

    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows

    def version(self) -> object:
        return 0

    def read(self) -> pa.Table:
        return self._rows


class Files:
    is_whole = True

    def __init__(self, paths: Sequence[str], notes: Notes) -> None:
        self._paths, self._notes = paths, notes

    def version(self) -> object:
        try:
            return [(path, (stat := os.stat(path)).st_mtime_ns, stat.st_size) for path in find_files(self._paths)]  # noqa: PTH116
        except OSError as error:
            raise InputError(f"Cannot read {error.filename} ({error.strerror}); put the file back.") from None

    def read(self) -> pa.Table:
        rows = read_table(self._paths, self._notes)
        require_scores(rows, "ueba_score", "ueba_alert", "ueba_id")
        return rows


class Kept:
    """Each finding's `row` and when it was `kept`, and each case's members with their highest `scores`."""

    is_whole = False

    def __init__(self, store: Store) -> None:
        self.findings, self.members = store.records("findings"), store.records("members")
        self._store, self._settings = store, store.records("settings")

    def keep(self, row: Row) -> None:
        """Safe to repeat: the time at which the same news was first kept stands, since a later one reopens its case."""
        earlier, shown = self.findings.get(row["ueba_id"]), {*_CONTEXT, *columns_read(row)}
        row = {name: cell for name, cell in row.items() if cell is not None and (name in shown or name[:5] == "ueba_")}
        is_known = earlier and all(earlier["row"].get(name) == row.get(name) for name in ("ueba_case", "ueba_change"))
        self.findings.put(
            row["ueba_id"], {"kept": earlier["kept"] if earlier and is_known else time.time(), "row": row}
        )
        self.changed()

    def changed(self) -> None:
        """Call it after a record is rewritten, which leaves the keys as they were."""
        self._settings.put(_CHANGED, {"when": time.time()})

    def version(self) -> object:
        return self._settings.get(_CHANGED), *map(self._store.backend.keys, ("findings/", "members/"))

    def read(self) -> pa.Table:
        rows = list(self._rows())
        names = dict.fromkeys(["_time", "user", "ueba_risk", "ueba_score", *(name for row in rows for name in row)])
        return pa.table({name: [row.get(name) for row in rows] for name in names})

    def _rows(self) -> Iterator[Row]:
        alerted: dict[str, set[str]] = {}
        for kept in self.findings.all().values():
            row = {**kept["row"], RAISED: kept["kept"]}
            # A finding from before there were cases is a case of its own, and has its span only in its evidence.
            row["ueba_case"] = row.get("ueba_case") or row["ueba_id"]
            row.setdefault("span", (read_evidence(row.get("ueba_evidence")) or {}).get("span"))
            alerted.setdefault(row["ueba_case"], set()).add(row["user"])
            yield row
        for case, kept in self.members.all().items():
            others = kept["scores"].keys() - alerted[case] if case in alerted else ()
            yield from (
                {"ueba_case": case, "user": user, "ueba_score": kept["scores"][user]} for user in sorted(others)
            )

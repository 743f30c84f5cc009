"""A case's status, owner, notes and history.

Each change is a record of its own and is never rewritten, so people who change one case at once lose nothing.
"""

from __future__ import annotations

import os
import time as clock
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf

from ueba.alerts.casework_options import CASE, CLOSED, OPEN, STATUS
from ueba.alerts.verdicts import COLLECTION, VERDICTS
from ueba.errors import OptionError
from ueba.store.base import Store
from ueba.store.records import Record

LONGEST_NOTE, LONGEST_OWNER = 10_000, 200


@dataclass(frozen=True)
class Change:
    """One line of a case's history. What it left alone is None. `undone` marks the taking back of `verdict`."""

    when: float
    who: str
    status: str | None = None
    owner: str | None = None
    notes: str | None = None
    verdict: str | None = None
    undone: bool = False

    @property
    def words(self) -> str:
        """What `who` did."""
        if self.verdict:
            return f"{'took back' if self.undone else 'gave'} the verdict “{VERDICTS[self.verdict].title}”"
        did = []
        if self.owner is not None:
            did.append({self.who: "took it", "": "left it to nobody"}.get(self.owner, f"handed it to {self.owner}"))
        if self.status:
            did.append({OPEN: "set it to open", CLOSED: "closed it"}.get(self.status, "set it in progress"))
        return " and ".join(did) or "added a note"


@dataclass(frozen=True)
class CaseState:
    """`verdict` is the latest that stands. While it is closed, `closed` is when that was done. Oldest change first."""

    status: str = OPEN
    owner: str = ""
    verdict: Record | None = None
    closed: float | None = None
    history: list[Change] = field(default_factory=list)
    _judged_until: float = -inf
    _closed_until: float = -inf

    @property
    def notes(self) -> list[str]:
        return [change.notes for change in self.history if change.notes]

    def given_alert(self, time: float, raised: float, change: str | None = None) -> CaseState:
        """A case that has alerted since it was closed is open again. `time` is the row's, and `raised` the clock's.

        A window may alert again as it fills, with another `change` than was judged. Its verdict then still stands.
        """
        verdict = self.verdict if time <= self._judged_until else None
        is_news = verdict and change and time == verdict["_time"] and verdict.get("change") not in (None, change)
        if self.status == CLOSED and (is_news or not verdict) and raised > self._closed_until:
            return replace(self, status=OPEN, verdict=verdict, closed=None)
        return self if verdict is self.verdict else replace(self, verdict=verdict)


class Casework:
    """It is kept beside the verdicts and under their permissions, since a verdict closes its case."""

    def __init__(self, store: Store) -> None:
        self._records = store.records(COLLECTION)

    def update(
        self, case: str, who: str, status: str | None = None, owner: str | None = None, notes: str | None = None
    ) -> CaseState:
        """Leaves alone what is None. Notes add to the earlier ones, and an empty owner is nobody."""
        case, owner, notes = CASE.parse(case), owner and owner.strip(), (notes or "").strip() or None
        if status is None and owner is None and notes is None:
            raise OptionError("There is nothing to change; give a status, an owner or notes.")
        for name, text, longest in (("notes", notes, LONGEST_NOTE), ("owner", owner, LONGEST_OWNER)):
            if len(text or "") > longest:
                raise OptionError(f"The option {name} takes at most {longest:,} characters; shorten it.")
        change = {"status": None if status is None else STATUS.parse(status), "owner": owner, "notes": notes}
        self._records.put(f"k{os.urandom(12).hex()}", {"changes": case, "who": who, "when": clock.time(), **change})
        return self.state(case)

    def state(self, case: str) -> CaseState:
        return self.states().get(case, CaseState())

    def states(self) -> dict[str, CaseState]:
        """Of the cases that anybody has worked on. The others are `CaseState()`."""
        by_case = defaultdict(list)
        for record in sorted(self._records.all().values(), key=lambda record: record["when"]):
            if "changes" in record or "verdict" in record:
                by_case[record.get("changes") or record.get("case") or record["id"]].append(record)
        return {case: _folded(records) for case, records in by_case.items()}

    def history(self, case: str) -> list[Change]:
        return self.state(case).history


def _folded(records: list[Record]) -> CaseState:
    status, owner, verdict, closed, judged_until, closed_until = OPEN, "", None, None, -inf, -inf
    for record in records:
        if record.get("owner") is not None:
            owner = record["owner"]
        if record.get("status"):
            status = record["status"]
            closed_until = record["when"] if status == CLOSED else -inf
        elif "verdict" in record and "undone" not in record:
            status, verdict, judged_until = CLOSED, record, max(judged_until, record["_time"])
        else:
            continue
        closed = record["when"] if status == CLOSED else None
    history = sorted((change for record in records for change in _changes(record)), key=lambda change: change.when)
    return CaseState(status, owner, verdict, closed, history, judged_until, closed_until)


def _changes(record: Record) -> Iterator[Change]:
    if "changes" in record:
        yield Change(*(record[name] for name in ("when", "who", "status", "owner", "notes")))
        return
    for each in (*record.get("replaced", ()), record):
        yield Change(each["when"], each["who"], notes=each["notes"] or None, verdict=each["verdict"])
        if undone := each.get("undone"):
            yield Change(undone["when"], undone["who"], verdict=each["verdict"], undone=True)

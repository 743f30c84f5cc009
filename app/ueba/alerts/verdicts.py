"""Analysts' verdicts and declared incidents. `feedback_rules` says what each does to scoring."""

from __future__ import annotations

import time as clock
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from hashlib import blake2b
from typing import Any, NamedTuple

from ueba.alerts.feedback_rules import LONGEST_INCIDENT_DAYS, FeedbackRules
from ueba.alerts.rules import Rules
from ueba.alerts.stored import read_evidence
from ueba.errors import InputError, OptionError
from ueba.options import DAY
from ueba.store.base import Store
from ueba.store.records import Record


class Verdict(NamedTuple):
    title: str
    effect: str


VERDICTS = {
    "true_positive": Verdict("A real incident", "This day is kept out of the user's baseline."),
    "fp_behaviour_change": Verdict("A change of behaviour", "This much is usual from now on. Far more still alerts."),
    "fp_known_exception": Verdict("A known exception", "These values, at about this size, raise no alert for a time."),
    "benign": Verdict("Harmless, this once", "Nothing is learned or muted."),
}
COLLECTION = "feedback"
LEARNED_IN_DAYS = 180  # by then history has taken a change in
_YEAR_10000 = 253_402_300_800


class Feedback:
    """A record that is undone is kept, with who undid it and when, and has no effect."""

    def __init__(self, store: Store) -> None:
        self._store, self._records = store, store.records(COLLECTION)

    def give(self, row: Mapping[str, Any], verdict: str, who: str, notes: str = "", days: int = 30) -> Record:
        """Judges a scored row and its case. The same verdict again changes nothing, and only its giver may change it.

        An exception covers rows from this one's time, until `days` from now.
        """
        if verdict not in VERDICTS:
            raise OptionError(f"There is no verdict {verdict!r}; give {' or '.join(VERDICTS)}.")
        if not days >= 1:
            raise OptionError(f"An exception cannot last {days} days; give 1 or more.")
        if missing := [name for name in ("user", "_time", "ueba_id") if row.get(name) in (None, "")]:
            raise InputError(f"The row lacks {', '.join(missing)}; give a verdict on a row that uebascore has scored.")
        judged = _unusual(read_evidence(row.get("ueba_evidence")) or {})
        features = {name: size for name, (size, *_) in judged.items()}
        if not features and verdict.startswith("fp_"):
            raise InputError("The row has no ueba_evidence of anything unusual; give this verdict on an alert.")
        time = _time(row["_time"])
        lasting = {"fp_known_exception": days, "fp_behaviour_change": LEARNED_IN_DAYS}.get(verdict)
        record = {
            "id": str(row["ueba_id"]),
            "ueba_id": str(row["ueba_id"]),
            "user": str(row["user"]).lower(),
            "_time": time,
            "model": str(row.get("ueba_model") or ""),
            "verdict": verdict,
            "features": features,
            "case": str(row.get("ueba_case") or row.get("ueba_episode") or ""),
            "change": row.get("ueba_change") or None,
            "values": {name: values for name, (_, _, *values) in judged.items() if values},
            "days": lasting,
            "notes": notes,
        }
        if (earlier := self.standing_on(row)) and earlier["who"] != who:
            return _first(earlier, record)
        return self._save(record, who, expires=max(time, clock.time()) + lasting * DAY if lasting else None)

    def standing_on(self, row: Mapping[str, Any]) -> Record | None:
        """The verdict on a scored row or on its case. A case that has alerted again since is open again."""
        case, time = row.get("ueba_case"), _time(row["_time"])
        for verdict in self.verdicts():
            if verdict["id"] == row["ueba_id"] or (case and verdict.get("case") == case and verdict["_time"] >= time):
                return verdict
        return None

    def declare_incident(
        self, name: str, responders: Iterable[str], start: float, end: float, who: str, notes: str = ""
    ) -> Record:
        """Calms the responders' odd hours, hosts and tools from `start` to `end`, in epoch seconds."""
        responders = sorted({responder.strip().lower() for responder in responders} - {""})
        if not responders:
            raise OptionError("The incident has no responders; name the users who work on it.")
        if not start < end:
            raise OptionError("The incident ends before it starts; give an end after its start.")
        if end - start > LONGEST_INCIDENT_DAYS * DAY:
            raise OptionError(
                f"An incident lasts at most {LONGEST_INCIDENT_DAYS} days; declare it again if it goes on."
            )
        key = "i" + blake2b(f"{name}@{start:.0f}".encode(), digest_size=8).hexdigest()
        return self._save(
            {"id": key, "name": name, "responders": responders, "start": start, "end": end, "notes": notes}, who
        )

    def undo(self, id: str, who: str) -> Record:
        """Takes back a verdict or an incident."""
        record = self._records.get(id)
        if not record or not _is_feedback(record):
            raise InputError(f"There is no verdict or incident {id!r}; list them to see their ids.")
        if "undone" not in record:
            record["undone"] = {"who": who, "when": clock.time()}
            self._records.put(id, record)
        return record

    def verdicts(self) -> list[Record]:
        """Oldest first: id, ueba_id, user, _time, model, verdict, features, expires, notes, who and when."""
        return [record for record in self._standing() if "verdict" in record]

    def incidents(self) -> list[Record]:
        """Oldest first: id, name, responders, start, end, notes, who and when."""
        return [record for record in self._standing() if "responders" in record]

    def rules(self) -> FeedbackRules:
        return FeedbackRules(self._standing(), Rules(self._store).all())

    def _standing(self) -> list[Record]:
        records = [record for record in self._records.all().values() if _is_feedback(record) and "undone" not in record]
        for record in records:
            record.pop("replaced", None)
        return sorted(records, key=lambda record: record["when"])

    def _save(self, record: Record, who: str, **more: Any) -> Record:
        saved = {**record, **more, "who": who, "when": clock.time()}
        if self._records.insert(record["id"], saved):
            return saved
        earlier = self._records.get(record["id"]) or {"undone": True}
        replaced = earlier.pop("replaced", [])
        if "undone" not in earlier:
            if "verdict" in record and earlier["who"] != who:
                return _first(earlier, record)
            if all(earlier.get(name) == value for name, value in record.items()):
                return earlier
        if "verdict" in earlier:  # A case's history shows it.
            replaced.append({name: earlier.get(name) for name in ("who", "when", "verdict", "notes", "undone")})
        self._records.put(record["id"], {**saved, "replaced": replaced})
        return saved


def _is_feedback(record: Record) -> bool:
    """Case work shares the collection, and has no bearing on scores."""
    return "changes" not in record


def _first(earlier: Record, record: Record) -> Record:
    """A colleague's verdict stands. To agree with it is no fault."""
    if earlier["verdict"] == record["verdict"] and record["notes"] in ("", earlier["notes"]):
        return earlier
    when = datetime.fromtimestamp(earlier["when"], timezone.utc)
    raise InputError(
        f"{earlier['who']} judged this first, as {earlier['verdict']} at {when:%Y-%m-%d %H:%M} UTC, "
        f"so yours was not kept; ask them, or undo {earlier['id']} and judge it again."
    )


def _unusual(evidence: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The size, the field and then the values of each signal that was unusual in a row."""
    told = {
        each["feature"]: [each["observed"], "", *each.get("values", ())] for each in evidence.get("contributors", ())
    }
    return {**told, **evidence.get("unusual", {})}


def _time(value: Any) -> float:
    """A verdict with no real time would stop all scoring, since every model reads it."""
    with suppress(TypeError, ValueError):
        if abs(float(value)) < _YEAR_10000:
            return float(value)
    raise InputError(f"The row's _time is {value!r}; keep it in epoch seconds.")

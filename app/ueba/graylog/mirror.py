"""Verdicts and other case work as messages, so that they show in Graylog beside their findings."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Callable

from ueba.alerts.casework import Casework, Change
from ueba.console.sources import Kept
from ueba.events.pseudonyms import is_masked
from ueba.graylog.sender import Message
from ueba.options import HOUR
from ueba.store.base import Store

_SENT = "case work sent to graylog"
_OVERLAP = HOUR  # a change may be stored after a later one, or by a machine whose clock is behind
_INFORMATIONAL = 6


def mirror(store: Store, send: Callable[[Mapping[str, Message]], None]) -> None:
    """Sends what has been done since the last call, wherever it was done. `send` must be safe to repeat."""
    settings, kept = store.records("settings"), Kept(store)
    before = settings.get(_SENT) or {"since": 0, "sent": []}
    recent = {
        f"{case}_{change.when:.6f}": (case, change)
        for case, state in Casework(store).states().items()
        for change in state.history
        if change.when > before["since"]
    }
    if not (new := sorted(recent.keys() - before["sent"])):
        return
    if messages := {delivery: message for delivery in new if (message := _message(kept, *recent[delivery]))}:
        send(messages)
    since = max(before["since"], min(max(change.when for _, change in recent.values()), time.time()) - _OVERLAP)
    settings.put(_SENT, {"since": since, "sent": [key for key, (_, change) in recent.items() if change.when > since]})


def _message(kept: Kept, case: str, change: Change) -> Message | None:
    """None for a case that is not among Graylog's findings. A score is what takes a message to their stream."""
    scores = (kept.members.get(case) or {}).get("scores")
    if not scores and (finding := kept.findings.get(case)):
        scores = {finding["row"]["user"]: finding["row"]["ueba_score"]}
    if not scores:
        return None
    user = max(scores, key=scores.__getitem__)
    fields = {
        "user": user,
        "ueba_score": scores[user],
        "ueba_alert": 0,
        "ueba_case": case,
        "ueba_by": change.who,
        "ueba_did": change.words,
        "ueba_verdict": "undone" if change.undone else change.verdict,
        "ueba_owner": change.owner,
        "ueba_notes": None if is_masked(user) else change.notes,  # An analyst's own words may hold a name.
    }
    return {"summary": f"{user}: {change.who} {change.words}.", "level": _INFORMATIONAL, "fields": fields}

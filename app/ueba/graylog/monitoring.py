"""JSON logs, health, and the values of the metrics."""

from __future__ import annotations

import json
import sys
import time
from typing import Any

from ueba.graylog.search import iso

METRICS = {
    "messages_total": "Messages read from Graylog.",
    "late_messages_total": "Messages that appeared behind the cursor.",
    "rows_scored_total": "Event rows and revisions of window rows scored.",
    "findings_total": "Findings sent as GELF.",
    "notifications_total": "Notifications delivered.",
    "failed_polls_total": "Polls that failed and were tried again.",
    "notifications_waiting": "Notifications not yet delivered.",
    "findings_unconfirmed": "Findings sent that no search has found yet.",
    "heap_wait_seconds_total": "Time spent waiting for Graylog to drop earlier search results.",
    "token_expiry_timestamp_seconds": "When the token expires, or 0.",
    "cursor_timestamp_seconds": "Everything earlier has been read.",
    "last_success_timestamp_seconds": "When a poll or a batch last succeeded.",
    "model_version": "The version of the model in use.",
}


def log(level: str, message: str, **fields: Any) -> None:
    line = {"time": iso(round(time.time() * 1000)), "level": level, "message": message, **fields}
    sys.stderr.write(json.dumps(line) + "\n")
    sys.stderr.flush()


class Monitor:
    """Written by the service and read by the web server's threads."""

    def __init__(self, model: str, patience: float) -> None:
        self.values: dict[str, float] = dict.fromkeys(METRICS, 0)
        self.problem: str | None = None
        self.model, self._patience, self._started = model, patience, time.time()

    def succeeded(self) -> None:
        self.problem, self.values["last_success_timestamp_seconds"] = None, round(time.time(), 3)

    def failed(self, problem: str) -> None:
        self.problem = problem
        self.values["failed_polls_total"] += 1

    def health(self) -> str:
        """One word, since anybody may ask: ok, failing (the log has the cause) or stalled."""
        if self.problem:
            return "failing"
        quiet = time.time() - max(self._started, self.values["last_success_timestamp_seconds"])
        return "stalled" if quiet > self._patience else "ok"

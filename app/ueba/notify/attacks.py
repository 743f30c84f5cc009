"""Which attacks each destination has been told of.

One attack often raises several alerts: both models see it, it crosses midnight, or it grows from medium to high.
"""

from __future__ import annotations

import time

from ueba.notify.finding import Finding
from ueba.notify.notifier import Notifier
from ueba.options import HOUR
from ueba.store.records import Records

# Alerts about one user that lie this close are one attack. A window lasts its whole span.
SAME_ATTACK_SECONDS = 12 * HOUR
KEPT_PER_USER = 60


class KnownAttacks:
    """Only an alert that was passed on is remembered, so an attack that goes on is never muted for good."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def include(self, notifier: Notifier, finding: Finding) -> bool:
        return any(
            finding.time <= end + SAME_ATTACK_SECONDS and start <= finding.end + SAME_ATTACK_SECONDS
            for start, end in self._periods(notifier, finding)
        )

    def add(self, notifier: Notifier, finding: Finding) -> None:
        periods = [*self._periods(notifier, finding), [finding.time, finding.end]]
        self._records.put(_key(notifier, finding), {"time": time.time(), "periods": periods[-KEPT_PER_USER:]})

    def _periods(self, notifier: Notifier, finding: Finding) -> list[list[float]]:
        record = self._records.get(_key(notifier, finding))
        return record["periods"] if record else []


def _key(notifier: Notifier, finding: Finding) -> str:
    """Two services may give one name to different addresses."""
    return f"{notifier.name} {notifier.fingerprint} {finding.user}"

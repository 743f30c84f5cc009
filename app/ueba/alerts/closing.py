"""When a case is over: it has been judged since its last alert, or a week has passed without a row."""

from __future__ import annotations

import time as clock
from functools import cached_property

from ueba.alerts import cases
from ueba.alerts.risk import EPISODE_GAP
from ueba.alerts.verdicts import Feedback
from ueba.store.base import Store


class Closing:
    """Reads the store once, and only when it is asked."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def is_closed(self, case: str, alert_time: float, told: float) -> bool:
        """`alert_time` is that of the case's last alert, which somebody was `told` of at that time."""
        if self._judged.get(case, -1) >= alert_time:
            return True
        if clock.time() < alert_time + EPISODE_GAP:
            return False
        # The data's clock counts, so that a stopped feed closes nothing.
        held = [known.cases[case].last + EPISODE_GAP < known.latest for known in self._ledgers if case in known.cases]
        return all(held) if held else clock.time() > told + EPISODE_GAP

    @cached_property
    def _judged(self) -> dict[str, float]:
        verdicts = sorted(Feedback(self._store).verdicts(), key=lambda verdict: verdict["_time"])
        return {verdict.get("case", ""): verdict["_time"] for verdict in verdicts}

    @cached_property
    def _ledgers(self) -> list[cases.Cases]:
        return cases.saved_in(self._store)

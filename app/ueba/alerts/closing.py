"""When a case is over: it has been judged or closed since its last alert, or a week has passed without a row."""

from __future__ import annotations

import time as clock
from functools import cached_property

from ueba.alerts import cases
from ueba.alerts.casework import CaseState, Casework
from ueba.alerts.casework_options import CLOSED
from ueba.alerts.risk import EPISODE_GAP
from ueba.store.base import Store


class Closing:
    """Reads the store once, and only when it is asked."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def is_closed(self, case: str, alert_time: float, told: float) -> bool:
        """`alert_time` is that of the case's last alert, which somebody was `told` of at that time."""
        state = self._states.get(case, CaseState())
        if state.given_alert(alert_time, told, self._latest_change(case, state)).status == CLOSED:
            return True
        if clock.time() < alert_time + EPISODE_GAP:
            return False
        # The data's clock counts, so that a stopped feed closes nothing.
        held = [known.cases[case].last + EPISODE_GAP < known.latest for known in self._ledgers if case in known.cases]
        return all(held) if held else clock.time() > told + EPISODE_GAP

    def _latest_change(self, case: str, state: CaseState) -> str | None:
        """What the judged row last alerted for."""
        if not state.verdict:
            return None
        told = (each.cases[case].alerts.get(state.verdict["id"][1:]) for each in self._ledgers if case in each.cases)
        return next((change for change, _ in filter(None, told)), None)

    @cached_property
    def _states(self) -> dict[str, CaseState]:
        return Casework(self._store).states()

    @cached_property
    def _ledgers(self) -> list[cases.Cases]:
        return cases.saved_in(self._store)

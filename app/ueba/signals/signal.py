"""A signal is one number for each row, such as how many hosts are new to its user. A model keeps its own set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from dataclasses import field as attribute
from functools import cached_property
from typing import Any

import numpy as np

from ueba.baselines.moments import MEMORIES
from ueba.baselines.scales import PRESENT_FROM, Scales
from ueba.events.fields import Field
from ueba.events.selectors import Selector

# These count some of a window's events, and so fall when its activities do.
_PARTS_OF_THE_TOTAL = ("busiest", "off_hours", "outside")


@dataclass(frozen=True)
class Signal:
    """docs/signals.md describes each key. `kind` is the activity that it counts, and `settings` are its operator's.

    One without a `family` is only an input of a published recipe, and never evidence.
    """

    name: str
    operator: str
    reason: str = ""
    family: str = ""
    field: str = ""
    kind: str = ""
    scale: str = "count"
    baseline: str = "long"
    trend: bool = False
    weighted: bool = False
    personal: bool = False
    dangerous: bool = False
    parent: str = ""
    technique: str = ""
    check: str = ""
    settings: Mapping[str, Any] = attribute(default_factory=dict)

    @cached_property
    def selectors(self) -> dict[str, Selector]:
        return {key: Selector(value) for key, value in self.settings.items() if isinstance(value, (dict, list))}

    @property
    def counts_an_activity(self) -> bool:
        return (bool(self.kind) and "amount" not in self.settings) or self.operator == "unfamiliar"


class SignalSet(Sequence[Signal]):
    """A model's signals, in the order of their columns, with the fields and activities that they speak of."""

    def __init__(
        self,
        level: str,
        signals: Sequence[Signal],
        fields: Sequence[Field],
        activities: Mapping[str, Mapping[str, Any]],
    ) -> None:
        self.level, self.activities, self._signals = level, activities, signals
        self.fields = {field.name: field for field in fields}
        self.column = {signal.name: column for column, signal in enumerate(signals)}
        self.scales = Scales([signal.scale for signal in signals])
        self.trending = self.columns_where(signal.trend for signal in signals)
        self.dangerous = self.columns_where(signal.dangerous for signal in signals)
        self.by_memory = {
            memory: self.columns_where(each.baseline == memory and each.scale != "level" for each in signals)
            for memory in MEMORIES
        }
        self.families: dict[str, list[int]] = {}
        for column, signal in enumerate(signals):
            if signal.family:
                self.families.setdefault(signal.family, []).append(column)
        self._activities = self.columns_where(signal.counts_an_activity for signal in signals)
        self._parts = self.columns_where(level == "window" and each.operator in _PARTS_OF_THE_TOTAL for each in signals)
        self._parents = [(self.column[each.name], self.column[each.parent]) for each in signals if each.parent]

    def __getitem__(self, column: Any) -> Any:
        return self._signals[column]

    def __len__(self) -> int:
        return len(self._signals)

    @staticmethod
    def columns_where(chosen: Any) -> np.ndarray:
        return np.flatnonzero(list(chosen))

    def reads_chosen_events(self, signal: Signal) -> bool:
        field = self.fields.get(signal.field)
        return not field.profiled if field else signal.operator == "count" and bool(signal.selectors)

    def consistent(self, observed: np.ndarray) -> np.ndarray:
        """Changes (rows, signals) values in place, so that no part outlasts or outnumbers its whole."""
        for part, parent in self._parents:
            ceiling = observed[:, parent]
            if "amount" in self[part].settings:
                ceiling = np.where(ceiling < PRESENT_FROM, 0, np.inf)
            np.minimum(observed[:, part], ceiling, out=observed[:, part])
        if len(self._parts):
            total = observed[:, self._activities].sum(axis=1, keepdims=True)
            observed[:, self._parts] = np.minimum(observed[:, self._parts], total)
        return observed

    def as_json(self) -> dict[str, Any]:
        fields = list(map(asdict, self.fields.values()))
        return {"signals": list(map(asdict, self)), "fields": fields, "activities": self.activities}

    @classmethod
    def of_json(cls, level: str, stored: Mapping[str, Any]) -> SignalSet:
        signals, fields = [Signal(**each) for each in stored["signals"]], [Field(**each) for each in stored["fields"]]
        return cls(level, signals, fields, stored["activities"])

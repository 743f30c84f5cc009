"""How analysts' verdicts, rules, watchlist and declared incidents bear on scoring."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ueba.alerts.watch import Entry
from ueba.arrays.frames import find
from ueba.arrays.hashing import combined, hashed
from ueba.features.columns import count_column
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.alerts.rules import Rule
    from ueba.baselines.batch import Batch
    from ueba.signals.context import Context
    from ueba.signals.observation import Observation

Record = Mapping[str, Any]

CEILING = 3  # times the size that was judged
LONGEST_INCIDENT_DAYS = 14
_EXCUSING = ("fp_behaviour_change", "fp_known_exception")
_FAR_ABOVE = 4  # standard deviations
_STIRRED = 1.5  # nats; a smaller spike is not worth a look at its values
# Responders work late, on hosts and with tools that they seldom use. Moving data out is no part of that.
_RESPONDING = (
    *("hours", "logon", "volume", "dest", "src", "access", "privilege", "sensitivity"),
    *("process", "command", "powershell"),
)


class FeedbackRules:
    """Takes the records that `Feedback` keeps, less those undone, and the tuning rules."""

    def __init__(self, records: Sequence[Record] = (), rules: Sequence[Rule] = ()) -> None:
        attacks = [record for record in records if record.get("verdict") == "true_positive"]
        days = np.array([verdict["_time"] // DAY for verdict in attacks], np.int64)
        self._attacks = combined(hashed(verdict["user"] for verdict in attacks), days)
        self._excusing = [record for record in records if record.get("verdict") in _EXCUSING]
        self._excused_user = hashed(verdict["user"] for verdict in self._excusing)
        self._incidents, self.rules = [record for record in records if "responders" in record], rules
        self.watched = [Entry(**record["watch"]) for record in records if "watch" in record]
        self.by_case: dict[str, list[Record]] = defaultdict(list)
        for record in filter(lambda record: record.get("case"), records):
            self.by_case[record["case"]].append(record)

    def confirmed(self, user: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Which of these UTC days belong to confirmed attacks."""
        return np.isin(combined(user, day), self._attacks) if len(self._attacks) else np.zeros(len(user), bool)

    def responding(self, batch: Batch) -> np.ndarray:
        chosen = np.zeros(batch.size, bool)
        for incident in self._incidents:
            end = min(incident["end"], incident["start"] + LONGEST_INCIDENT_DAYS * DAY)
            during = (batch.time + batch.numbers("span", 1) > incident["start"]) & (batch.time < end)
            chosen |= during & np.isin(batch.user, hashed(incident["responders"]))
        return chosen

    def excuse(self, observation: Observation, context: Context) -> Observation:
        """The rows with whatever has been accepted put back to its expected value.

        `context.accepted` is left with each rule's rows, and their values without any rule.
        """
        signals, batch = observation.signals, context.batch
        if not (batch.responding.any() or self._excusing or self.rules):
            return observation
        kept = np.ones(observation.observed.shape)
        kept[batch.responding] = [each.family not in _RESPONDING or each.scale == "amount" for each in signals]
        for verdict, rows in self._covered(batch):
            for cell in _judged(verdict, rows, observation, context):
                kept[cell] = 0
        judged = _with_part(observation, kept) if (kept < 1).any() else observation
        for rule, row, column, part in self._accepted(observation, context):
            kept[row, column] = max(kept[row, column] - (1 - part), 0)
            context.accepted.setdefault(row, (rule.id, judged.observed[row]))
        return _with_part(observation, kept) if context.accepted else judged

    def _covered(self, batch: Batch) -> Iterator[tuple[Record, np.ndarray]]:
        known, members = find(batch.users, self._excused_user)
        for place, member in zip(np.flatnonzero(known), members):
            verdict, rows = self._excusing[place], batch.runs.starts[member] + np.arange(batch.runs.lengths[member])
            if len(rows := rows[(batch.time[rows] >= verdict["_time"]) & (batch.time[rows] < verdict["expires"])]):
                yield verdict, rows

    def _accepted(self, observation: Observation, context: Context) -> Iterator[tuple[Rule, int, int, float]]:
        if not self.rules:
            return
        batch, groups = context.batch, [*context.company.groups, None]
        stirred = observation.spike > np.where(observation.signals.scales.level, 0, _STIRRED)
        stirred[:, observation.signals.trending] |= observation.excess > 0
        for column, signal in enumerate(observation.signals):
            named = [
                rule
                for rule in self.rules
                if rule.signal and (rule.signal == signal.name or signal.operator == "unfamiliar")
            ]
            of_values = [rule for rule in self.rules if not rule.signal and context.field_shown(signal)]
            for row in np.flatnonzero(stirred[:, column]).tolist() if named or of_values else ():
                user, group = batch.text("user", row), groups[batch.group[row]]
                facts = context.told(column, row).name, observation.observed[row, column], *context.shown(signal, row)
                for rule in (*named, *of_values):
                    if batch.time[row] < rule.expires and rule.is_for(user, group) and (part := rule.kept(*facts)) < 1:
                        yield rule, row, column, part


def _with_part(observation: Observation, kept: np.ndarray) -> Observation:
    """An amount far above the usual that nobody accepted keeps one event of its activity, or it would go with them."""
    kept, signals = kept.copy(), observation.signals
    for column, signal in enumerate(signals):
        if signal.parent and "amount" in signal.settings:
            parent, rows = (
                signals.column[signal.parent],
                (kept[:, column] > 0) & (observation.z[:, column] > _FAR_ABOVE),
            )
            kept[rows, parent] = np.maximum(kept[rows, parent], 1 / np.maximum(observation.observed[rows, parent], 1))
    return observation.with_part(kept)


def _judged(verdict: Record, rows: np.ndarray, observation: Observation, context: Context) -> Iterator[tuple[int, int]]:
    """The cells of up to about the size that was judged. An exception covers only the values that were judged."""
    sizes, signals = dict(verdict["features"]), observation.signals
    # Format 1 named the activities that training never met apart.
    sizes.update({count_column(kind): sizes.get("unfamiliar_count", 0) for kind in verdict.get("kinds", ())})
    values = verdict.get("values", {}) if verdict["verdict"] == "fp_known_exception" else {}
    for column, signal in enumerate(signals):
        if signal.name not in sizes and signal.operator != "unfamiliar":
            continue
        origin = observation.typical[rows, column] * signals.scales.plain[column]
        distance = np.abs(observation.observed[rows, column] - origin)
        for row, own_origin, own_distance in zip(rows.tolist(), origin, distance):
            name = context.told(column, row).name
            is_like = name in sizes and 0 < own_distance <= CEILING * abs(sizes[name] - own_origin)
            if is_like and (name not in values or set(context.shown(signal, row)[1]) <= set(values[name])):
                yield row, column

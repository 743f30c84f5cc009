"""Synthetic attacks, and rows that hold any share of one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.arrays.grouping import totals
from ueba.evaluation.days import events_by_hour
from ueba.features import tallies
from ueba.features.columns import GAP_COLUMNS, HOSTS, amount_column, count_column, hours_column, kinds_in, values_column
from ueba.options import HOUR


@dataclass(frozen=True)
class Attack:
    """What an attack adds to a row: to numeric fields, and to tallies. Its events fall in the row's busiest hour."""

    name: str
    kind: str
    amounts: Mapping[str, float]
    things: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    events: Mapping[str, int] = field(default_factory=dict)  # by kind of event


def _attack(name: str, kind: str, events: dict[str, int], **details: float | dict[str, int]) -> Attack:
    """`details` are the amounts and things of the first kind of event."""
    first = next(iter(events))
    amounts: dict[str, float] = {count_column(event): count for event, count in events.items()}
    things = {}
    for detail, value in details.items():
        if isinstance(value, dict):
            things[values_column(first, detail)] = value
        else:
            amounts[amount_column(first, detail)] = value
    if "dest" in details:
        amounts[HOSTS] = len(things[values_column(first, "dest")])
    return Attack(name, kind, amounts, things, events)


_TOOLS = dict.fromkeys(("whoami.exe", "net.exe", "nltest.exe", "ipconfig.exe", "tasklist.exe", "systeminfo.exe"), 4)
_PAYLOAD = {"dropper.exe": 6, "rundll32.exe": 8, "certutil.exe": 6}
_WINDOW_ATTACKS = (
    _attack("password guessing", "logon", {"logon_failed": 100}),
    _attack("guessed password", "logon", {"logon_failed": 40, "logon": 10}),
    _attack("lateral movement", "logon", {"logon": 30}, dest={f"target-{n}": 2 for n in range(15)}),
    _attack("infection", "antivirus", {"malware": 10}),
    _attack("worm", "antivirus", {"malware": 5, "firewall": 50}),
    _attack("mass mailing", "email", {"email_sent": 150}, bytes=3e6, links=150, recipient_count=150),
    _attack("theft by mail", "email", {"email_sent": 30}, bytes=2e8, attachments=90, recipient_count=30),
    _attack("reconnaissance", "process", {"process": 24}, process=_TOOLS),
    _attack("dropped payload", "process", {"process": 20}, process=_PAYLOAD),
    _attack("scripted attack", "process", {"powershell_script": 50, "powershell_error": 10}),
)


def attacks_for(rows: pa.Table, fields: Sequence[str] = ()) -> list[Attack]:
    """For window rows, those of ten attacks of four kinds whose sources the rows have.

    Other rows get one attack for each of the first four numeric `fields`, which adds five times its usual range.
    """
    kinds = set(kinds_in(rows.column_names))
    if attacks := [attack for attack in _WINDOW_ATTACKS if kinds >= set(attack.events)]:
        return attacks
    present = {name: numbers(rows, name) for name in fields if name in rows.column_names}
    ranges = {name: np.ptp(np.percentile(np.nan_to_num(values), [1, 99])) for name, values in present.items()}
    return [Attack(name, name, {name: 5 * float(size)}) for name, size in ranges.items() if size][:4]


class Mixture:
    """Ordinary rows z, each with its own attack. The row a is z with the whole attack added."""

    def __init__(self, rows: pa.Table, attacks: Sequence[Attack]) -> None:
        self.rows, self.attacks = rows, attacks
        self._amounts = {
            name: np.array([attack.amounts.get(name, 0) for attack in attacks], float)
            for name in {name for attack in attacks for name in attack.amounts} & set(rows.column_names)
        }
        for kind, name in GAP_COLUMNS.items():
            if name in rows.column_names:
                count = np.array([attack.events.get(kind, 0) for attack in attacks])
                # The attack's events lie within an hour, which can only shorten the mean gap.
                gap = np.where(count > 1, HOUR / (count - 1).clip(1), np.inf)
                self._amounts[name] = np.fmin(gap - numbers(rows, name), 0)
        added = [
            {**attack.things, **{hours_column(kind): {f"{hour:02}": count} for kind, count in attack.events.items()}}
            for attack, hour in zip(attacks, _busiest_hours(rows))
        ]
        self._tallies = {
            name: _TallyMixture(rows[name], [each.get(name, {}) for each in added])
            for name in {name for each in added for name in each} & set(rows.column_names)
        }

    def at(self, intensity: float) -> pa.Table:
        """The mixed rows. In window rows, what is added is rounded to whole events and bytes."""
        columns = dict(zip(self.rows.column_names, self.rows.columns))
        for name, whole in self._amounts.items():
            part = _rounded(intensity * whole) if self._tallies else intensity * whole
            ordinary = numbers(self.rows, name)
            columns[name] = pa.array(np.where(part, np.nan_to_num(ordinary) + part, ordinary), from_pandas=True)
        columns.update({name: tally.at(intensity) for name, tally in self._tallies.items()})
        return pa.table(columns)


class _TallyMixture:
    """One tally column, and what each row's attack adds to it. A key stands for a row and a name."""

    def __init__(self, column: pa.ChunkedArray, added: list[Mapping[str, int]]) -> None:
        own = tallies.parse(column)
        names = sorted({*own.names, *(name for tally in added for name in tally)})
        code = {name: place for place, name in enumerate(names)}
        self._rows, self._width = len(column), len(names) or 1
        self._writer = tallies.TallyWriter(pa.array(names, pa.string()))
        own_keys = own.row * self._width + np.array([code[name] for name in own.names], int)[own.code]
        keys = [row * self._width + code[name] for row, tally in enumerate(added) for name in tally]
        self._keys, self._own = np.append(own_keys, np.array(keys, int)), own.count
        self._added = np.array([count for tally in added for count in tally.values()], int)
        self._running = np.concatenate([np.cumsum(list(tally.values())) for tally in added])

    def at(self, intensity: float) -> pa.ChunkedArray:
        # Rounding the running total keeps a tally's sum equal to the rounded count beside it.
        part = _rounded(intensity * self._running) - _rounded(intensity * (self._running - self._added))
        keys, counts = totals(self._keys, np.append(self._own, part.astype(int)))
        row, code = np.divmod(keys[counts > 0], self._width)
        return self._writer.column(self._rows, row, code, counts[counts > 0])


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.floor(values + 0.5)


def _busiest_hours(rows: pa.Table) -> list[int]:
    """An attack at this hour cannot be told by its hour."""
    return events_by_hour(rows).argmax(axis=1).tolist()

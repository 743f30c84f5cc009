"""How sensitive each system is, from 1 to 5."""

from __future__ import annotations

from fnmatch import fnmatchcase

import pyarrow as pa

from ueba.events.addresses import AddressBook
from ueba.events.lookups import LookupTable
from ueba.events.names import spell, stem
from ueba.events.numbers import read_numbers
from ueba.notes import Notes

_SYSTEMS = ("system", "dest", "host", "hostname", "asset", "target_system", "nt_host", "dns", "ip")
# The words are the priorities of Enterprise Security's asset lookup.
_WORDS = {"informational": 1, "low": 2, "medium": 3, "high": 4, "critical": 5}


class Assets:
    """Matches a system by its name, then its address, its name without the domain, and last by wildcards."""

    def __init__(self, table: pa.Table, notes: Notes) -> None:
        assets = LookupTable(table, "sensitivity")
        assets.first(*_SYSTEMS, required=True)
        levels = assets.first("sensitivity", "sensitivity_score", "score", "level", "priority", required=True)
        self._named: dict[str, int] = {}
        numbers = read_numbers(levels, whole=False).to_pylist()
        for systems, written, number in zip(assets.lists(*_SYSTEMS), levels.to_pylist(), numbers):
            level = int(number) if number in range(1, 6) else _WORDS.get((written or "").lower())
            if level is None and (written or "").lower() != "unknown":
                notes.count(
                    "Systems skipped because their sensitivity is not 1 to 5", 1, f"{' '.join(systems)}: {written}"
                )
            for name in map(spell, systems if level else ()):
                self._named[name] = max(level or 0, self._named.get(name, 0))
        self._networks: AddressBook[int] = AddressBook()
        self._short: dict[str, int] = {}
        self._patterns: dict[str, int] = {}
        for name, level in sorted(self._named.items(), key=lambda item: item[1]):
            if "*" in name:
                self._patterns[name] = level
            elif not self._networks.add(name, level):
                self._short[stem(name)] = level

    def get(self, system: str) -> int | None:
        name = spell(system)
        return (
            self._named.get(name)
            or self._networks.get(name)
            or self._short.get(name)
            or (None if stem(name).isdigit() else self._named.get(stem(name)))
            or max((level for pattern, level in self._patterns.items() if fnmatchcase(name, pattern)), default=None)
        )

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
        self._named = _read_levels(LookupTable(table, "sensitivity"), notes)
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


def _read_levels(assets: LookupTable, notes: Notes) -> dict[str, int]:
    """A system that is listed twice has the higher level."""
    assets.require(*_SYSTEMS)
    written = assets.first("sensitivity", "sensitivity_score", "score", "level", "priority", required=True)
    numbers = read_numbers(written, whole=False).to_pylist()
    levels: dict[str, int] = {}
    for systems, text, number in zip(assets.lists(*_SYSTEMS), written.fill_null("").to_pylist(), numbers):
        if level := int(number) if number in range(1, 6) else _WORDS.get(text.lower()):
            for name in map(spell, systems):
                levels[name] = max(level, levels.get(name, 0))
        elif text.lower() != "unknown":
            notes.count("Systems skipped because their sensitivity is not 1 to 5", 1, f"{' '.join(systems)}: {text}")
    return levels

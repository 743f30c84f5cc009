"""Addresses and countries to distrust, from a lookup or from MISP."""

from __future__ import annotations

from collections.abc import Iterable

import pyarrow as pa

from ueba.events.addresses import AddressBook
from ueba.events.lookups import LookupTable
from ueba.events.tidy import country_code
from ueba.notes import Notes

_COLUMNS = ("indicator", "value", "ip", "address", "network", "cidr", "country")


class Threats:
    def __init__(self, indicators: Iterable[str], notes: Notes) -> None:
        self._addresses: AddressBook[bool] = AddressBook()
        self._countries: set[str] = set()
        for indicator in indicators:
            if self._addresses.add(indicator.replace("[.]", "."), True):
                continue
            code = country_code(indicator) or ""
            if len(code) == 2 and code.isalpha():
                self._countries.add(code)
            else:
                notes.count("Threats skipped for being neither an address nor a country", 1, indicator)

    def has_address(self, address: str) -> bool:
        return bool(self._addresses.get(address))

    def has_country(self, code: str) -> bool:
        return code in self._countries


def listed_threats(table: pa.Table) -> list[str]:
    threats = LookupTable(table, "threats")
    threats.require(*_COLUMNS)
    return [indicator for indicators in threats.lists(*_COLUMNS) for indicator in indicators]

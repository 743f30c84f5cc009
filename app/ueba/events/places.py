"""Where an address is: by the site's list of networks, or by its MMDB file."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa

from ueba.errors import InputError
from ueba.events.addresses import AddressBook
from ueba.events.lookups import LookupTable
from ueba.events.numbers import read_numbers
from ueba.events.tidy import OUTCOMES, country_code
from ueba.notes import Notes


class Place(NamedTuple):
    lat: float | None = None
    lon: float | None = None
    country: str | None = None
    city: str | None = None
    vpn: bool = False


def read_networks(table: pa.Table, notes: Notes) -> AddressBook[Place]:
    networks = LookupTable(table, "networks")
    names = ("network", "cidr", "subnet", "ip", "address", "range")
    networks.first(*names, required=True)
    lats, lons = (
        read_numbers(networks.first(*spellings), whole=False).to_pylist()
        for spellings in (("lat", "latitude"), ("lon", "long", "longitude"))
    )
    texts = (
        networks.first(*spellings).to_pylist()
        for spellings in (["country"], ["city"], ["vpn", "is_vpn"], ["type", "kind", "category"])
    )
    book: AddressBook[Place] = AddressBook()
    for blocks, lat, lon, country, city, flag, kind in zip(networks.lists(*names), lats, lons, *texts):
        vpn = OUTCOMES.get((flag or "").lower()) == "success" or (flag or "").lower() in ("y", "x", "vpn")
        if (lat, lon) != (None, None) and not (
            lat is not None and lon is not None and abs(lat) <= 90 and abs(lon) <= 180
        ):
            notes.count("Networks whose coordinates were left out as unreadable", 1, ", ".join(blocks))
            lat = lon = None
        place = Place(lat, lon, country and country_code(country), city, vpn or "vpn" in (kind or "").lower())
        for block in blocks:
            notes.count(
                "Networks skipped for not being an address, a block or a range", not book.add(block, place), block
            )
    return book


class GeoDatabase:
    """Reads GeoLite2's nested records, and the flat ones of DB-IP's and IPinfo's free databases."""

    def __init__(self, path: str) -> None:
        import maxminddb

        self._damaged = maxminddb.InvalidDatabaseError
        self._error = InputError(
            f"Cannot read {path} as an MMDB file; give a city database such as GeoLite2-City.mmdb."
        )
        try:
            self._reader = maxminddb.open_database(path)
        except (OSError, ValueError, self._damaged):
            raise self._error from None

    def get(self, address: str) -> Place | None:
        try:
            record = self._reader.get(address)
        except ValueError:  # A host's name.
            return None
        except self._damaged:
            raise self._error from None
        if not isinstance(record, dict):
            return None
        country = _first(record, "country.iso_code", "country_code", "country")
        return Place(
            _degrees(_first(record, "location.latitude", "latitude", "lat")),
            _degrees(_first(record, "location.longitude", "longitude", "lng")),
            country and country_code(country),
            _first(record, "city.names.en", "city") or None,
        )


def _first(record: dict[str, Any], *paths: str) -> Any:
    for path in paths:
        value: Any = record
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None and not isinstance(value, dict):
            return value
    return None


def _degrees(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(value) if math.isfinite(float(value)) else None
    return None

"""Where an address is: by the site's list of networks, or by its MMDB file."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa

from ueba.errors import InputError
from ueba.events.addresses import AddressBook
from ueba.events.lookups import LookupTable
from ueba.events.numbers import read_numbers
from ueba.events.tidy import country_code
from ueba.notes import Notes

_NETWORKS = ("network", "cidr", "subnet", "ip", "address", "range")
_YES = ("yes", "y", "true", "1", "x", "ok", "vpn")


class Place(NamedTuple):
    lat: float | None = None
    lon: float | None = None
    country: str | None = None
    city: str | None = None
    vpn: bool = False


def read_networks(table: pa.Table, notes: Notes) -> AddressBook[Place]:
    networks = LookupTable(table, "networks")
    networks.require(*_NETWORKS)
    book: AddressBook[Place] = AddressBook()
    for blocks, place in zip(networks.lists(*_NETWORKS), _places(networks)):
        if not _has_sound_coordinates(place):
            notes.count("Networks whose coordinates were left out as unreadable", 1, ", ".join(blocks))
            place = place._replace(lat=None, lon=None)
        for block in blocks:
            if not book.add(block, place):
                notes.count("Networks skipped for not being an address, a block or a range", 1, block)
    return book


def _places(networks: LookupTable) -> Iterator[Place]:
    lats = read_numbers(networks.first("lat", "latitude"), whole=False).to_pylist()
    lons = read_numbers(networks.first("lon", "long", "longitude"), whole=False).to_pylist()
    countries, cities = networks.first("country").to_pylist(), networks.first("city").to_pylist()
    flags = networks.first("vpn", "is_vpn").fill_null("").to_pylist()
    kinds = networks.first("type", "kind", "category").fill_null("").to_pylist()
    for lat, lon, country, city, flag, kind in zip(lats, lons, countries, cities, flags, kinds):
        yield Place(lat, lon, country and country_code(country), city, flag.lower() in _YES or "vpn" in kind.lower())


def _has_sound_coordinates(place: Place) -> bool:
    """Both or neither."""
    if place.lat is None or place.lon is None:
        return place.lat is place.lon
    return abs(place.lat) <= 90 and abs(place.lon) <= 180


class GeoDatabase:
    """Reads GeoLite2's nested records, and the flat ones of DB-IP's and IPinfo's free databases."""

    def __init__(self, path: str) -> None:
        import maxminddb

        self._path, self._damaged = path, maxminddb.InvalidDatabaseError
        self._error = InputError(
            f"Cannot read {path} as an MMDB file; give a city database such as GeoLite2-City.mmdb."
        )
        try:
            self._reader = maxminddb.open_database(path)
        except (OSError, ValueError, self._damaged):
            raise self._error from None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """Another process opens the file for itself."""
        return type(self), (self._path,)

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

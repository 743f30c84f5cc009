"""Adds what the site knows to canonical events: places, VPN exits, threats and sensitivity."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import encode, spread
from ueba.events.places import Place
from ueba.events.site import Site
from ueba.files.columns import is_valid, mask

_PLACE = pa.struct(
    [("lat", pa.float64()), ("lon", pa.float64()), ("country", pa.string()), ("city", pa.string()), ("vpn", pa.bool_())]
)
_REMEMBERED = 2**18


class Context:
    def __init__(self, site: Site) -> None:
        remember = lru_cache(maxsize=_REMEMBERED)
        self._network = remember(site.networks.get) if site.networks else None
        self._geo = remember(site.geo.get) if site.geo else None
        self._sensitivity = remember(site.assets.get) if site.assets else None
        self._threats: dict[str, Callable[[str], bool]] = (
            {"src": remember(site.threats.has_address), "country": site.threats.has_country} if site.threats else {}
        )

    def add_to(self, columns: dict[str, pa.Array]) -> None:
        src, dest = columns.get("src"), columns.get("dest")
        if src is not None and self._geo:
            _relocate(columns, _places(src, list(map(self._geo, src.dictionary.to_pylist()))), overrule=False)
        if src is not None and self._network:
            places = _places(src, list(map(self._network, src.dictionary.to_pylist())))
            _relocate(columns, places, overrule=True)
            columns["vpn"] = places["vpn"].fill_null(False)
        if self._threats:
            threat = np.zeros(len(columns["user"]), bool)
            for name, is_listed in self._threats.items():
                if name in columns:
                    threat |= spread(columns[name], list(map(is_listed, columns[name].dictionary.to_pylist())), False)
            columns["threat"] = pa.array(threat)
        if dest is not None and self._sensitivity:
            levels = pa.array(map(self._sensitivity, dest.dictionary.to_pylist()), pa.int8())
            columns["sensitivity"] = levels.take(dest.indices)


def _places(src: pa.DictionaryArray, found: list[Place | None]) -> dict[str, pa.Array]:
    return dict(zip(Place._fields, pa.array(found, _PLACE).take(src.indices).flatten()))


def _relocate(columns: dict[str, pa.Array], places: dict[str, pa.Array], *, overrule: bool) -> None:
    """Replaces locations whole, never mixing two. Where a VPN exit is says nothing of its user, so it has none."""
    vpn = mask(places["vpn"])
    replaced = is_valid(places["lat"]) | is_valid(places["country"])
    if not overrule and "lat" in columns:
        replaced &= ~is_valid(columns["lat"])
    for name in ("lat", "lon", "country", "city"):
        own = columns[name].cast(places[name].type) if name in columns else None
        value = pc.if_else(vpn, None, pc.if_else(replaced, places[name], own))
        if name in columns or value.null_count < len(value):
            columns[name] = encode(value) if name in ("country", "city") else value

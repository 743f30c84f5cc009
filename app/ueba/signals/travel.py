"""Impossible travel between one logon and the next."""

from __future__ import annotations

import numpy as np

from ueba.baselines.batch import Batch
from ueba.options import HOUR
from ueba.signals.base import Measured

FASTEST_KMH = 900
NEAREST_KM = 300  # addresses are placed no better than this
_EARTH_KM = 6371
_SHORTEST_SECONDS = 60


def measure_travel(measured: Measured, batch: Batch, succeeded: np.ndarray) -> None:
    """A logon with no place, or through a VPN, neither starts nor ends a trip."""
    lat, lon = (np.radians(batch.numbers(name, np.nan)) for name in ("lat", "lon"))
    placed = succeeded & np.isfinite(lat + lon) & ((lat != 0) | (lon != 0)) & (batch.numbers("vpn") == 0)
    origin = batch.previous(placed)
    half_chord = np.sin((lat - lat[origin]) / 2) ** 2
    half_chord += np.cos(lat) * np.cos(lat[origin]) * np.sin((lon - lon[origin]) / 2) ** 2
    km = 2 * _EARTH_KM * np.arcsin(np.sqrt(np.clip(half_chord, 0, 1)))
    seconds = batch.time - batch.time[origin]
    speed = km / np.maximum(seconds, _SHORTEST_SECONDS) * HOUR
    address, _ = batch.coded("src")
    # One address in two cities is a database that changed its mind.
    moved = placed & (origin >= 0) & ((address < 0) | (address != address[origin])) & (km > NEAREST_KM)
    measured.values["travel_speed"] = np.where(moved & (speed > FASTEST_KMH), np.rint(speed), 0)

    def place(row: int) -> str:
        named = ", ".join(filter(None, (batch.text("city", row).title(), batch.text("country", row).upper())))
        return named or f"{np.degrees(lat[row]):.1f}, {np.degrees(lon[row]):.1f}"

    measured.names["travel_speed"] = lambda row: [
        place(origin[row]),
        place(row),
        f"{km[row]:,.0f} km in {seconds[row] / 60:,.0f} minutes",
    ]

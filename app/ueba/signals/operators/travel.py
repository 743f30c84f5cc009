"""Impossible travel between one logon and the next."""

from __future__ import annotations

import numpy as np

from ueba.baselines.batch import LOOKBACK
from ueba.options import HOUR
from ueba.signals.context import Context, Reading
from ueba.signals.operators.base import Operator
from ueba.signals.signal import Signal

FASTEST_KMH = 900
NEAREST_KM = 300  # addresses are placed no better than this
_EARTH_KM = 6371
_SHORTEST_SECONDS = 60


class Travel(Operator):
    """The speed in km/h, where it is impossible. A logon with no place, or through a VPN, is no end of a trip."""

    levels = ("event",)

    def read(self, signal: Signal, context: Context) -> Reading | None:
        batch = context.batch
        if not batch.has("lat"):
            return None
        lat, lon = (np.radians(batch.numbers(name, np.nan)) for name in ("lat", "lon"))
        placed = np.isfinite(lat + lon) & ((lat != 0) | (lon != 0)) & (batch.numbers("vpn") == 0)
        placed &= ~batch.among("action", "failure")
        # A place with a country and no city is the middle of that country, unless the user's logs never name cities.
        vague, named = (batch.coded("country")[0] >= 0) & (batch.coded("city")[0] < 0), batch.coded("city")[0] >= 0
        placed &= ~vague | (batch.recent(named, LOOKBACK) == 0)
        origin = np.where(named, batch.previous(placed & ~vague), batch.previous(placed))
        half_chord = np.sin((lat - lat[origin]) / 2) ** 2
        half_chord += np.cos(lat) * np.cos(lat[origin]) * np.sin((lon - lon[origin]) / 2) ** 2
        km = 2 * _EARTH_KM * np.arcsin(np.sqrt(np.clip(half_chord, 0, 1)))
        seconds = batch.time - batch.time[origin]
        speed = km / np.maximum(seconds, _SHORTEST_SECONDS) * HOUR
        address, _ = batch.coded("src")
        # One address in two cities is a database that changed its mind.
        moved = placed & (origin >= 0) & ((address < 0) | (address != address[origin])) & (km > NEAREST_KM)

        def place(row: int) -> str:
            named = ", ".join(filter(None, (batch.text("city", row).title(), batch.text("country", row).upper())))
            return named or f"{np.degrees(lat[row]):.1f}, {np.degrees(lon[row]):.1f}"

        def trip(row: int) -> list[str]:
            return [
                f"{place(origin[row])} and then {place(row)}: {km[row]:,.0f} km in {seconds[row] / 60:,.0f} minutes"
            ]

        return Reading(np.where(moved & (speed > FASTEST_KMH), np.rint(speed), 0), trip)

"""Who held an address or a host at a time, so that a proxy's or a firewall's events can go to a person.

A successful logon *claims* its address, and the host of a session. A *lease* hands an address to a host or, from a
VPN, to a user, and ends the claims before it.
"""

from __future__ import annotations

import time as clock
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.frames import Frame, concat, take
from ueba.arrays.runs import Runs
from ueba.events.distinct import encode, spread, translate
from ueba.events.names import stem
from ueba.files.columns import as_text, is_valid, mask, only_where
from ueba.options import DAY, HOUR

ASSIGNED, LEASE = "assigned", "lease"
NOTED = pa.schema({"kind": pa.string(), "time": pa.float64(), "place": pa.string(), "party": pa.string()})
_CLAIMING = ("logon", "authentication", "service_ticket")
_PASSING = ("network", "batch", "service")  # logons that put nobody at the host
_CLAIM_LASTS, _LEASE_LASTS = DAY, 8 * DAY
_SHORTEST_HANDOVER = HOUR
_NONE = -1

Columns = dict[str, pa.Array]
_Noted = tuple[np.ndarray, pa.DictionaryArray, pa.DictionaryArray]  # times, places and parties


def has_place(columns: Columns) -> np.ndarray:
    return reduce(np.logical_or, (rows for _, rows in _place_columns(columns)), np.zeros(len(columns["user"]), bool))


def places_of(columns: Columns) -> list[pa.Array]:
    """The places whose holders `Holders.of` may ask for, as a column for each try."""
    return [only_where(as_text(translate(columns[name], _place_name)), rows) for name, rows in _place_columns(columns)]


def _place_name(name: str) -> str:
    """A host is the same with or without its domain."""
    return name if stem(name).isdigit() else stem(name)


def _place_columns(columns: Columns) -> list[tuple[str, np.ndarray]]:
    """The columns that may tell where an event came from, best first, each with the rows in which it does."""
    nowhere = np.zeros(len(columns["user"]), bool)
    given = {name: is_valid(columns[name]) if name in columns else nowhere for name in ("src", "device", "dest")}
    given["dest"] = given["dest"] & ~given["src"]
    # Whoever holds an address need not be the one who tries a password from it.
    acting = ~_among(columns, "activity", _CLAIMING)
    return [(name, rows & acting) for name, rows in given.items() if name in columns]


def _among(columns: Columns, name: str, wanted: Sequence[str]) -> np.ndarray:
    if name not in columns:
        return np.zeros(len(columns["user"]), bool)
    return spread(columns[name], [value in wanted for value in columns[name].dictionary.to_pylist()], False)


class Holders:
    def __init__(self) -> None:
        self._claims: list[_Noted] = []
        self._tunnels: list[_Noted] = []
        self._leases: list[_Noted] = []
        self._numbers: dict[str, int] = {}  # of places and users alike

    def observe(self, columns: Columns, succeeded: np.ndarray) -> None:
        """Takes the events that have a user, and a mask of those that succeeded."""
        session = succeeded & _among(columns, "activity", ["logon"]) & ~_among(columns, "logon_type", _PASSING)
        self._claims += _noted(columns, succeeded & _among(columns, "activity", _CLAIMING), "src", "user")
        self._claims += _noted(columns, session, "dest", "user")
        self._tunnels += _noted(columns, succeeded, ASSIGNED, "user")

    def observe_leases(self, columns: Columns) -> None:
        self._leases += _noted(columns, is_valid(columns[ASSIGNED]), ASSIGNED, "device")

    def table(self) -> pa.Table:
        """All that was observed. A place's holder follows from its rows, and those of the hosts that leased it."""
        parts = [
            pa.table([pa.repeat(kind, len(time)), time, translate(places, _place_name), party], NOTED.names).cast(NOTED)
            for kind, noted in self._by_kind.items()
            for time, places, parties in noted
            for party in [translate(parties, _place_name) if kind == LEASE else parties]
        ]
        return pa.concat_tables([NOTED.empty_table(), *parts])

    def recent(self) -> pa.Table:
        """As much of `table` as later events can need: the first and last of each hour, until they lapse."""
        table = self.table()
        time = table["time"].to_numpy()
        now = min(time.max(initial=0), clock.time())
        lasts = np.where(mask(pc.equal(table["kind"], "claim")), 2 * _CLAIM_LASTS, _LEASE_LASTS)
        hourly = table.append_column("hour", pa.array(time // HOUR)).filter(time >= now - lasts)
        ends = hourly.group_by(["kind", "place", "party", "hour"], use_threads=False).aggregate(
            [("time", "min"), ("time", "max")]
        )
        both = (ends.append_column("time", ends[f"time_{end}"]).select(NOTED.names) for end in ("min", "max"))
        return pa.concat_tables(both)

    def absorb(self, table: pa.Table) -> None:
        """Takes rows of another's `table`."""
        for kind, noted in self._by_kind.items():
            own = table.filter(pc.equal(table["kind"], kind))
            noted.append((own["time"].to_numpy(), encode(own["place"]), encode(own["party"])))

    @property
    def _by_kind(self) -> dict[str, list[_Noted]]:
        return {"claim": self._claims, "tunnel": self._tunnels, LEASE: self._leases}

    def of(self, columns: Columns, renames: Mapping[str, str | None]) -> pa.Array:
        """The holder of each event's place, by their final name, or null if there is none or it is shared."""
        time = columns["_time"].to_numpy()
        leases = concat([self._frame(self._leases), self._frame(self._tunnels, renames)])
        claims = self._frame(self._claims, renames)
        rank = np.argsort(pc.sort_indices(pa.array(list(self._numbers), pa.string())).to_numpy())
        timeline = _Timeline(*({**each, "rank": rank[each["party"]]} for each in (claims, leases)))
        holder = np.full(len(time), _NONE)
        for name, rows in _place_columns(columns):
            asked = np.flatnonzero(rows & (holder == _NONE))
            holder[asked] = timeline.holder(self._places(columns[name])[asked], time[asked])
        return pa.array(list(self._numbers), pa.string()).take(pa.array(holder, mask=holder == _NONE))

    def _frame(self, noted: list[_Noted], renames: Mapping[str, str | None] | None = None) -> Frame:
        """The parties are users if there are `renames`, and else hosts."""
        parts = [{"time": np.zeros(0), "place": np.zeros(0, int), "party": np.zeros(0, int)}]
        for time, places, parties in noted:
            if renames is None:
                party = self._places(parties)
            else:
                party = self._numbered(parties, [renames.get(name, name) for name in parties.dictionary.to_pylist()])
            parts.append(take({"time": time, "place": self._places(places), "party": party}, party != _NONE))
        frame = concat(parts)
        return {**frame, "is_user": np.full(len(frame["time"]), renames is not None)}

    def _places(self, column: pa.DictionaryArray) -> np.ndarray:
        return self._numbered(column, list(map(_place_name, column.dictionary.to_pylist())))

    def _numbered(self, column: pa.DictionaryArray, names: Sequence[str | None]) -> np.ndarray:
        numbers = [self._numbers.setdefault(name, len(self._numbers)) if name else _NONE for name in names]
        return spread(column, numbers, np.int64(_NONE))


def _noted(columns: Columns, rows: np.ndarray, place: str, party: str) -> list[_Noted]:
    if place not in columns or party not in columns:
        return []
    chosen = np.flatnonzero(rows & is_valid(columns[place]) & is_valid(columns[party]))
    time, places, parties = (columns[name].take(chosen) for name in ("_time", place, party))
    return [(time.to_numpy(), places, parties)] if len(chosen) else []


class _Timeline:
    def __init__(self, claims: Frame, leases: Frame) -> None:
        self._leases = _in_order(leases)
        self._terms = Runs.of(self._leases["place"], self._leases["party"]).of_row  # A renewal begins no new term.
        self._claims = _in_order({**claims, "place": self._tenancy(claims["place"], claims["time"])[0]})
        self._shared = _shared(self._claims)

    def holder(self, place: np.ndarray, time: np.ndarray, *, via_host: bool = True) -> np.ndarray:
        tenancy, lease = self._tenancy(place, time)
        claim = _latest(self._claims, tenancy, time, _CLAIM_LASTS)
        holder = np.append(np.where(self._shared, _NONE, self._claims["party"]), _NONE)[claim]
        party, is_user = (np.append(self._leases[name], _NONE)[lease] for name in ("party", "is_user"))
        leased = np.flatnonzero((is_user == 0) & (claim == _NONE) & via_host)
        if len(leased):
            holder[leased] = self.holder(party[leased], time[leased], via_host=False)
        tunnelled = (is_user == 1) & (_latest(self._leases, place, time, _CLAIM_LASTS) != _NONE)
        return np.where(tunnelled, party, holder)

    def _tenancy(self, place: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A number for each place under the lease of its time, and that lease."""
        lease = _latest(self._leases, place, time, _LEASE_LASTS)
        return np.where(lease == _NONE, place, -2 - np.append(self._terms, 0)[lease]), lease


def _in_order(frame: Frame) -> Frame:
    """Ties go by the `rank` of the party's name, so that the order of the input leaves no trace."""
    return take(frame, np.lexsort((frame["rank"], frame["time"], frame["place"])))


def _latest(frame: Frame, place: np.ndarray, time: np.ndarray, lasts: float) -> np.ndarray:
    """The last entry of each place by each time, unless it has lapsed."""
    # Complex numbers sort by their real part and then the imaginary: here by place and then time.
    keys = np.append(frame["place"] + 1j * frame["time"], np.inf)
    last = keys.searchsorted(place + 1j * time, "right") - 1
    return np.where((keys[last].real == place) & (time - keys[last].imag <= lasts), last, _NONE)


def _shared(claims: Frame) -> np.ndarray:
    """Which claims are of a place that others use too: one changes hands at most once a day, and not at once."""
    stints = Runs.of(claims["place"], claims["party"])
    place, start, end = (
        claims["place"][stints.starts],
        claims["time"][stints.starts],
        stints.reduce(np.maximum, claims["time"]),
    )
    shared = np.zeros(len(place), bool)
    for apart, soonest in ((1, _SHORTEST_HANDOVER), (2, DAY / 2)):
        close = np.flatnonzero((place[apart:] == place[:-apart]) & (start[apart:] - end[:-apart] < soonest))
        shared[(close[:, None] + np.arange(apart + 1)).ravel()] = True
    return shared[stints.of_row]

"""Measures of single logon and access events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import Reader, coded, numbers, read_text, texts, with_columns
from ueba.arrays.frames import Frame
from ueba.arrays.hashing import combined, hashed, hashed_cells
from ueba.baselines.batch import TIME, USER, Batch
from ueba.baselines.things import Recall, Sightings
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.signals.base import Measure, Measured, Measurer
from ueba.signals.novelty import measure_things, thing_measures
from ueba.signals.published import PUBLISHED_EVENT_FEATURES, published_features
from ueba.signals.spray import ECHO, TRIED, accounts_tried
from ueba.signals.travel import measure_travel

NEW_FOR = 12 * HOUR  # so that a session's new address and its new hosts add up
_TYPOS = 10  # fewer failures than this before a success are only slips
_TEXT = ("activity", "action", "src", "dest", "country", "city", "command", "process", "event_id")
_NUMBERS = ("count", "lat", "lon", "bytes_transferred", "hour", "day_of_week", "is_weekend")
_FLAGS = ("vpn", "threat")
_FIELDS = ("src", "dest", "country", "command")
# Commands that take, grant or keep higher rights.
_ESCALATION = re.compile(
    r"(^|[\s;|&/\\])(sudo|su|doas|pkexec|runas|visudo|setcap|usermod|gpasswd)(\.exe)?(\s|$)|/etc/(sudoers|shadow)"
    r"|chmod\s+(-\w+\s+)*([ug]*\+\w*s|[2467][0-7]{3}\b)|net1?(\.exe)?\s+(local)?group\s.*/add|add-(local|ad)groupmember",
    re.IGNORECASE,
)
_WRAPPER = re.compile(r"^\s*((sudo|doas|env|nohup|time)\s+(-\S+\s+)*|\w+=\S*\s+)*")


class EventMeasurer(Measurer):
    level = "event"
    lookback = DAY
    settling = 2 * DAY
    published = PUBLISHED_EVENT_FEATURES

    @classmethod
    def choose(cls, rows: pa.Table, fields: Sequence[str], published: bool) -> list[Measure]:
        names = {*rows.column_names, *(["command"] if "process" in rows.column_names else [])}
        return [
            *thing_measures([field for field in _FIELDS if field in names]),
            *([Measure("new_network", "new", "src", field="network", parent="new_src")] if "src" in names else []),
            Measure("events_last_hour", "burst", "volume"),
            Measure("failures_last_hour", "burst", "failures", kind="logon_failed"),
            Measure("failures_before_success", "burst", "guessed"),
            Measure("new_dests_last_hour", "burst", "dest", field="dest"),
            Measure("bytes_last_hour", "burst", "bytes", "amount", field="bytes"),
            Measure("off_hours", "at_off_hours", "hours"),
            Measure("accounts_tried", "accounts_tried", "spray"),
            Measure("travel_speed", "travel", "travel", "amount"),
            Measure("threat_address", "threat_address", "threat"),
            Measure("escalation", "escalation", "privilege"),
            Measure("new_sensitive_dest", "sensitive", "sensitivity"),
            Measure("new_src_after_reset", "after_reset", "reset"),
            Measure("after_leaving", "after_leaving", "leaving"),
            *(Measure(name, "value", None, "value") for name in cls.published if published),
        ]

    def readers(self, names: set[str]) -> dict[str, Reader]:
        return {**dict.fromkeys(_TEXT, read_text), **dict.fromkeys(_NUMBERS, numbers), **dict.fromkeys(_FLAGS, _flags)}

    def identify(self, rows: pa.Table) -> np.ndarray:
        present, nothing = set(rows.column_names), np.zeros(len(rows), np.uint64)
        words = [hashed_cells(texts(rows, name)) if name in present else nothing for name in _TEXT]
        return combined(*words, np.nan_to_num(numbers(rows, "bytes_transferred")))

    def share(self, rows: pa.Table, shared: Frame) -> tuple[pa.Table, Frame]:
        codes, names = coded(texts(rows, "src"))
        address = np.append(hashed(names, "src"), np.uint64(0))[np.where(numbers(rows, "vpn") > 0, -1, codes)]
        tried, echo, shared = accounts_tried(address, rows[USER].to_numpy(), rows[TIME].to_numpy(), self.census, shared)
        return with_columns(rows, {TRIED: tried, ECHO: echo * 1.0}), shared

    def sightings(self, batch: Batch) -> Iterator[Sightings]:
        used, direct = ~batch.among("action", "failure", "blocked"), batch.numbers("vpn") == 0
        found = {
            **{field: batch.coded(field) for field in ("src", "dest", "country")},
            "network": _recoded(batch.coded("src")[0], [_network(address) for address in batch.coded("src")[1]]),
            "command": _programs(batch),
        }
        for field, (codes, names) in found.items():
            # A VPN exit says nothing of where its user is.
            row = np.flatnonzero((codes >= 0) & (direct | (field in ("dest", "command"))))
            if len(row):
                yield Sightings(field, row, codes[row], np.ones(len(row)), used[row] * 1.0, names)

    def hours(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(batch.size), batch.local_hour.astype(int)

    def measure(self, batch: Batch, recalled: dict[str, Recall]) -> Measured:
        measured, failed = Measured(), batch.among("action", "failure")
        for recall in recalled.values():
            measure_things(measured, batch, recall, self.census, NEW_FOR)
        reset = batch.previous(batch.among("activity", "password_reset"))
        after_reset = (reset >= 0) & (batch.time - batch.time[reset] <= DAY)
        _measure_new_places(measured, batch, after_reset)
        _measure_bursts(measured, batch, recalled.get("dest"), failed)
        measure_travel(measured, batch, ~failed)
        self._measure_circumstances(measured, batch)
        measured.echo = failed & (batch.numbers(ECHO) > 0)
        measured.columns = published_features(batch, recalled, measured.values, after_reset)
        measured.values.update(measured.columns, target_system_sensitivity_score=batch.numbers("sensitivity", 1))
        return measured

    def _measure_circumstances(self, measured: Measured, batch: Batch) -> None:
        hour, (codes, commands) = batch.local_hour, batch.coded("command")
        escalating = np.array([*(bool(_ESCALATION.search(command)) for command in commands), False])[codes]
        measured.values.update(
            off_hours=self.census.working_hours(batch) >> hour.astype(int) & 1 == 0,
            accounts_tried=batch.numbers(TRIED),
            threat_address=batch.numbers("threat"),
            escalation=escalating | batch.among("activity", "privilege"),
            after_leaving=batch.after_leaving,
        )
        measured.names.update(
            off_hours=lambda row: [f"{int(hour[row]):02}:{int(hour[row] % 1 * 60 + 0.01):02}"],
            accounts_tried=batch.namer("src"),
            threat_address=batch.namer("src"),
            escalation=batch.namer("command"),
        )


def _measure_new_places(measured: Measured, batch: Batch, after_reset: np.ndarray) -> None:
    new_src, new_dest, new_country = (
        measured.values.get(name, np.zeros(batch.size)) for name in ("new_src", "new_dest", "new_country")
    )
    familiar = (batch.coded("src")[0] >= 0) & (new_src == 0)
    measured.values.update(
        new_country=new_country * ~familiar,  # A familiar address in a new country has only been placed differently.
        new_sensitive_dest=new_dest * (batch.numbers("sensitivity") >= 4),
        new_src_after_reset=new_src * after_reset,
    )
    measured.names.update(new_sensitive_dest=batch.namer("dest"), new_src_after_reset=batch.namer("src"))


def _measure_bursts(measured: Measured, batch: Batch, visits: Recall | None, failed: np.ndarray) -> None:
    count, volume = batch.numbers("count", 1), np.maximum(batch.numbers("bytes_transferred"), 0)
    first_visit = np.zeros(batch.size)
    if visits:
        first_visit = visits.sightings.per_row(visits.first == batch.time[visits.sightings.row], batch.size)
    failures, logon = batch.recent(count * failed, HOUR), batch.among("activity", "logon")
    last = batch.previous(logon)
    measured.values.update(
        events_last_hour=batch.recent(count, HOUR),
        failures_last_hour=failures * failed,
        failures_before_success=failures * (logon & ~failed & (last >= 0) & failed[last] & (failures >= _TYPOS)),
        new_dests_last_hour=batch.recent(first_visit, HOUR),
        bytes_last_hour=batch.recent(np.rint(volume), HOUR) * (volume > 0),
    )


def _flags(rows: pa.Table, name: str, _notes: Notes) -> np.ndarray:
    codes, words = coded(texts(rows, name))
    return np.array([*(word.lower() in ("true", "1", "1.0") for word in words), False], float)[codes]


def _network(address: str) -> str:
    """The /24 of an IPv4 address, or the /48 of an IPv6 one. A host's name stands for itself."""
    if match := re.fullmatch(r"(\d+\.\d+\.\d+)\.\d+", address):
        return f"{match[1]}.0/24"
    return ":".join(address.split(":")[:3]) + "::/48" if ":" in address else address


def _programs(batch: Batch) -> tuple[np.ndarray, list[str]]:
    """Each row's program: its command's first word without folder or wrappers such as sudo, or else its process."""
    (command, commands), (process, processes) = batch.coded("command"), batch.coded("process")
    words = [(_WRAPPER.sub("", line).split() or line.split() or [""])[0] for line in commands]
    programs = [re.split(r"[/\\]", word.strip("\"'"))[-1].lower() for word in words]
    codes = np.where(command >= 0, command, np.where(process >= 0, process + len(programs), -1))
    return _recoded(codes, programs + processes)


def _recoded(codes: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """With one code for each distinct name, and -1 still for none."""
    places: dict[str, int] = {}
    return np.array([*(places.setdefault(name, len(places)) for name in names), -1])[codes], list(places)

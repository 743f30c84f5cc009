"""Measures of window rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import Reader, numbers, read_text, texts, with_columns
from ueba.arrays.frames import Frame
from ueba.arrays.grouping import distinct
from ueba.arrays.hashing import hashed, hashed_cells
from ueba.arrays.runs import Runs
from ueba.baselines.batch import TIME, USER, Batch
from ueba.baselines.things import Recall, Sightings
from ueba.features import columns, tallies
from ueba.features.columns import amount_column, count_column, hours_column, kinds_in, things_column
from ueba.options import DAY, HOUR
from ueba.signals.base import UNFAMILIAR, Measure, Measured, Measurer
from ueba.signals.novelty import measure_things, thing_measures
from ueba.signals.spray import ECHO, TRIED, accounts_tried

# Rows always have columns for these, so they are measured even if training met none.
_PUBLISHED_KINDS = (
    *("process", "powershell_error", "powershell_script", "logon", "logon_failed"),
    *("malware", "firewall", "email_sent", "email_received"),
)
_FAMILIES = {"logoff": "logon", "powershell_error": "powershell", "powershell_script": "powershell"}
# These happen to people, at any hour.
_NOT_THEIR_DOING = ("email_received", "email_received_blocked", "malware", "firewall")
_FAILED_FROM = things_column("logon_failed", "src")
_ENTERED_FROM = things_column("logon", "src")
_TRIED_FROM = "_tried_from"
_TWO_DAYS = np.arange(48) % 24
_UNUSED = ("_failed", "_blocked")


class WindowMeasurer(Measurer):
    level = "window"
    settling = 7 * DAY
    published = (columns.WORKSTATION, *columns.PUBLISHED_NUMERIC)

    @classmethod
    def choose(cls, rows: pa.Table, fields: Sequence[str], published: bool) -> list[Measure]:
        names, met = set(rows.column_names), kinds_in(rows.column_names)
        measures = []
        for kind in sorted({*met, *_PUBLISHED_KINDS}):
            family, count = _FAMILIES.get(kind, kind), count_column(kind)
            measures.append(Measure(count, "count", family, kind=kind))
            for field in columns.AMOUNT_FIELDS:
                if (name := amount_column(kind, field)) in names:
                    scale = "amount" if field == "bytes" else "count"
                    measures.append(Measure(name, "amount", family, scale, kind, field, count))
        fields = [field for field in columns.THING_FIELDS if any(things_column(kind, field) in names for kind in met)]
        measures += thing_measures(fields)
        if "recipient_domain" in fields:
            measures.append(Measure("external_emails", "external", "email_sent", kind="email_sent"))
        measures += [
            Measure("off_hours", "off_hours", "hours"),
            Measure("accounts_tried", "accounts_tried", "spray"),
            Measure(columns.HOSTS, "distinct", "dest", field="dest"),
            Measure(columns.THREATS, "threat", "threat"),
            Measure(UNFAMILIAR, "unfamiliar", "unfamiliar"),
            Measure("after_leaving", "after_leaving", "leaving"),
        ]
        missing = [name for name in cls.published if name not in {measure.name for measure in measures}]
        return measures + [Measure(name, "value", None, "value") for name in missing if published]

    def readers(self, names: set[str]) -> dict[str, Reader]:
        kinds = kinds_in(names)
        text = {hours_column(kind) for kind in kinds} | {columns.WORKSTATION}
        text |= {things_column(kind, field) for kind in kinds for field in columns.THING_FIELDS}
        counted = {"span", *(count_column(kind) for kind in kinds)}
        counted |= {amount_column(kind, field) for kind in kinds for field in columns.AMOUNT_FIELDS}
        return {**dict.fromkeys(text, read_text), **dict.fromkeys(counted, numbers)}

    def share(self, rows: pa.Table, shared: Frame) -> tuple[pa.Table, Frame]:
        """Of the addresses that failed to log on in each row, finds the one that tried the most accounts."""
        found = tallies.parse(texts(rows, _FAILED_FROM))
        if not len(found.row):
            return rows, shared
        address = np.where(np.array(found.names) == columns.OTHERS, 0, hashed(found.names, "src"))[found.code]
        user, time = (rows[name].to_numpy()[found.row] for name in (USER, TIME))
        tried, echo, shared = accounts_tried(address, user, time, self.census, shared)
        order = np.lexsort((-tried, found.row))
        most = order[Runs.of(found.row).starts]
        counts, codes = np.zeros(len(rows)), np.full(len(rows), -1)
        counts[found.row[most]], codes[found.row[most]] = tried[most], found.code[most]
        names = pa.array(found.names, pa.large_string()).take(pa.array(codes, mask=counts == 0))
        echoes = np.bincount(found.row[most], echo[most], len(rows))
        return with_columns(rows, {TRIED: counts, ECHO: echoes * 1.0, _TRIED_FROM: names}), shared

    def sightings(self, batch: Batch) -> Iterator[Sightings]:
        all_kinds = kinds_in(batch.table.column_names)
        for field in columns.THING_FIELDS:
            kinds = [kind for kind in all_kinds if batch.has(things_column(kind, field))]
            if kinds:
                entries, found = _parse(batch, [things_column(kind, field) for kind in kinds])
                succeeded = np.array([not kind.endswith(_UNUSED) for kind in kinds]).repeat(entries)
                yield _sightings(field, found, succeeded)

    def hours(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        row, hour, _ = _local_hours(batch)
        return row, hour

    def measure(self, batch: Batch, recalled: dict[str, Recall]) -> Measured:
        measured, kinds = Measured(), kinds_in(batch.table.column_names)
        for recall in recalled.values():
            measure_things(measured, batch, recall, self.census, new_for=0)
        if "recipient_domain" in recalled:
            domains = recalled["recipient_domain"].sightings
            outside = ~self.census.of(domains.hashes, "own")[domains.code]
            sent = batch.numbers(count_column("email_sent"))
            external = domains.per_row(domains.count * outside, batch.size)
            measured.values["external_emails"] = np.where(sent > 0, external, 0)
            measured.names["external_emails"] = domains.namer(outside)
        measured.values["accounts_tried"] = batch.numbers(TRIED)
        measured.names["accounts_tried"] = batch.namer(_TRIED_FROM)
        measured.echo = batch.numbers(ECHO) > 0
        for row in np.flatnonzero(measured.echo).tolist():  # An account that was entered speaks for itself.
            measured.echo[row] = f";{batch.text(_TRIED_FROM, row)}=" not in ";" + batch.text(_ENTERED_FROM, row)
        self._measure_hours(measured, batch)
        self._measure_unfamiliar(measured, batch, kinds)
        if any(measure.name == columns.WORKSTATION for measure in self.measures):
            # As published, the name becomes an arbitrary number.
            measured.values[columns.WORKSTATION] = hashed_cells(texts(batch.table, columns.WORKSTATION)) % 1024
        return measured

    def _measure_hours(self, measured: Measured, batch: Batch) -> None:
        row, hour, count = _local_hours(batch)
        measured.values["after_leaving"] = batch.after_leaving & (np.bincount(row, minlength=batch.size) > 0)
        off = np.flatnonzero(self.census.working_hours(batch).take(row) >> hour & 1 == 0)
        row, hour = row[off], hour[off]
        measured.values["off_hours"] = np.bincount(row, count[off], batch.size)
        measured.names["off_hours"] = lambda place: _stretches(np.unique(hour[row == place]))

    def _measure_unfamiliar(self, measured: Measured, batch: Batch, kinds: list[str]) -> None:
        """Activities that training never met share one measure."""
        familiar = {measure.kind for measure in self.measures}
        counts = {kind: batch.numbers(count_column(kind)) for kind in kinds if kind not in familiar}
        measured.values[UNFAMILIAR] = sum(counts.values(), np.zeros(batch.size))
        measured.names[UNFAMILIAR] = lambda row: sorted(
            (kind for kind in counts if counts[kind][row] > 0), key=lambda kind: -counts[kind][row]
        )


def _parse(batch: Batch, names: Sequence[str]) -> tuple[np.ndarray, tallies.Tallies]:
    """Several tally columns as one, and the number of entries from each."""
    found = tallies.parse(pa.chunked_array([batch.texts(name) for name in names], pa.large_string()))
    bounds = found.row.searchsorted(batch.size * np.arange(len(names) + 1))
    for column, entries in enumerate(map(slice, bounds, bounds[1:])):
        found.row[entries] -= column * batch.size
    return np.diff(bounds), found


def _sightings(field: str, found: tallies.Tallies, succeeded: np.ndarray) -> Sightings:
    """One for each row and name, whichever activities met it."""
    row, code, count = found.row, found.code, found.count.astype(np.float64)
    if columns.OTHERS in found.names:
        named = code != found.names.index(columns.OTHERS)
        row, code, count, succeeded = row[named], code[named], count[named], succeeded[named]
    used, code_bits = count * succeeded, len(found.names).bit_length()
    keys = row << code_bits | code
    if (keys[1:] > keys[:-1]).all():  # as when one activity has them all
        return Sightings(field, row, code, count, used, found.names)
    keys, place = distinct(keys)
    row, code = keys >> code_bits, keys & (1 << code_bits) - 1
    return Sightings(field, row, code, np.bincount(place, count), np.bincount(place, used), found.names)


def _local_hours(batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, local hour and count of each entry in the tallies of hours."""
    kinds = [kind for kind in kinds_in(batch.table.column_names) if kind not in _NOT_THEIR_DOING]
    _, found = _parse(batch, [hours_column(kind) for kind in kinds])
    hour = np.array([int(name[:2]) % 24 if name.isdecimal() else 0 for name in found.names], int).take(found.code)
    ahead = (batch.offset // HOUR % 24).astype(int)
    return found.row, _TWO_DAYS.take(hour + ahead.take(found.row)), found.count


def _stretches(hours: np.ndarray) -> list[str]:
    """Sorted hours as stretches of the clock, such as 01:00-03:00."""
    runs = Runs.of(hours - np.arange(len(hours)))
    return [f"{hours[start]:02}:00-{hours[start] + length:02}:00" for start, length in zip(runs.starts, runs.lengths)]

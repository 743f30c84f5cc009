"""Window rows: one per user and window with events."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array, coded
from ueba.arrays.grouping import distinct, run_starts, spans
from ueba.errors import InputError
from ueba.events.clock import STEP, window_starts
from ueba.events.declarations import AMOUNTS
from ueba.events.fields import Field
from ueba.events.measurements import measurements_in, samples_column
from ueba.events.site import Site
from ueba.features import columns
from ueba.features.people import people_columns
from ueba.features.protection import finished
from ueba.features.summarise import summarise
from ueba.features.summary import Summary, Tally, combine, merge_by_period
from ueba.features.tallies import MAX_NAMES, TallyWriter
from ueba.features.watched import Watched, step_tally, weight_of
from ueba.notes import Notes
from ueba.options import DAY

MAX_KINDS = 200
_UNMERGED_SIZE = 8_000_000  # about 64 MB
_FIRST_COLUMNS = (columns.WORKSTATION, *columns.PUBLISHED_NUMERIC)


class WindowRows:
    """Holds summaries of the events so far, never the events."""

    def __init__(self, site: Site, notes: Notes, span: int) -> None:
        self._site, self._notes, self._span = site, notes, span
        self._parts: list[Summary] = []
        self._kinds: set[str] = set()
        self._room = _UNMERGED_SIZE
        self._watched = Watched(site.declared)
        self._unit = span if span < DAY or site.zones == ["UTC"] else STEP  # every window starts on one

    def add(self, events: pa.Table) -> None:
        summary = summarise(events, self._windows_of(events), self._watched)
        self._kinds.update(summary.kind.names.to_pylist())
        if len(self._kinds) > MAX_KINDS:
            raise InputError(
                f"The events have more than {MAX_KINDS} kinds of activity; map the activity field to fewer names."
            )
        self._parts.append(summary)
        self._room -= summary.size
        if self._room < 0:
            self._parts = list(merge_by_period(self._parts))
            # Waiting until the summaries could have doubled keeps the total work linear.
            self._room = max(_UNMERGED_SIZE, sum(part.size for part in self._parts))

    def finish(self, renames: Mapping[str, str | None]) -> pa.Table:
        if renames or self._has_several_zones:
            for place, part in enumerate(self._parts):
                self._parts[place] = self._in_own_windows(part.renamed(renames))
            self._parts = [part for part in self._parts if len(part.window)]
        tables = [self._rows(period) for period in merge_by_period(self._parts)]
        if not tables:
            raise InputError("None of the events belongs to a user; widen the search or check the list of people.")
        rows = pa.concat_tables(tables, promote_options="default")
        # What was not seen in one period is null there, where a number should be 0.
        row = {
            name: column.fill_null(0) if column.null_count and column.type == pa.int64() else column
            for name, column in zip(rows.column_names, rows.columns)
        }
        first = {name: row.pop(name) for name in ("_time", "user", "span")}
        first |= people_columns(self._site, first["user"])
        first |= {name: row.pop(name) for name in _FIRST_COLUMNS}
        if self._site.domains and any(name.endswith("_recipient_domain") for name in row):
            row[columns.OWN_DOMAINS] = pa.repeat(";".join(sorted(self._site.domains)).lower(), len(rows))
        rest = {name: row[name] for name in sorted(row, key=lambda name: (str(row[name].type), name))}
        return finished(pa.table(first | rest), self._site, self._notes)

    @property
    def _has_several_zones(self) -> bool:
        return self._span == DAY and len(self._site.zones) > 1

    def _windows_of(self, events: pa.Table) -> np.ndarray:
        """An unlisted name may yet turn out to be a person's, so its events wait in quarter hours for their zone."""
        times = events["_time"].to_numpy()
        starts = self._site.window_starts(times, events["user"], self._span)
        if self._has_several_zones:
            codes, names = coded(as_array(events["user"]))
            listed = np.array([self._site.directory.lists(name) for name in names])[codes]
            starts = np.where(listed, starts, window_starts(times, None, STEP))
        return starts // self._unit

    def _in_own_windows(self, part: Summary) -> Summary:
        starts = self._site.window_starts(part.window * self._unit, part.user.names.take(part.user.code), self._span)
        return replace(part, window=starts // self._unit)

    def _rows(self, period: Summary) -> pa.Table:
        layout = _Layout(period)
        return pa.table(
            {
                "_time": layout.window * self._unit,
                "user": period.user.names.cast(pa.string()).take(layout.user),
                "span": np.full(layout.rows, self._span),
                columns.WORKSTATION: layout.workstations(),
                columns.PROCESS_LIST: pa.nulls(layout.rows, pa.string()),
                **_numbers(layout, self._span, self._watched),
                **_tallies(layout, [field.name for field in self._watched.fields], self._notes),
                **_means(layout, self._site.declared.own_fields),
                **{name: layout.steps(name) for name in self._watched.steps if name in period.tallies},
            }
        )


class _Layout:
    """Places the cells of a merged summary in rows, which are in order of window and user."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        users, first = len(summary.user.names), summary.window.min()
        keys, self.row = distinct((summary.window - first) * users + summary.user.code)
        self.rows = len(keys)
        self.window, self.user = np.divmod(keys + first * users, users)
        bounds = np.searchsorted(summary.kind.code, np.arange(len(summary.kind.names) + 1))
        kinds = zip(summary.kind.names.to_pylist(), spans(bounds))
        self.cells = {kind: slice(start, stop) for kind, (start, stop) in kinds if start < stop}

    def spread(self, kind: str, values: np.ndarray, default: float = 0) -> np.ndarray:
        """A column from the values of one kind's cells."""
        column = np.full(self.rows, default, values.dtype)
        column[self.row[self.cells[kind]]] = values
        return column

    def tally(self, kind: str, field: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, codes and counts of one kind's values."""
        tally, cells = self.summary.tallies[field], self.cells[kind]
        part = slice(*np.searchsorted(tally.cell, np.array([cells.start, cells.stop], tally.cell.dtype)))
        return self.row.take(tally.cell[part]), tally.values.code[part], tally.count[part]

    def steps(self, column: str) -> pa.ChunkedArray:
        tally = self.summary.tallies[column]
        seconds = tally.values.names.cast(pa.int64()).to_numpy()[tally.values.code]
        return step_tally(column, self.rows, self.row[tally.cell], seconds, tally.count)

    def combined(self, measure: str) -> np.ndarray:
        """A measure over all of each row's kinds, in whole numbers."""
        return np.floor(self.exact(measure)).astype(np.int64)

    def exact(self, measure: str) -> np.ndarray:
        return combine(measure, self.rows, [(self.row, self.summary.measures.get(measure, np.zeros(len(self.row))))])

    def variety(self, tally: Tally) -> np.ndarray:
        """How many different values each row has, whatever the kind."""
        bits = len(tally.values.names).bit_length()
        keys = (self.row << bits).take(tally.cell) | tally.values.code
        keys.sort()
        return np.bincount(keys[run_starts(keys)] >> bits, minlength=self.rows)

    def workstations(self) -> pa.Array:
        """Where most of each row's logons came from or, if none says, went to. Ties go to the earlier name."""
        chosen = pa.nulls(self.rows, pa.string())
        for field in ("src", "dest"):
            if "logon" in self.cells and field in self.summary.tallies:
                row, code, count = self.tally("logon", field)
                most = np.zeros(self.rows, count.dtype)
                np.maximum.at(most, row, count)
                best = np.flatnonzero(count == most[row])
                best = best[run_starts(row[best])]
                codes = np.full(self.rows, -1)
                codes[row[best]] = code[best]
                names = self.summary.tallies[field].values.names.take(pa.array(codes, mask=codes < 0))
                chosen = pc.coalesce(chosen, names.cast(pa.string()))
        return chosen


def _numbers(layout: _Layout, span: int, watched: Watched) -> dict[str, np.ndarray]:
    measures, zeros = layout.summary.measures, np.zeros(layout.rows, np.int64)
    numbers = dict.fromkeys(columns.PUBLISHED_NUMERIC, zeros)
    for kind, cells in layout.cells.items():
        numbers[columns.count_column(kind)] = layout.spread(kind, _whole(measures["count"][cells]))
        for field in AMOUNTS:
            if field in measures and measures[field][cells].any():
                numbers[columns.amount_column(kind, field)] = layout.spread(kind, _whole(measures[field][cells]))

    for kind, name in columns.GAP_COLUMNS.items():
        numbers[name] = np.full(layout.rows, float(span))
        if kind in layout.cells:
            count, first, last = (measures[measure][layout.cells[kind]] for measure in ("count", "first", "last"))
            gaps = np.where(count > 1, (last - first) / np.maximum(count - 1, 1), span)
            numbers[name] = layout.spread(kind, gaps.round(3), span)

    flagged = (numbers.get(columns.count_column(kind), zeros) for kind in columns.INCIDENT_KINDS)
    numbers[columns.INCIDENT_EMAILS] = sum(flagged, zeros)
    hosts = layout.summary.tallies.get("dest")
    numbers[columns.HOSTS] = layout.variety(hosts) if hosts else zeros
    numbers |= {name: layout.combined(name) for name in (columns.THREATS, columns.SENSITIVITY)}
    numbers |= {name: values for name in watched.counts if name in measures and (values := layout.combined(name)).any()}
    return {**numbers, columns.FIRST_EVENT: layout.combined("first"), columns.LAST_EVENT: layout.combined("last")}


def _means(layout: _Layout, fields: Sequence[Field]) -> dict[str, pa.Array | np.ndarray]:
    """Each measurement's mean, in single precision so that the order of adding leaves no trace."""
    means: dict[str, pa.Array | np.ndarray] = {}
    for name, field in measurements_in(layout.summary.measures, fields).items():
        weight = layout.combined(weight_of(name))
        mean = (layout.exact(name) / np.maximum(weight, 1)).astype(np.float32)
        means[name] = pa.array(mean, mask=weight == 0)
        means[samples_column(field)] = np.maximum(means.get(samples_column(field), 0), weight)
    return means


def _tallies(layout: _Layout, fields: Sequence[str], notes: Notes) -> dict[str, pa.ChunkedArray]:
    tallies, kept = {}, layout.summary.tallies
    for field in (field for field in (columns.HOURS, *fields) if field in kept):
        writer = TallyWriter(kept[field].values.names)
        for kind in layout.cells:
            row, code, count = layout.tally(kind, field)
            if len(row):
                name = columns.values_column(kind, field)
                tallies[name] = writer.column(layout.rows, row, code, count)
                capped = np.unique(row[MAX_NAMES:][row[MAX_NAMES:] == row[:-MAX_NAMES]])
                notes.count(f"Rows whose {name} lists only its {MAX_NAMES:,} most frequent names", len(capped))
    return tallies


def _whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values.clip(0, 2.0**62)).astype(np.int64)

"""Window rows: one per user and window with events."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.grouping import distinct, run_starts, spans
from ueba.errors import InputError
from ueba.events.site import Site
from ueba.features import columns
from ueba.features.people import people_columns
from ueba.features.summarise import summarise
from ueba.features.summary import Met, Summary, merge, merge_by_period
from ueba.features.tallies import MAX_NAMES, TallyWriter
from ueba.notes import Notes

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

    def add(self, events: pa.Table) -> None:
        summary = summarise(events, self._span)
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
        periods = merge_by_period(self._parts)
        if renames:
            periods = (merge([own]) for period in periods if len((own := period.renamed(renames)).window))
        tables = [self._rows(period) for period in periods]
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
        return pa.table(first | {name: row[name] for name in sorted(row, key=lambda name: (str(row[name].type), name))})

    def _rows(self, period: Summary) -> pa.Table:
        layout = _Layout(period)
        return pa.table(
            {
                "_time": layout.window * self._span,
                "user": period.user.names.cast(pa.string()).take(layout.user),
                "span": np.full(layout.rows, self._span),
                columns.WORKSTATION: layout.workstations(),
                columns.PROCESS_LIST: pa.nulls(layout.rows, pa.string()),
                **_numbers(layout, self._span),
                **_tallies(layout, self._notes),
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

    def met(self, kind: str, field: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows, codes and counts of what one kind met."""
        met, cells = self.summary.met[field], self.cells[kind]
        part = slice(*np.searchsorted(met.cell, np.array([cells.start, cells.stop], met.cell.dtype)))
        return self.row.take(met.cell[part]), met.things.code[part], met.count[part]

    def variety(self, met: Met) -> np.ndarray:
        """How many different things each row met, whatever the kind."""
        bits = len(met.things.names).bit_length()
        keys = (self.row << bits).take(met.cell) | met.things.code
        keys.sort()
        return np.bincount(keys[run_starts(keys)] >> bits, minlength=self.rows)

    def workstations(self) -> pa.Array:
        """Where most of each row's logons came from or, if none says, went to. Ties go to the earlier name."""
        chosen = pa.nulls(self.rows, pa.string())
        for field in ("src", "dest"):
            if "logon" in self.cells and field in self.summary.met:
                row, code, count = self.met("logon", field)
                most = np.zeros(self.rows, count.dtype)
                np.maximum.at(most, row, count)
                best = np.flatnonzero(count == most[row])
                best = best[run_starts(row[best])]
                codes = np.full(self.rows, -1)
                codes[row[best]] = code[best]
                names = self.summary.met[field].things.names.take(pa.array(codes, mask=codes < 0))
                chosen = pc.coalesce(chosen, names.cast(pa.string()))
        return chosen


def _numbers(layout: _Layout, span: int) -> dict[str, np.ndarray]:
    measures, zeros = layout.summary.measures, np.zeros(layout.rows, np.int64)
    numbers = dict.fromkeys(columns.PUBLISHED_NUMERIC, zeros)
    for kind, cells in layout.cells.items():
        numbers[columns.count_column(kind)] = layout.spread(kind, _whole(measures["count"][cells]))
        for field in columns.AMOUNT_FIELDS:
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
    hosts = layout.summary.met.get("dest")
    numbers[columns.HOSTS] = layout.variety(hosts) if hosts else zeros
    for name, combine in ((columns.THREATS, np.add), (columns.SENSITIVITY, np.maximum)):
        numbers[name] = zeros.copy()
        if name in measures:
            combine.at(numbers[name], layout.row, _whole(measures[name]))
    return numbers


def _tallies(layout: _Layout, notes: Notes) -> dict[str, pa.ChunkedArray]:
    tallies, met = {}, layout.summary.met
    for field in (field for field in (columns.HOURS, *columns.THING_FIELDS) if field in met):
        writer = TallyWriter(met[field].things.names)
        for kind in layout.cells:
            row, code, count = layout.met(kind, field)
            if len(row):
                name = columns.things_column(kind, field)
                tallies[name] = writer.column(layout.rows, row, code, count)
                capped = np.unique(row[MAX_NAMES:][row[MAX_NAMES:] == row[:-MAX_NAMES]])
                notes.count(f"Rows whose {name} lists only its {MAX_NAMES:,} most frequent names", len(capped))
    return tallies


def _whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values.clip(0, 2.0**62)).astype(np.int64)

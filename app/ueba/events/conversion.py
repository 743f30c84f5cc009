"""Converts fields from the way a source wrote them to their canonical types and spellings."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.clock import from_wall_clock
from ueba.events.declarations import AMOUNTS
from ueba.events.distinct import encode, last_value, recode, rows_per_value, spread
from ueba.events.mappings import NUMBERS, TIMES, Mapping
from ueba.events.numbers import read_numbers
from ueba.events.site import Site
from ueba.events.tidy import BUILT_IN_TIDIERS, SPELLINGS, outcome_of
from ueba.events.times import epoch_seconds
from ueba.files.columns import as_text, is_valid, mask
from ueba.notes import Notes

Columns = dict[str, pa.Array]

ACTIONS = SUCCESS, FAILURE, BLOCKED = "success", "failure", "blocked"
_ALL = ""
_RANGES = {**dict.fromkeys(AMOUNTS, (0, 2**53)), "lat": (-90, 90), "lon": (-180, 180)}


class Converter:
    """A value that cannot be read becomes null, and is counted in `notes`."""

    def __init__(self, site: Site, notes: Notes) -> None:
        fields = site.declared.fields.values()
        self._tidiers = {**BUILT_IN_TIDIERS, **{field.name: SPELLINGS[field.spelling] for field in fields}}
        self._site, self._notes = site, notes
        self.times: Counter[str] = Counter()  # those that nothing gives a zone, by source, and then _ALL

    def parse(self, columns: Columns, mapping: Mapping) -> None:
        """Parses times and numbers. Give it one source's rows at a time, since each keeps to one way of writing."""
        for name in sorted(columns.keys() & {*TIMES}):
            columns[name] = self._read_times(name, columns[name], mapping)
        for name in sorted(columns.keys() & {*NUMBERS}):
            columns[name] = self._read_numbers(name, columns[name])
        if (written := columns.pop("repeats", None)) is not None:
            repeats = np.fmax(read_numbers(written, whole=True).to_numpy(zero_copy_only=False), 1)
            columns["count"] = pc.multiply(columns["count"].fill_null(1) if "count" in columns else 1.0, repeats)

    def report_zones(self) -> None:
        """Taking times for UTC matters where they meet others that are sure, or people who live elsewhere."""
        zoneless = {source: times for source, times in self.times.items() if source != _ALL}
        if self._site.zones != ["UTC"] or sum(zoneless.values()) < self.times[_ALL]:
            for source, times in zoneless.items():
                cause = f"{source}: times without a zone, taken as UTC (if they are local, set the option source_tz)"
                self._notes.count(cause, times)

    def tidy(self, columns: Columns) -> None:
        """Gives each thing one spelling. The text must be dictionary-encoded."""
        for name in columns.keys() & self._tidiers.keys():
            columns[name] = recode(columns[name], self._tidiers[name](columns[name].dictionary))
        if columns["activity"].null_count:
            columns["activity"] = encode(as_text(columns["activity"]).fill_null("event"))
        if "action" in columns:
            columns["action"] = self._outcomes(columns["action"], columns["activity"])
        if "lat" in columns or "lon" in columns:
            lat, lon = (columns.get(name, pa.nulls(len(columns["user"]), pa.float64())) for name in ("lat", "lon"))
            # Many sources write an unknown place as 0, 0.
            known = pc.or_(pc.not_equal(lat, 0), pc.not_equal(lon, 0))
            columns["lat"], columns["lon"] = pc.if_else(known, lat, None), pc.if_else(known, lon, None)

    def _read_times(self, name: str, written: pa.Array, mapping: Mapping) -> pa.Array:
        zone = mapping.source_tz or self._site.source_tz

        def localise(times: np.ndarray) -> np.ndarray:
            if name == "_time" and not zone:
                self.times[mapping.title] += int(np.isfinite(times).sum())
            return from_wall_clock(times, zone or "UTC")

        seconds = epoch_seconds(written, self._site.dates, self._notes, localise=localise)
        unread = np.isnan(seconds)
        if name == "_time":  # Without that one the row is lost, which the ledger tells.
            self.times[_ALL] += len(unread) - int(unread.sum())
        else:
            self._report_unread(name, written, unread)
        return pa.array(seconds, mask=unread if unread.any() else None)

    def _read_numbers(self, name: str, written: pa.Array) -> pa.Array:
        numbers = read_numbers(written, whole=name not in ("lat", "lon"))
        if name not in _RANGES:
            return numbers
        low, high = _RANGES[name]
        values = np.frombuffer(numbers.buffers()[1], np.float64, len(numbers), 8 * numbers.offset)
        unread = is_valid(numbers) & ~((values >= low) & (values <= high))
        if not unread.any():
            return numbers
        self._report_unread(name, written, unread)
        return pc.if_else(unread, None, numbers)

    def _report_unread(self, name: str, written: pa.Array, unread: np.ndarray) -> None:
        cells = as_text(last_value(as_text(written.filter(unread)))).drop_null()
        if len(cells):
            self._notes.count(f"Values of {name} left out as unreadable or out of range", len(cells), cells[0].as_py())

    def _outcomes(self, action: pa.DictionaryArray, activity: pa.DictionaryArray) -> pa.DictionaryArray:
        """The dictionary of the result is ACTIONS."""
        words = action.dictionary.to_pylist()
        outcomes = list(map(outcome_of, words))
        if None in outcomes:
            for word, outcome, rows in zip(words, outcomes, rows_per_value(action)):
                if not outcome:
                    self._notes.count("Rows whose action is an unknown word, taken as success", rows, word)
        codes = spread(action, [ACTIONS.index(outcome or SUCCESS) for outcome in outcomes], np.int32(0))
        if BLOCKED in outcomes:  # A logon that was blocked has failed.
            logon = spread(activity, mask(pc.equal(activity.dictionary, "logon")), False)
            codes[logon & (codes == ACTIONS.index(BLOCKED))] = ACTIONS.index(FAILURE)
        return pa.DictionaryArray.from_arrays(codes, pa.array(ACTIONS), safe=False)

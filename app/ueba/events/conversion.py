"""Converts fields from the way a source wrote them to their canonical types and spellings."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.declarations import AMOUNTS
from ueba.events.distinct import encode, last_value, recode, rows_per_value, spread
from ueba.events.fields import Field
from ueba.events.mappings import NUMBERS, TIMES
from ueba.events.numbers import read_numbers
from ueba.events.tidy import BUILT_IN_TIDIERS, OUTCOMES, SPELLINGS
from ueba.events.times import epoch_seconds
from ueba.files.columns import as_text, is_valid, mask, name_key
from ueba.notes import Notes

Columns = dict[str, pa.Array]

ACTIONS = SUCCESS, FAILURE, BLOCKED = "success", "failure", "blocked"
_RANGES = {**dict.fromkeys(AMOUNTS, (0, 2**53)), "lat": (-90, 90), "lon": (-180, 180)}


class Converter:
    """A value that cannot be read becomes null, and is counted in `notes`."""

    def __init__(self, dates: str | None, fields: Iterable[Field], notes: Notes) -> None:
        self._tidiers = {**BUILT_IN_TIDIERS, **{field.name: SPELLINGS[field.spelling] for field in fields}}
        self._dates, self._notes = dates, notes

    def parse(self, columns: Columns) -> None:
        """Parses times and numbers. Give it one source's rows at a time, since each keeps to one way of writing."""
        for name in sorted(columns.keys() & {*TIMES, *NUMBERS}):
            read = self._read_times if name in TIMES else self._read_numbers
            columns[name] = read(name, columns[name])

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

    def _read_times(self, name: str, written: pa.Array) -> pa.Array:
        seconds = epoch_seconds(written, self._dates, self._notes)
        unread = np.isnan(seconds)
        if name != "_time":  # Without that one the row is lost, which the ledger tells.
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
        outcomes = [OUTCOMES.get(name_key(word)) for word in words]
        if None in outcomes:
            for word, outcome, rows in zip(words, outcomes, rows_per_value(action)):
                if not outcome:
                    self._notes.count("Rows whose action is an unknown word, taken as success", rows, word)
        codes = spread(action, [ACTIONS.index(outcome or SUCCESS) for outcome in outcomes], np.int32(0))
        if BLOCKED in outcomes:  # A logon that was blocked has failed.
            logon = spread(activity, mask(pc.equal(activity.dictionary, "logon")), False)
            codes[logon & (codes == ACTIONS.index(BLOCKED))] = ACTIONS.index(FAILURE)
        return pa.DictionaryArray.from_arrays(codes, pa.array(ACTIONS), safe=False)

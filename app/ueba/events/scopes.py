"""Evaluates a mapping's lookups and conditions on some rows of a raw batch."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import encode, recode, spread, without
from ueba.events.mappings import Conditions, Fields, Lookup, Mapping
from ueba.events.numbers import read_numbers
from ueba.files.columns import as_array, as_text, characters, is_valid, mask, may_hold, name_key, only_where

# Graylog puts the shipper's name before every field that a Beat sends.
_SHIPPER = re.compile(r"^(?:winlog|file|audit|packet|journal)beat_")
_XML_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}


def field_key(name: str) -> str:
    return _SHIPPER.sub("", name_key(name))


class Header:
    """Finds a field under any spelling of its name. Batches with the same columns share one."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._by_key: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._by_key.setdefault(field_key(name), []).append(index)
        self.find = cache(self._find)

    def _find(self, field: str, prefixes: tuple[str, ...]) -> list[int]:
        found = [index for prefix in prefixes for index in self._by_key.get(name_key(prefix + field), ())]
        if field.startswith("_"):  # Splunk's `_time` is not a vendor's `time`.
            found = [index for index in found if self._names[index].startswith("_")]
        return sorted(found, key=lambda index: self._names[index] != field)


header_of = lru_cache(maxsize=16)(Header)


class Scope:
    """Some rows of a batch, seen through one mapping. Variables are worked out when first asked for."""

    def __init__(self, batch: pa.Table, header: Header, rows: np.ndarray, mapping: Mapping, fields: Fields) -> None:
        self.rows = rows
        self._batch, self._header, self._mapping, self._fields = batch, header, mapping, fields
        self._values: dict[str, pa.Array | None] = {}
        self._coded: dict[str, pa.DictionaryArray] = {}

    def narrow(self, keep: np.ndarray, fields: Fields | None = None) -> Scope:
        rows = self.rows if keep.all() else self.rows[keep]
        scope = Scope(self._batch, self._header, rows, self._mapping, fields or self._fields)
        if rows is self.rows and scope._fields == self._fields:
            scope._values = self._values
        return scope

    def value(self, variable: str) -> pa.Array | None:
        """Returns, for each row, what the first lookup that finds something gives. A lone column keeps its type."""
        if variable not in self._values:
            self._values[variable] = self._first_found(self._fields.get(variable, ()))
        return self._values[variable]

    def output(self, variable: str) -> pa.Array | None:
        """Like `value`, but a lone column keeps its empty texts and dashes, which cost less to drop once encoded."""
        lookups = self._fields.get(variable, ())
        if lookups and not lookups[0].field:
            return pa.DictionaryArray.from_arrays(np.zeros(len(self.rows), np.int32), [lookups[0].result], safe=False)
        plain = all(
            lookup == Lookup(lookup.field) and " + " not in lookup.field for lookup in lookups
        ) and self._mapping.blank == ("-",)
        if plain and variable not in self._values:
            derived = any(self.value(lookup.field[1:]) is not None for lookup in lookups if lookup.field[:1] == "$")
            columns = [
                column for lookup in lookups if lookup.field[:1] != "$" for column in self._columns(lookup.field)
            ]
            if len(columns) == 1 and not derived and (cells := self._cells(columns[0])).null_count < len(cells):
                return cells
        return self.value(variable)

    def holds(self, conditions: Conditions) -> np.ndarray:
        holding = np.ones(len(self.rows), bool)
        for variable, wanted in conditions.items():
            holding &= self._meets(variable, wanted)
            if not holding.any():
                break
        return holding

    def _meets(self, variable: str, wanted: str | bool) -> np.ndarray | bool:
        value = self.value(variable)
        if value is None:
            return wanted is False
        if isinstance(wanted, bool):
            return is_valid(value) == wanted
        if variable not in self._coded:
            self._coded[variable] = encode(value)
        return _coded_matches(self._coded[variable], whole_line(wanted))

    def _first_found(self, lookups: Sequence[Lookup]) -> pa.Array | None:
        found = None
        for lookup in lookups:
            for source in self._sources(lookup):
                if lookup.pattern or lookup.result is not None:
                    source = self._refine(lookup, source, found)
                if source.null_count < len(source):
                    found = source if found is None else pc.coalesce(as_text(found), as_text(source))
                    if not found.null_count:
                        return found
        return found

    def _sources(self, lookup: Lookup) -> list[pa.Array]:
        if not lookup.field:
            return [pa.repeat("", len(self.rows))]
        if lookup.field.startswith("$"):
            value = self.value(lookup.field[1:])
            return [] if value is None else [value]
        if " + " in lookup.field:
            terms = [term for field in lookup.field.split(" + ") for term in self._sources(Lookup(field))[:1]]
            return [reduce(_sum, (read_numbers(term, whole=True) for term in terms))] if terms else []
        return [self._cleaned(self._cells(column)) for column in self._columns(lookup.field)]

    def _columns(self, field: str) -> list[pa.Array]:
        columns = map(self._batch.column, self._header.find(field, self._mapping.prefixes))
        return [as_array(column) for column in columns if column.null_count < len(column)]

    def _cells(self, column: pa.Array) -> pa.Array:
        if len(self.rows) == len(column):
            return column
        if column.null_count and not is_valid(column).take(self.rows).any():
            return pa.nulls(len(self.rows))
        return column.take(self.rows)

    def _cleaned(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_primitive(cells.type) or cells.null_count == len(cells):
            return cells
        if pa.types.is_dictionary(cells.type):
            coded = encode(cells)
            return recode(coded, self._without_blanks(coded.dictionary))
        return self._without_blanks(as_text(cells))

    def _without_blanks(self, text: pa.Array) -> pa.Array:
        return reduce(without, self._mapping.blank, text)

    def _refine(self, lookup: Lookup, source: pa.Array, found: pa.Array | None) -> pa.Array:
        if lookup.pattern is None:
            return pc.if_else(source.is_valid(), lookup.result, None)
        text = as_text(source)
        if found is not None:  # Patterns are dear, so rows that already have a value are spared.
            text = only_where(text, ~is_valid(found))
        if text.null_count == len(text):
            return text
        if lookup.mode == "count":  # In a reduced row, amounts are totals.
            rows, each = self.value("count"), pc.count_substring_regex(text, lookup.pattern)
            return each if rows is None else pc.multiply(each, read_numbers(rows, whole=True).fill_null(1))
        if lookup.result is not None:
            matching = only_where(text, _matches(text, lookup.pattern))
            if lookup.result == "*":
                return matching
            if "\\" in lookup.result:
                return pc.replace_substring_regex(matching, lookup.pattern, lookup.result)
            return pc.if_else(matching.is_valid(), lookup.result, None)
        text = pc.utf8_trim_whitespace(pc.extract_regex(text, with_named_group(lookup.pattern)).flatten()[0])
        if lookup.mode == "xml" and may_hold(text, b"&"):
            for entity, character in _XML_ENTITIES.items():
                text = pc.replace_substring(text, entity, character)
        return self._without_blanks(as_text(text))


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    if len(characters(text)[0]) > 24 * len(text):
        return mask(pc.match_substring_regex(text, pattern))
    return _coded_matches(encode(text), pattern)  # Short values are codes, of which there are few.


def _coded_matches(coded: pa.DictionaryArray, pattern: str) -> np.ndarray:
    if len(coded.dictionary) > 16:
        return spread(coded, mask(pc.match_substring_regex(coded.dictionary, pattern)), False)
    matching = [_value_matches(value, pattern) for value in coded.dictionary.to_pylist()]
    return spread(coded, matching, False) if any(matching) else np.zeros(len(coded), bool)


@lru_cache(maxsize=4096)
def _value_matches(value: str, pattern: str) -> bool:
    """Arrow compiles a pattern at every call, which costs more than matching a batch's few values."""
    return pc.match_substring_regex(value, pattern).as_py()


def _sum(one: pa.Array, other: pa.Array) -> pa.Array:
    return pc.coalesce(pc.add(one, other), one, other)


def whole_line(pattern: str) -> str:
    """A condition ignores case and must match a whole value, which may be any one of a multivalue's."""
    return rf"(?im)^\s*(?:{pattern})\s*$"


@cache
def with_named_group(pattern: str) -> str:
    """Arrow extracts only named groups. A pattern without a group gives all that it matches."""
    named, groups = re.subn(r"(?<![\\\[])\((?!\?)", "(?P<value>", pattern, count=1)
    return named if groups else f"(?P<value>{pattern})"

"""Numbers that a device measured, such as key timings or an embedding, which a field declares by their raw names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.errors import InputError
from ueba.events.fields import Field
from ueba.events.numbers import read_numbers
from ueba.files.columns import as_text, may_hold
from ueba.notes import Notes

MOST_MEASUREMENTS = 1024
_MARK = "__"  # between the field's name and the measurement's, in events and rows


def field_measured(column: str) -> str | None:
    """The field of which a column of events or rows is a measurement, if any."""
    return column.partition(_MARK)[0] if _MARK in column else None


def samples_column(field: str) -> str:
    """In window rows: of how many events the field's measurements are the means."""
    return f"{field}_samples"


def measurements_in(names: Iterable[str], fields: Iterable[Field]) -> dict[str, str]:
    """The columns of events or rows that are these fields' measurements, each with its field."""
    measured = {field.name for field in fields if field.measurements}
    return {name: field for name in names if (field := field_measured(name) or "") in measured}


def read_measurements(raw: pa.Table, rows: np.ndarray, fields: Iterable[Field], notes: Notes) -> dict[str, pa.Array]:
    """Those of the chosen rows. A cell with a list of numbers gives one measurement for each place."""
    columns = {}
    for field in fields:
        for name in raw.column_names if field.measurements else ():
            if name.startswith(field.name + _MARK) or any(fnmatchcase(name, each) for each in field.measurements):
                own = re.sub(r"\W+", "_", name.removeprefix(field.name + _MARK)).strip("_")
                for suffix, numbers in _numbers(as_text(raw[name].take(rows)), name):
                    usable = pc.is_finite(numbers)
                    notes.count(f"Values of {name} left out as they are not numbers", usable.false_count)
                    columns[f"{field.name}{_MARK}{own}{suffix}"] = pc.if_else(usable, numbers, None)
    if len(columns) > MOST_MEASUREMENTS:
        raise _too_many(next(iter(columns)))
    return columns


def _numbers(text: pa.Array, name: str) -> Iterator[tuple[str, pa.Array]]:
    if not may_hold(text, b"\n["):
        yield "", read_numbers(text, whole=False)
        return
    lists = pc.split_pattern_regex(pc.utf8_trim(text, "[] \n"), r"\s*[\n,]\s*")
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    if sizes.max() > MOST_MEASUREMENTS:
        raise _too_many(name)
    numbers, starts = read_numbers(lists.flatten(), whole=False), sizes.cumsum() - sizes
    for place in range(sizes.max()):
        yield f"_{place}", numbers.take(pa.array(starts + place, mask=sizes <= place))


def _too_many(name: str) -> InputError:
    return InputError(f"The events have over {MOST_MEASUREMENTS:,} measurements, such as {name}; declare fewer.")

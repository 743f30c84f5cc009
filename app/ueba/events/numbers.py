"""Reads numbers as logs and spreadsheets write them."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import Column, as_array
from ueba.events.distinct import encode, last_value, without
from ueba.files.columns import as_text, may_hold

_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([,. '\u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def read_numbers(column: Column, *, whole: bool) -> pa.Array:
    """Returns float64, with null for an empty cell and NaN for one that is not a number.

    In a field of `whole` things, such as bytes, 1,234 and 1.234 both mean 1234. In any other they are fractions.
    """
    array = as_array(column)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return array.cast(pa.float64(), safe=False)
    text = as_text(array)
    text = without(text, "-") if may_hold(text, b"-") else text
    with suppress(pa.ArrowInvalid):
        return cast_or_fail_early(text, pa.int64() if whole else pa.float64()).cast(pa.float64(), safe=False)
    coded = encode(text)
    values = as_text(last_value(coded.dictionary))
    plain = pc.match_substring_regex(values, r"^-?\d+(\.\d\d?|\.\d{4,})?$").fill_null(True)
    others = [_number(cell, whole) for cell in values.filter(pc.invert(plain)).to_pylist()]
    numbers = pc.if_else(plain, values, None).cast(pa.float64())
    return pc.replace_with_mask(numbers, pc.invert(plain), pa.array(others, pa.float64())).take(coded.indices)


def cast_or_fail_early(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow builds an error for every cell that fails, which is slow, so a sample goes first."""
    text.take(np.arange(0, len(text), len(text) // 256 + 1)).cast(kind)
    return text.cast(kind)


def _number(text: str, whole: bool) -> float:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if whole and (grouped := _GROUPED.fullmatch(text)):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else np.nan

"""Work on a column's distinct values, which are few where its rows are many."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import Column, as_array
from ueba.files.columns import as_text, lengths, mask, may_hold, only_where


def encode(column: Column) -> pa.DictionaryArray:
    """Returns dictionary-encoded text. An empty cell is a null row, never a value."""
    array = as_array(column)
    if pa.types.is_dictionary(array.type):
        coded = pa.DictionaryArray.from_arrays(array.indices.cast(pa.int32()), array.dictionary, safe=False)
        return recode(coded, array.dictionary)
    coded = (array if array.type == pa.string() else as_text(array)).dictionary_encode()
    return coded if lengths(coded.dictionary).all() else recode(coded, coded.dictionary)


def plain(table: pa.Table) -> pa.Table:
    """Without dictionaries, which differ from batch to batch, and which every piece of a table would carry whole."""
    fields = [each.with_type(pa.string()) if pa.types.is_dictionary(each.type) else each for each in table.schema]
    return table.cast(pa.schema(fields))


def recode(coded: pa.DictionaryArray, values: pa.Array) -> pa.DictionaryArray:
    """Puts `values` in place of the dictionary's, merging those that have become equal."""
    merged = as_text(values).dictionary_encode()
    indices = coded.indices if len(merged.dictionary) == len(values) else merged.indices.take(coded.indices)
    return pa.DictionaryArray.from_arrays(indices, merged.dictionary, safe=False)


def translate(coded: pa.DictionaryArray, function: Callable[[str], str | None]) -> pa.DictionaryArray:
    return recode(coded, pa.array(list(map(function, coded.dictionary.to_pylist())), pa.string()))


def spread(coded: pa.DictionaryArray, per_value: Any, for_null: Any) -> np.ndarray:
    """Returns, for each row, what `per_value` holds for its value."""
    return np.append(np.asarray(per_value, type(for_null)), for_null).take(codes(coded))


def codes(coded: pa.DictionaryArray) -> np.ndarray:
    """Returns each row's place in the dictionary. Null rows get the place after the last."""
    return (coded.indices.fill_null(len(coded.dictionary)) if coded.null_count else coded.indices).to_numpy()


def rows_per_value(coded: pa.DictionaryArray) -> np.ndarray:
    return np.bincount(codes(coded), minlength=len(coded.dictionary) + 1)[:-1]


def without(text: pa.Array, placeholder: str) -> pa.Array:
    if not (lengths(text) == len(placeholder.encode())).any():
        return text
    return only_where(text, ~mask(pc.equal(text, placeholder)))


def last_value(text: pa.Array) -> pa.Array:
    """Trims text. Of a multivalue it keeps the last real one, since Windows names the target after the subject."""
    if may_hold(text, b"\n"):
        text = pc.replace_substring_regex(pc.replace_substring_regex(text, r"(\s*\n-?)+\s*$", ""), r"(?s)^.*\n", "")
    trimmed = pc.utf8_trim_whitespace(text)
    return without(trimmed, "-")

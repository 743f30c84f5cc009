from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ueba.arrays.grouping import totals
from ueba.features import tallies
from ueba.features.columns import OTHERS
from ueba.features.tallies import TallyWriter, parse

NAME = st.text('ab;=%3B25"\n\r é\\', min_size=1, max_size=5)


def write(rows):
    names = sorted({name for row in rows for name in row})
    pairs = [(place, names.index(name), row[name]) for place, row in enumerate(rows) for name in sorted(row)]
    return TallyWriter(pa.array(names, pa.string())).column(len(rows), *np.array(pairs, np.int64).reshape(-1, 3).T)


def read(column):
    parsed, rows = parse(column), [{} for _ in range(len(column))]
    assert parsed.names == sorted(set(parsed.names))
    for row, code, count in zip(*parsed[:3]):
        rows[row][parsed.names[code]] = count
    return rows


@given(st.lists(st.dictionaries(NAME, st.integers(1, 10**15), max_size=4), max_size=6), st.sampled_from([1, 3, 1000]))
def test_any_names_are_read_back_as_written(rows, block):
    with mock.patch.object(tallies, "_BLOCK_PAIRS", block):
        column = write(rows)
    assert read(column) == rows
    assert not set("".join(column.drop_null().to_pylist())) & set('"\r\n')


def test_past_the_limit_the_rarest_names_are_summed(monkeypatch):
    monkeypatch.setattr(tallies, "MAX_NAMES", 2)
    rows = [{"a": 1, "b": 2, "c": 2, "d": 9}, {}, {"a": 1, "b": 1}]
    assert write(rows).to_pylist() == ["b=2;d=9;(others)=3", None, "a=1;b=1"]


def test_no_name_can_pass_for_the_remainder():
    assert OTHERS not in parse(write([{OTHERS: 5}])).names


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        (pa.array(["", None, "a=2;"]), [{}, {}, {"a": 2}]),
        (pa.array(["a;b=x;c=3"]), [{"a": 1, "b=x": 1, "c": 3}]),
        (pa.array(["a=2", None]).dictionary_encode(), [{"a": 2}, {}]),
        (pa.chunked_array([["b=1"], [], ["a=1;b=2"]]), [{"b": 1}, {"a": 1, "b": 2}]),
        (pa.nulls(2), [{}, {}]),
    ],
)
def test_columns_as_other_tools_hand_them_back(column, rows):
    assert read(column) == rows


@pytest.mark.parametrize("large", [7, 2**61])
def test_totals_of_keys_too_large_to_pack(large):
    keys, counts = totals(np.array([large, 1, large]), np.array([100, 2, 100], np.int8))
    assert (keys.tolist(), counts.tolist()) == ([1, large], [2, 200])

import csv
import re
import stat

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ueba.errors import OptionError, StoreError
from ueba.files.reading import read_table
from ueba.files.writing import atomic_write, write_table
from ueba.notes import Notes

cells = st.text("=+-@'\";,\t\r\n 1a`é", min_size=1, max_size=6)


@given(texts=st.lists(cells, min_size=1, max_size=5), suffix=st.sampled_from([".csv", ".tsv"]))
def test_no_cell_starts_a_formula_and_all_read_back_unchanged(tmp_path_factory, texts, suffix):
    path = tmp_path_factory.getbasetemp() / f"out{suffix}"
    table = pa.table({"user": texts, "-dash": texts[::-1]})
    write_table(table, path)
    with path.open(newline="") as file:
        for row in csv.reader(file, delimiter="," if suffix == ".csv" else "\t"):
            for cell in ";".join(row).split(";"):
                assert not re.match(r"\s*[=+\-@]|[\t\r]", cell) or re.fullmatch(r"-|[+-]?1+(\n[+-]?1+)*", cell)
    assert read_table(path, Notes()).equals(table)


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.json", "a.jsonl.zst", "a.ndjson"])
def test_text_formats_keep_every_digit_and_multivalue(tmp_path, name):
    numbers = [1_772_445_600.123456, -0.1, 1e-30]
    table = pa.table(
        {"_time": numbers, "tags": [["-a", "b"], [], None], "user": pa.array(["007"] * 3).dictionary_encode()}
    )
    write_table(table, tmp_path / name)
    read = read_table(tmp_path / name, Notes()).to_pydict()
    assert (list(map(float, read["_time"])), read["tags"], read["user"]) == (
        numbers,
        ["-a\nb", None, None],
        ["007"] * 3,
    )


def test_a_table_without_rows_keeps_its_columns(tmp_path):
    for name in ("a.csv", "a.parquet"):
        write_table(pa.table({"_time": [1], "user": ["a"]})[:0], tmp_path / name)
        assert read_table(tmp_path / name, Notes()).to_pydict() == {"_time": [], "user": []}


def test_json_has_no_nan(tmp_path):
    write_table(pa.table({"x": [float("nan")]}), tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == '{"x": null}\n'


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    write_table(pa.table({"user": ["a"]}), tmp_path / "out.csv")
    assert stat.S_IMODE((tmp_path / "out.csv").stat().st_mode) == 0o600


def test_an_unusable_name_is_refused(tmp_path):
    with pytest.raises(StoreError, match="writable folder"):
        write_table(pa.table({"user": ["a"]}), tmp_path / "missing" / "out.csv")
    with pytest.raises(OptionError, match=r"end its name in \.csv"):
        write_table(pa.table({"user": ["a"]}), tmp_path / "out.xlsx")

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.splunk.double.process import read_rows, write_rows
from ueba.errors import InputError
from ueba.splunk import chunks

TEXTS = st.text(alphabet='$;",\n\r\\ a0é😀', min_size=1, max_size=6)
ROWS = st.lists(
    st.dictionaries(st.sampled_from(["a", "b c", 'd"']), TEXTS | st.lists(TEXTS, min_size=2, max_size=3), min_size=1),
    min_size=1,
    max_size=6,
)


@given(ROWS, ROWS)
def test_any_text_and_multivalues_come_back_unchanged_across_chunks(first, second):
    tables = [
        chunks.decode(write_rows(rows, sorted({name for row in rows for name in row}))) for rows in (first, second)
    ]
    assert read_rows(chunks.encode(chunks.concat(tables))) == first + second


def test_the_twin_wins_over_the_plain_cell():
    table = chunks.decode(b'f,__mv_f\n"stale","$a$$;$$b$;$WS1$$$"\nalone,\n,\n')
    assert table["f"].to_pylist() == [["a$;$b", "WS1$"], ["alone"], None]


def test_names_that_look_like_other_things_stay_text():
    assert chunks.decode(b"user,n\n007,1\nNA,2\nnull,3\n")["user"].to_pylist() == ["007", "NA", "null"]


@pytest.mark.parametrize("body", [b"", b"\n", b"a,__mv_a\n"])
def test_a_chunk_may_have_no_rows(body):
    assert len(chunks.decode(body)) == 0


def test_typed_columns_are_written_as_splunk_reads_them():
    table = pa.table(
        {
            "_time": [1799999999.25, 1800000000.0],
            "score": pa.array([0.5, float("nan")], pa.float32()),
            "flag": [True, None],
            "user": pa.array(["a", "b"]).dictionary_encode(),
            "shares": [[0.75, 0.25], None],
        }
    )
    assert read_rows(chunks.encode(table)) == [
        {"_time": "1799999999.25", "score": "0.5", "flag": "1", "user": "a", "shares": ["0.75", "0.25"]},
        {"_time": "1800000000", "user": "b"},
    ]


def test_a_ragged_chunk_is_refused():
    with pytest.raises(InputError, match="not CSV"):
        chunks.decode(b"a,b\n1,2,3\n")


def test_a_cell_of_several_megabytes_arrives_whole():
    long = "line\n" * 2**20
    assert chunks.decode(write_rows([{"a": "1"}, {"a": long}], ["a"]))["a"].to_pylist() == ["1", long]

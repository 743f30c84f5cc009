"""Patterns that run once for each shape give what they would give row by row."""

import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.events.support import NOON, normalise, table
from ueba.events.patterns import Values
from ueba.events.site import Site

WORDS = st.sampled_from(["port", "22", "47", "10.0.0.5", "10.1.2.7", "é", "", "from", "x" * 900])
LINES = st.lists(st.none() | st.lists(WORDS, max_size=6).map(" ".join), min_size=1, max_size=40)
PATTERNS = [r"port(?P<a> \d{2} ?)", r"(?P<a>é.*)", r"(?P<a>[0-9.]+)$", r"(?P<a>22)", r"(?P<a>[0-4]+)", r"(?P<a>\x32)"]


def by_hand(lines, pattern, part):
    matches = (line and re.search(pattern, line) for line in lines)
    return [(match and part(match).strip()) or None for match in matches]


@pytest.mark.parametrize("pattern", PATTERNS)
@given(lines=LINES, data=st.data())
def test_any_rows_of_any_cut_agree_with_python(pattern, lines, data):
    rests = by_hand(lines, r"^\S* ", lambda match: match.string[match.end() :])
    rows = np.array(data.draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=40)))
    whole = Values(pa.array(["sliced off", *lines], pa.string())[1:])
    for values, texts in ((whole, lines), (whole.after(r"(?P<a>^\S* )").take(rows), [rests[row] for row in rows])):
        caught = by_hand(texts, pattern, lambda match: match["a"])
        assert values.groups(pattern)["a"].text.to_pylist() == caught
        assert values.matches(pattern).tolist() == [bool(each) for each in caught]


def test_a_rule_that_changes_a_variable_changes_those_that_read_it():
    mapping = """
    [door]
    when = { user = true }
    fields = { card = ["card"], user = ['$card ~ of (.*)'], kind = ["kind"] }
    rules = [{ when = { kind = "guest" }, card = ["pass"] }, {}]
    """
    row = {"_time": NOON, "card": "card of ann", "pass": "pass of bo"}
    events = normalise([table([{**row, "kind": "guest"}, {**row, "kind": "staff"}])], Site(mappings=[mapping]))
    assert [event["user"] for event in events] == ["bo", "ann"]

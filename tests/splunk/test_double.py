"""The double is worth something only if it has Splunk's traps and refuses what it does not know."""

import pytest

from tests.splunk.double.splunkd import Splunkd
from tests.splunk.double.syntax import SplError


@pytest.fixture(scope="module")
def splunkd():
    with Splunkd(now=100_000) as running:
        running.indexes.add(
            "main",
            [
                {"_time": 90_000, "user": "Ana", "to": ["x", "y"], "bytes": 10},
                {"_time": 95_000, "user": "bo", "bytes": 5, "_indextime": 99_000},
                {"_time": 96_000, "user": "cy", "_indextime": 200_000},
            ],
        )
        yield running


@pytest.mark.parametrize(
    ("spl", "expected"),
    [
        ("user=* | table user", [{"user": "bo"}, {"user": "Ana"}]),
        ("user=ana OR user=bo bytes=5 | table user", [{"user": "bo"}]),
        ("user=* _index_earliest=98000 | table user", [{"user": "bo"}]),
        ("user=* | stats sum(bytes) as b by to", [{"to": "x", "b": "10"}, {"to": "y", "b": "10"}]),
        ("user=bo | bin _time span=1d | table _time", [{"_time": "18000"}]),
        ('user=* | where to!="x" OR missing<3 | table user', [{"user": "Ana"}]),
        (r'| makeresults | eval a="x\" | delete", b=2+3*4 | table a b', [{"a": 'x" | delete', "b": "14"}]),
    ],
)
def test_it_answers_as_splunk_does(splunkd, spl, expected):
    assert splunkd.search(spl) == expected


@pytest.mark.parametrize(
    "spl",
    [
        "user=* | invented",
        "user=* | eval a=invented(1)",
        "user=* | eval a=(1",
        "user=* | stats invented(bytes)",
        "user=* | dedup consecutive=true user",
        'user="open',
        "keyword",
        "`no_such_macro`",
        "user=* | makeresults",
        "| stats count",
    ],
)
def test_it_rejects_what_it_does_not_implement(splunkd, spl):
    with pytest.raises(SplError):
        splunkd.search(spl)

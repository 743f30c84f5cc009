import itertools
import random

import pytest

from tests.graylog.double import TOKEN
from ueba.errors import ModelError
from ueba.graylog.client import Graylog
from ueba.graylog.cursor import STRETCHES_PER_TIER, Cursor
from ueba.graylog.fields import Fields
from ueba.graylog.messages import Messages
from ueba.graylog.search import HOUR_MS
from ueba.graylog.state import FACTS, State
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

START = 1_767_225_600_000


class Reader:
    """Reads as a new process would each time, from what was last committed."""

    def __init__(self, double, late=100 * HOUR_MS):
        self.double, self.late, self.store, self.numbers = double, late, Store(MemoryBackend()), itertools.count()

    def arrive(self, *times, **fields):
        events = [{"_time": (START + time) / 1000, "n": next(self.numbers), **fields} for time in times]
        self.double.add(events)
        return [event["n"] for event in events]

    def read(self, until, poll=0, pages=None, query="*"):
        state = State(self.store.checkpoint("m", "c"))
        cursor = Cursor(
            state, Messages(Graylog(self.double.url, TOKEN), Fields(["n"]), (), query, 10), START, self.late
        )
        tables = list(itertools.islice(itertools.chain(cursor.late(poll), cursor.onward(START + until)), pages))
        if pages is None:
            cursor.forget()
        self.store.save_checkpoint("m", "c", state.saved, state.changes(), {})
        return sorted(int(n) for table in tables if table.num_rows for n in table["n"].to_pylist())


@pytest.mark.parametrize("seed", range(4))
def test_each_message_comes_once_whatever_the_lateness_and_wherever_reading_stops(any_graylog, seed):
    rng, reader, sent, got, now = random.Random(seed), Reader(any_graylog), [], [], 0
    for _ in range(14):
        now += rng.choice([5, 20_000, 2 * HOUR_MS])
        crowded = [rng.randrange(now)] * rng.choice([0, 0, 3, 25])
        sent += reader.arrive(*crowded, *(rng.randrange(now + 10) for _ in range(rng.choice([0, 2, 20]))))
        got += reader.read(now, pages=rng.choice([1, 2, 4, None]))
    got += reader.read(now + 10)
    assert sorted(got) == sent
    assert reader.read(now + 20) == []


def test_a_message_that_was_forwarded_twice_comes_once(graylog):
    reader = Reader(graylog)
    reader.arrive(5, 5, gl2_message_id="SAME")
    assert reader.read(10) == [0]
    reader.arrive(5, gl2_message_id="SAME")
    assert reader.read(10) == []


def test_an_unchanged_past_is_not_read_again(graylog):
    reader = Reader(graylog)
    reader.arrive(*range(0, 9000, 100))
    reader.read(9000)
    searched, search = [], graylog.index.search
    graylog.index.search = lambda *request: searched.append(search(*request)) or searched[-1]
    assert reader.read(9000) == []
    assert searched
    assert not any(searched)


def test_older_stretches_are_checked_less_often(graylog):
    reader = Reader(graylog)
    reader.arrive(*range(9 * (STRETCHES_PER_TIER + 4)))
    reader.read(1000)
    old, recent = reader.arrive(0, 999)
    assert (reader.read(1000, poll=1), reader.read(1000, poll=2)) == ([recent], [old])


def test_lateness_is_measured_from_the_newest_event_and_not_from_a_finding_or_the_clock(graylog):
    reader = Reader(graylog, late=HOUR_MS)
    reader.arrive(0)
    reader.arrive(900 * HOUR_MS, ueba_score=0.9)
    assert reader.read(1000 * HOUR_MS) == [0]
    late = reader.arrive(5)
    assert reader.read(1001 * HOUR_MS) == late


def test_what_is_remembered_stays_bounded(graylog):
    reader, sizes = Reader(graylog, late=3 * HOUR_MS), []
    for hour in range(1, 30):
        reader.arrive(*(hour * HOUR_MS - n for n in range(1, 9)))
        reader.read(hour * HOUR_MS)
        sizes.append(len(reader.store.checkpoint("m", "c").names))
    assert sizes[-1] == sizes[9] <= 5


def test_a_changed_query_brings_only_what_the_old_one_missed(graylog):
    reader = Reader(graylog)
    first, second = reader.arrive(1, 2, 3, user="a"), reader.arrive(2, user="b")
    assert (reader.read(10, query="user:a"), reader.read(10, query="user:b")) == (first, second)


def test_state_of_a_later_release_is_refused():
    saved = Store(MemoryBackend()).save_checkpoint("m", "c", None, {FACTS: b'{"format": 2}'}, {})
    with pytest.raises(ModelError, match="later release"):
        State(saved)


def test_a_cap_on_time_ranges_that_comes_later_stops_nothing(graylog):
    reader = Reader(graylog)
    reader.arrive(0, 20 * HOUR_MS)
    reader.read(24 * HOUR_MS)
    graylog.longest_range_ms = 2 * HOUR_MS
    late = reader.arrive(5 * HOUR_MS)
    assert reader.read(24 * HOUR_MS) == late

"""Rows are order-free and mergeable, and agree with counting by hand."""

from collections import Counter, defaultdict
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.features.events import MONDAY, build, canonical, event
from ueba.events.site import Site
from ueba.features import columns, summary, windows
from ueba.features.builder import FeatureBuilder
from ueba.features.tallies import parse
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.simulate.company import Company

AMOUNTS = ("bytes", "links")
EVENT = st.fixed_dictionaries(
    {
        "_time": st.builds(
            lambda start, offset: MONDAY + start + offset / 4,
            st.sampled_from([0, 9 * HOUR, DAY - 450]),
            st.integers(0, 4 * 900),
        ),
        "user": st.sampled_from(["ana", "bo", "žofie"]),
        "activity": st.sampled_from(["logon", "email_sent", "badge"]),
    },
    optional={
        "action": st.sampled_from(["success", "failure", "blocked"]),
        "dest": st.sampled_from(["a", "b", "c;d=1"]),
        "recipient_domain": st.sampled_from(["x.example", "x.example;y.example"]),
        "bytes": st.integers(0, 10**12),
        "links": st.integers(0, 3),
        "threat": st.booleans(),
        "sensitivity": st.integers(1, 5),
    },
)
# Echoes make like events, which independent draws seldom would.
EVENTS = st.lists(st.tuples(EVENT, st.lists(st.integers(1, 600), max_size=3)), min_size=1, max_size=12).map(
    lambda drawn: [{**one, "_time": one["_time"] + delay} for one, echoes in drawn for delay in (0, *echoes)]
)
SPANS = st.sampled_from([900, HOUR, DAY])


@pytest.mark.parametrize("level", ["window", "event"])
@given(events=EVENTS, span=SPANS, merge_after=st.sampled_from([1, 2000, 10**9]), data=st.data())
def test_order_and_batch_borders_leave_no_trace(level, events, span, merge_after, data):
    shuffled = data.draw(st.permutations(events))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(events)), max_size=8)))
    if data.draw(st.booleans(), label="in order of time"):
        shuffled.sort(key=lambda one: one["_time"], reverse=data.draw(st.booleans()))
    batches = [shuffled[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(events)])]
    with mock.patch.object(windows, "_UNMERGED_SIZE", merge_after), mock.patch.object(summary, "_PERIOD_SIZE", 1):
        in_pieces = build(*batches, level=level, span=span)
    assert in_pieces == build(events, level=level, span=span)


@given(EVENTS, SPANS, st.integers(1, 3))
def test_rows_reduced_on_indexers_give_the_same_features(events, span, indexers):
    assert build(*(reduced(events[start::indexers]) for start in range(indexers)), span=span) == build(
        events, span=span
    )


def reduced(events):
    """As `bin _time span=15m | stats count, min(_time), max(_time), sum(...) by` everything else."""
    groups = defaultdict(list)
    for one in events:
        key = {name: value for name, value in one.items() if name not in AMOUNTS} | {"_time": one["_time"] // 900 * 900}
        groups[frozenset(key.items())].append(one)
    rows = []
    for key, alike in groups.items():
        times = [one["_time"] for one in alike]
        sums = {name: sum(one.get(name, 0) for one in alike) for name in AMOUNTS if any(name in one for one in alike)}
        rows.append({**dict(key), **sums, "count": len(alike), "first_time": min(times), "last_time": max(times)})
    return rows


@given(EVENTS, SPANS)
def test_counts_amounts_and_tallies_equal_those_made_by_hand(events, span):
    expected = Counter()
    for one in events:
        row, kind = (one["_time"] // span * span, one["user"]), columns.kind_of(one["activity"], one.get("action"))
        expected[row, columns.count_column(kind)] += 1
        expected[row, columns.amount_column(kind, "bytes")] += one.get("bytes", 0)
        expected[row, columns.hours_column(kind), f"{int(one['_time'] % DAY // HOUR):02}"] += 1
        expected[row, columns.values_column(kind, "dest"), one.get("dest")] += "dest" in one
        for domain in filter(None, one.get("recipient_domain", "").split(";")):
            expected[row, columns.values_column(kind, "recipient_domain"), domain] += 1

    rows, found = build(events, span=span), Counter()
    keys = list(zip(rows["_time"].to_pylist(), rows["user"].to_pylist()))
    for kind in columns.kinds_in(rows.column_names):
        for name in {columns.count_column(kind), columns.amount_column(kind, "bytes")} & set(rows.column_names):
            found.update({(key, name): value for key, value in zip(keys, rows[name].to_pylist())})
    for name in (name for name in rows.column_names if name.endswith(("_hours", "_dest", "_domain"))):
        tallies = parse(rows[name])
        found.update({(keys[row], name, tallies.names[code]): count for row, code, count in zip(*tallies[:3])})
    assert +found == +expected


def test_memory_does_not_grow_with_events_that_add_no_output(monkeypatch):
    monkeypatch.setattr(windows, "_UNMERGED_SIZE", 10_000)
    rows, batch = windows.WindowRows(Site(), Notes(), DAY), canonical([event(n, dest=f"h{n % 9}") for n in range(500)])
    for _ in range(200):
        rows.add(batch)
        assert sum(part.size for part in rows._parts) < 12_000
    assert rows.finish({})["num_logins"].to_pylist() == [100_000]


@pytest.mark.parametrize("span", [900, DAY])
def test_a_company_gives_the_same_rows_in_order_and_shuffled(monkeypatch, span):
    """Enough names and cells to outgrow the narrow integer types that small examples stay within."""
    events = Company(people=150, days=12).events()
    shuffled = events.take(np.random.default_rng(0).permutation(len(events)))

    def rows(table, size):
        builder = FeatureBuilder(Site(), Notes(), span=span)
        for start in range(0, len(table), size):
            builder.add_canonical(table.slice(start, size))
        return builder.finish()

    whole = rows(events, len(events))
    monkeypatch.setattr(windows, "_UNMERGED_SIZE", 50_000)
    monkeypatch.setattr(summary, "_PERIOD_SIZE", 10_000)
    assert rows(events, 300) == rows(shuffled, 5000) == whole

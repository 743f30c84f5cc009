from datetime import datetime

import numpy as np
import pyarrow as pa

from tests.features.events import MONDAY, build, canonical, event, only_row
from ueba.events.clock import utc_offsets
from ueba.events.site import Site
from ueba.features.access import EventRows
from ueba.notes import Notes
from ueba.options import HOUR


def test_access_events_and_commands_become_rows_and_the_rest_are_counted():
    notes = Notes()
    events = [event(3, "privilege"), event(2, "process", command="id"), event(1, "web"), event(0, "password_reset")]
    assert build(events, level="event", notes=notes)["activity"].to_pylist() == [
        "password_reset",
        "process",
        "privilege",
    ]
    assert [note.count for note in notes] == [1]


def test_a_row_keeps_the_event_and_adds_what_needs_no_history():
    row = only_row(event(9.5 * HOUR, "access", dest="vault", sensitivity=5, bytes=70), level="event")
    assert (row["_time"], row["dest"]) == (MONDAY + 9.5 * HOUR, "vault")
    assert (row["hour"], row["day_of_week"], row["is_weekend"]) == (9.5, 0, 0)
    assert (row["target_system_sensitivity_score"], row["bytes_transferred"]) == (5, 70)


def test_the_clock_is_the_persons_own():
    site = Site(people=pa.table({"user": ["ana"], "group": ["Sales"], "tz": ["America/St_Johns"]}))
    row = only_row(event(HOUR), level="event", site=site)
    assert (row["group"], row["hour"], row["day_of_week"], row["is_weekend"]) == ("Sales", 21.5, 6, 1)


def test_offsets_change_at_the_very_second_that_clocks_do():
    change = datetime.fromisoformat("2026-03-29T01:00+00:00").timestamp()
    zones = pa.array(["Europe/Berlin", "Europe/Berlin", None])
    assert utc_offsets(np.array([change - 1, change, change]), zones).tolist() == [HOUR, 2 * HOUR, 0]


def test_no_access_events_give_no_rows():
    rows = build([event(0, "web")], level="event")
    assert len(rows) == 0
    assert {"_time", "user", "activity", "hour"} <= set(rows.column_names)


def test_late_renames_merge_users_and_drop_outsiders():
    rows = EventRows(Site(), Notes())
    rows.add(canonical([event(), event(1, user="stranger"), event(2, user="corp\\ana")]))
    assert rows.finish({"corp\\ana": "ana", "stranger": None})["user"].to_pylist() == ["ana", "ana"]

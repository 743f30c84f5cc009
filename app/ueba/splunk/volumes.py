"""How much of each activity came in on each day, and which have stopped coming."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import numbers
from ueba.features.columns import count_column, kinds_in
from ueba.options import DAY

USERS, UNSCORED = "(users)", "(unscored)"
# Users do things in bursts, so absence is judged by how many would have done a thing, not by how often.
SURELY_MISSED_USERS = 20
FEWEST_DAYS = 3


class Activity(NamedTuple):
    kind: str
    last_day: int
    is_silent: bool


def daily_volumes(rows: pa.Table) -> dict[int, dict[str, int]]:
    """For each day of scored window rows: how many users did each kind of thing, were active, and went unscored."""
    kinds = kinds_in(rows.column_names)
    flags = {kind: pc.greater(rows[count_column(kind)].cast(pa.float64()), 0) for kind in kinds}
    flags[USERS] = rows["user"].is_valid()
    flags[UNSCORED] = pc.starts_with(rows["ueba_status"], "unscored")
    days = pa.array(numbers(rows, "_time") // DAY * DAY)
    return {
        int(day): {name: pc.sum(flag.filter(pc.equal(days, day))).as_py() or 0 for name, flag in flags.items()}
        for day in days.unique().to_pylist()
    }


def activities(days: Mapping[int, Mapping[str, int]]) -> list[Activity]:
    """An activity is silent if, at its usual share of the users who were active since, many would have done it."""
    seen = {kind for volumes in days.values() for kind, users in volumes.items() if users}
    found = []
    for kind in sorted(seen - {USERS, UNSCORED}):
        last_day = max(day for day, volumes in days.items() if volumes.get(kind))
        until_then = [volumes for day, volumes in days.items() if day <= last_day]
        shares = sorted(volumes.get(kind, 0) / volumes[USERS] for volumes in until_then)
        users_since = sum(volumes[USERS] for day, volumes in days.items() if day > last_day)
        usual_share = shares[len(shares) // 2] if len(shares) >= FEWEST_DAYS else 0
        found.append(Activity(kind, last_day, usual_share * users_since >= SURELY_MISSED_USERS))
    return found

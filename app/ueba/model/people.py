"""What the training rows said of each person, for later rows that were made without the list of people."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import with_columns
from ueba.arrays.frames import lookup
from ueba.arrays.runs import Runs
from ueba.baselines.batch import USER

# Each with the value that rows have when nothing is known.
_TRAITS = {"group": "everyone", "tz": "UTC", "priority": 1.0, "end_date": np.nan}


def latest_people(prepared: pa.Table) -> pa.Table:
    """One row for each user, in the same order."""
    users = Runs.of(prepared[USER].to_numpy())
    names = [name for name in (USER, *_TRAITS) if name in prepared.column_names]
    return prepared.select(names).take(users.starts + users.lengths - 1)


def completed(prepared: pa.Table, people: pa.Table) -> pa.Table:
    """Rows that have neither a group nor a time zone take their user's from `people`, with the other traits."""
    names = prepared.column_names
    bare = _wanting(prepared, "group")
    if not bare.any() or not (bare := bare & _wanting(prepared, "tz")).any():
        return prepared
    place = lookup(people[USER].to_numpy(), np.arange(len(people)), prepared[USER].to_numpy(), -1)
    known = bare & (place >= 0)
    traits = people.take(np.where(known, place, 0))
    filled = {
        name: pc.if_else(known & _wanting(prepared, name), traits[name], prepared[name] if name in names else None)
        for name in _TRAITS
        if name in people.column_names
    }
    return with_columns(prepared, filled)


def _wanting(prepared: pa.Table, name: str) -> np.ndarray:
    """Which rows say nothing of this trait."""
    if name not in prepared.column_names:
        return np.ones(len(prepared), bool)
    return (
        pc.equal(prepared[name], _TRAITS[name]).fill_null(True).to_numpy()
        | pc.is_null(prepared[name], nan_is_null=True).to_numpy()
    )

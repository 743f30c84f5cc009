"""The rows that training fits on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ueba.arrays.runs import Runs
from ueba.baselines.history import TIME, USER
from ueba.options import DAY

_SETTLING_DAYS = 21
_FEWEST_USERS = 20


@dataclass
class Sample:
    """`table` is sorted by user, and `users` are its users' hashes.

    Before a user's `settled_from` time everything looks new, so their rows say nothing of what is rare.
    """

    table: pa.Table
    users: np.ndarray
    settled_from: np.ndarray

    @classmethod
    def whole(cls, table: pa.Table) -> Sample:
        users, days = np.unique(table[USER].to_numpy()), np.unique(table[TIME].to_numpy() // DAY)
        return cls(table, users, np.full(len(users), days[min(_SETTLING_DAYS, len(days) // 3)] * DAY))

    def within(self, rows: int) -> Sample:
        """The first users by hash, which is a seeded draw. Of a very busy user it takes the newest rows."""
        if len(self.table) <= rows:
            return self
        users, time = Runs.of(self.table[USER].to_numpy()), self.table[TIME].to_numpy()
        lengths = np.minimum(users.lengths, rows // min(_FEWEST_USERS, len(users.lengths)))
        starts = users.starts + users.lengths - lengths
        settled_from = np.where(lengths < users.lengths, time[starts + lengths // 3], -np.inf)
        chosen = np.cumsum(lengths) - lengths < rows
        taken = Runs(lengths * chosen)
        table = self.table.take(starts[taken.of_row] + taken.rank)
        return Sample(table, self.users[chosen], np.maximum(self.settled_from, settled_from)[chosen])

    def settled(self, table: pa.Table) -> np.ndarray:
        """Which of these rows, all of sampled users, follow their user's first days."""
        return table[TIME].to_numpy() >= self.settled_from[np.searchsorted(self.users, table[USER].to_numpy())]

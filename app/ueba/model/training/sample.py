"""The rows that training fits on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ueba.arrays.compact import widened
from ueba.arrays.runs import Runs
from ueba.baselines.history import TIME, USER
from ueba.options import DAY

_SETTLING_DAYS = 21
_FEWEST_USERS = 20


def quotas(lengths: np.ndarray, rows: int) -> np.ndarray:
    """How many of each user's rows to take: the first users by hash, which is a seeded draw, and part of a busy one."""
    if lengths.sum() <= rows:
        return lengths
    lengths = np.minimum(lengths, rows // min(_FEWEST_USERS, len(lengths)))
    return lengths * (np.cumsum(lengths) - lengths < rows)


@dataclass
class Sample:
    """`table` is sorted by user, and `users` are its users' hashes.

    Before a user's `settled_from` time everything looks new, so their rows say nothing of what is rare.
    """

    table: pa.Table
    users: np.ndarray
    settled_from: np.ndarray

    @classmethod
    def whole(cls, table: pa.Table, days: np.ndarray) -> Sample:
        """`days` are the UTC days on which anyone in the company has a row."""
        users = np.unique(table[USER].to_numpy())
        return cls(table, users, np.full(len(users), days[min(_SETTLING_DAYS, len(days) // 3)] * DAY))

    @classmethod
    def joined(cls, parts: Iterable[Sample]) -> Sample:
        tables, users, settled_from = zip(*((part.table, part.users, part.settled_from) for part in parts))
        return cls(pa.concat_tables(tables).combine_chunks(), np.concatenate(users), np.concatenate(settled_from))

    def within(self, rows: int) -> Sample:
        return self.newest(quotas(Runs.of(self.table[USER].to_numpy()).lengths, rows))

    def newest(self, lengths: np.ndarray) -> Sample:
        """So many of each user's rows."""
        if lengths.sum() == len(self.table):
            return replace(self, table=widened(self.table))
        users, time, chosen = Runs.of(self.table[USER].to_numpy()), self.table[TIME].to_numpy(), lengths > 0
        starts = users.starts + users.lengths - lengths
        settled_from = np.where(lengths < users.lengths, time.take(starts + lengths // 3, mode="clip"), -np.inf)
        taken = Runs(lengths)
        table = widened(self.table.take(starts[taken.of_row] + taken.rank))
        return Sample(table, self.users[chosen], np.maximum(self.settled_from, settled_from)[chosen])

    def settled(self, table: pa.Table) -> np.ndarray:
        """Which of these rows, all of sampled users, follow their user's first days."""
        return table[TIME].to_numpy() >= self.settled_from[np.searchsorted(self.users, table[USER].to_numpy())]

"""What each group's members do, for reasons such as "in Sales, on 3% of days"."""

from __future__ import annotations

import numpy as np

from ueba.arrays.frames import Frame
from ueba.arrays.runs import Runs
from ueba.signals.observer import Step


class PeerTally:
    """Sums by group and signal. The last of the `groups` holds users with no group, and stands for the company."""

    def __init__(self, groups: int, signals: int) -> None:
        self._sums = np.zeros((5, groups, signals))

    def add(self, step: Step, group: np.ndarray) -> None:
        """Takes all the rows of some users, and each user's group."""
        batch, present = step.batch, step.observation.present_and_scaled[0]
        active = batch.days.reduce(np.logical_or, present)
        totals = batch.runs.reduce(np.add, np.where(present, step.observation.observed, 0))
        own_days = Runs.of(batch.member[batch.days.starts])
        having = own_days.reduce(np.add, active.astype(np.int32))
        added: tuple[np.ndarray | int, ...] = (
            1,
            batch.runs.lengths[:, None],
            totals,
            own_days.lengths[:, None],
            having,
        )
        for sums, own in zip(self._sums, added):
            np.add.at(sums, group, own)

    def absorb(self, other: PeerTally) -> None:
        self._sums += other._sums

    def result(self) -> Frame:
        """Each group's `members`, the `share` of their days that had a signal, and its `mean` over all their rows."""
        with_company = np.concatenate([self._sums[:, :-1], self._sums.sum(axis=1, keepdims=True)], axis=1)
        members, rows, totals, days, having = with_company
        return {"members": members[:, 0], "share": having / np.maximum(days, 1), "mean": totals / np.maximum(rows, 1)}

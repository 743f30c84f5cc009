"""What training needs to know of every user, where it fits on only a few."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ueba.arrays.frames import Frame, concat
from ueba.arrays.runs import Runs
from ueba.baselines.company import Company
from ueba.baselines.history import TIME, USER
from ueba.model.training.groups import mean_signals
from ueba.options import DAY
from ueba.scoring.pipeline import Pipeline
from ueba.signals.context import Context
from ueba.signals.operators.hours import hours_by_user


@dataclass
class Roster:
    """Users in order of their hash, with their latest traits as `people`.

    `facts` has each one's `rows`, active `days`, `first` and `last` time, `hours` and, to learn groups from, `means`.
    """

    people: pa.Table
    facts: Frame

    @classmethod
    def of(cls, table: pa.Table, pipeline: Pipeline, with_means: bool) -> Roster:
        users, time, observer = Runs.of(table[USER].to_numpy()), table[TIME].to_numpy(), pipeline.observer
        hours = (hours_by_user(Context(each, observer.signals, observer.company)) for each in pipeline.batches(table))
        facts = {
            "rows": users.lengths,
            "days": users.count(Runs.of(users.of_row, time // DAY).starts),
            "first": time[users.starts],
            "last": time[users.starts + users.lengths - 1],
            "hours": np.vstack([each.astype(np.uint16) for each in hours]),
            **({"means": mean_signals(table, observer.signals)} if with_means else {}),
        }
        return cls(Company.latest_people(table), facts)

    @classmethod
    def joined(cls, parts: Iterable[Roster]) -> Roster:
        parts = list(parts)
        return cls(
            pa.concat_tables(part.people for part in parts).combine_chunks(), concat(part.facts for part in parts)
        )

    @property
    def users(self) -> np.ndarray:
        return self.people[USER].to_numpy()

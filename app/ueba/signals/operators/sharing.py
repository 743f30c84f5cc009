"""The other side's view: one value, such as an address, that turns up on several accounts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Callable, ClassVar

import numpy as np

from ueba.arrays.frames import Frame, concat, lookup, take
from ueba.arrays.hashing import combined
from ueba.arrays.runs import Runs
from ueba.baselines.population import Summary
from ueba.baselines.prevalence import COMMON_FROM
from ueba.options import DAY
from ueba.signals.context import Context, Reading
from ueba.signals.operators.base import SELECTOR, FieldOperator
from ueba.signals.operators.novelty import is_new
from ueba.signals.signal import Signal

_WEEK = 7 * DAY


class Attempts(Summary):
    """The first `time` on each day at which each `value` was met on each `user`, sorted by those three."""

    name = "attempts"

    @classmethod
    def of(cls, attempts: Frame) -> Attempts:
        attempts = take(attempts, np.lexsort((attempts["time"], attempts["user"], attempts["value"])))
        return cls(take(attempts, Runs.of(attempts["value"], attempts["user"], attempts["time"] // DAY).starts))

    def merged(self, others: list[Any]) -> Attempts:
        return self.of(concat(each.arrays for each in (self, *others)))

    def closed(self, day: int) -> Attempts:
        return Attempts(take(self.arrays, self.arrays["time"] >= day * DAY - _WEEK))

    def others(self, value: np.ndarray, user: np.ndarray, time: np.ndarray) -> np.ndarray:
        """On how many other users each value was met in the week up to its time."""
        own = self.arrays["value"], self.arrays["user"]
        return self._under_way(own[0], value, time) - self._under_way(combined(*own), combined(value, user), time)

    @cached_property
    def _ends(self) -> np.ndarray:
        """An attempt counts for a week, or until the next of its value and user takes over."""
        pairs, time = Runs.of(self.arrays["value"], self.arrays["user"]), self.arrays["time"]
        following = np.roll(time, -1)
        following[(pairs.starts + pairs.lengths - 1)[pairs.lengths > 0]] = np.inf
        return np.minimum(following, time + _WEEK)

    def _under_way(self, keys: np.ndarray, wanted: np.ndarray, time: np.ndarray) -> np.ndarray:
        distinct, key = np.unique(keys, return_inverse=True)
        # Complex numbers sort by their real part and then the imaginary: here by key and then time.
        asked = lookup(distinct, np.arange(len(distinct)), wanted, -1) + 1j * time
        begun, ended = (np.sort(key + 1j * times) for times in (self.arrays["time"], self._ends))
        return begun.searchsorted(asked, "right") - ended.searchsorted(asked, "right")


class SharedBy(FieldOperator):
    """On how many other accounts a value was met `by` such events within a week, for the row's values `where` so.

    A value that the user knows, or that several people use with success, is an office or a gateway and is exempt.
    """

    settings: ClassVar[Mapping[str, Any]] = {"by": SELECTOR, "where": SELECTOR}
    required = ("field", "by")
    reason = "{verb} {values}, which was met on {count:other account} within a week"

    def summaries(self, signal: Signal, context: Context) -> Mapping[str, Callable[[], Summary]]:
        def attempts() -> Attempts:
            batch, found = context.batch, context.occurrences(signal.field, signal.selectors["by"])
            value = found.hashes[found.code]
            return Attempts.of({"value": value, "user": batch.user[found.row], "time": batch.time[found.row]})

        return {**super().summaries(signal, context), f"({signal.name})": attempts}

    def read(self, signal: Signal, context: Context) -> Reading | None:
        batch, found = context.batch, context.occurrences(signal.field)
        attempts = context.population.get(f"({signal.name})", Attempts)
        if not attempts or not len(attempts.arrays["time"]):
            return None
        chosen = np.flatnonzero(
            is_new(signal.field, context) & context.among(signal.field, signal.selectors.get("where"))
        )
        chosen = chosen[context.uses(signal.field).others(chosen, batch.user[found.row[chosen]]) < COMMON_FROM]
        row, others, most = found.row[chosen], np.zeros(len(found)), np.zeros(batch.size)
        others[chosen] = attempts.others(found.hashes[found.code[chosen]], batch.user[row], batch.time[row])
        others *= others >= signal.selectors["by"].at_least
        np.maximum.at(most, row, others[chosen])
        names = found.namer(others > 0, others)
        return Reading(most, lambda place: names(place)[:1])

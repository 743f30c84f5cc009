"""Watchlists: people who are judged by a larger alert budget of their own, so that fainter things surface."""

from __future__ import annotations

import time as clock
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ueba.arrays.columns import numbers
from ueba.arrays.frames import lookup
from ueba.arrays.hashing import hashed
from ueba.errors import InputError, OptionError
from ueba.events.pseudonyms import is_masked
from ueba.options import DAY

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.baselines.batch import Batch
    from ueba.store.base import Store

TIMES_THE_BUDGET = 20
NEAR_END_DAYS = 30  # before and after the end date
ADDED_SHARE = 0.25  # of the company's budget: the most that each automatic list adds, however long it is
_PRIVILEGED_FROM = 2  # the weight of the priority "high"
_LARGEST_BUDGET = 500


@dataclass(frozen=True)
class Entry:
    """It covers rows from any time before it `expires`, so that scoring the past weeks again looks closer too."""

    user: str
    reason: str
    who: str
    expires: float


class Watchlist:
    """Kept among analysts' feedback, under the same rights. An entry that is removed is kept, and has no effect."""

    def __init__(self, store: Store) -> None:
        self._records = store.records("feedback")

    def add(self, user: str, reason: str, who: str, days: int = 30) -> Entry:
        """`user` is the name that rows have. Adding someone again renews their entry."""
        if not user.strip():
            raise OptionError("A watchlist entry needs a user; give the name that their rows have.")
        if not reason.strip():
            raise OptionError("A watchlist entry needs a reason; give one that a colleague will understand.")
        if not 1 <= days <= 366:
            raise OptionError(f"A watchlist entry cannot last {days} days; give 1 to 366.")
        entry, key = Entry(user.strip().lower(), " ".join(reason.split()), who, clock.time() + days * DAY), _key(user)
        self._records.put(key, {"id": key, "user": entry.user, "watch": asdict(entry), "when": clock.time()})
        return entry

    def remove(self, user: str, who: str) -> Entry:
        record = self._records.get(_key(user))
        if not record or "undone" in record:
            raise InputError(f"{user!r} is not on the watchlist; list it to see who is.")
        self._records.put(_key(user), {**record, "undone": {"who": who, "when": clock.time()}})
        return Entry(**record["watch"])

    def entries(self) -> list[Entry]:
        """Oldest first, and those that have expired too."""
        records = sorted(self._records.all().values(), key=lambda record: record["when"])
        return [Entry(**record["watch"]) for record in records if "watch" in record and "undone" not in record]


class Budgets(NamedTuple):
    """Each row's alert `budget`, and `why` its user is watched, or None."""

    budget: np.ndarray
    why: np.ndarray


class Watching:
    """Gives rows their budgets. The automatic lists are sized among the `people` of training, and not among the rows
    scored, so that a score does not depend on who else is scored with it.
    """

    def __init__(self, entries: Sequence[Entry], people: pa.Table, budget: float) -> None:
        users = hashed(entry.user for entry in entries)
        self._listed, self._entries = np.sort(users), [entries[place] for place in np.argsort(users)]
        self._budget, self._people = budget, len(people)
        self._privileged = int((numbers(people, "priority") >= _PRIVILEGED_FROM).sum())
        self._end_days = np.sort(numbers(people, "end_date") // DAY)

    def budgets(self, batch: Batch) -> Budgets:
        today = (batch.middle + batch.offset) // DAY
        leavers = np.searchsorted(self._end_days, today + NEAR_END_DAYS, "right") - self._end_days.searchsorted(today)
        place = lookup(self._listed, np.arange(len(self._listed)), batch.user, -1)
        lists = (
            (
                batch.time < np.array([*(entry.expires for entry in self._entries), -np.inf])[place],
                TIMES_THE_BUDGET,
                np.array([*map(_why, self._entries), ""], object)[place],
            ),
            (
                np.abs(batch.numbers("end_date", np.nan) / DAY - today) <= NEAR_END_DAYS,
                self._times(leavers),
                "near their end date",
            ),
            (batch.numbers("priority", 1) >= _PRIVILEGED_FROM, self._times(self._privileged), "privileged account"),
        )
        times, why = np.ones(batch.size), np.full(batch.size, None, object)
        for is_on, factor, reason in lists:
            times, is_first = np.where(is_on, np.maximum(times, factor), times), is_on & ~why.astype(bool)
            reasons = np.broadcast_to(np.array(reason, object), batch.size)
            why[is_on & ~is_first] += "; " + reasons[is_on & ~is_first]
            why[is_first] = reasons[is_first]
        return Budgets(np.minimum(self._budget * times, max(self._budget, _LARGEST_BUDGET)), why)

    def _times(self, members: np.ndarray | int) -> np.ndarray:
        """The members of an automatic list share its budget."""
        return np.minimum(1 + ADDED_SHARE * self._people / np.maximum(members, 1), TIMES_THE_BUDGET).round(2)


def _why(entry: Entry) -> str:
    """An analyst's own words may hold a name, which masked rows must not."""
    return "on the watchlist" if is_masked(entry.user) else entry.reason


def _key(user: str) -> str:
    return "w" + blake2b(user.strip().lower().encode(errors="surrogatepass"), digest_size=8).hexdigest()

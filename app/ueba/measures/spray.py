"""The other side's view: one address that tries several accounts."""

from __future__ import annotations

import numpy as np

from ueba.columns import combined
from ueba.frames import Frame, Runs, concat, find, take
from ueba.measures.census import Census
from ueba.options import DAY

TRIED = "_accounts_tried"  # the column of prepared rows that holds the result
SHARED_FROM = 5  # an address that this many people used in training is an office or a gateway
_WEEK, _MONDAY = 7 * DAY, 4 * DAY
_KEPT = 9 * DAY


def accounts_tried(
    address: np.ndarray, user: np.ndarray, time: np.ndarray, census: Census, remembered: Frame
) -> tuple[np.ndarray, Frame]:
    """For each row, how many other accounts its address had tried by then that week; and the attempts to remember.

    `address` is a thing's hash, or 0 if the row has none.
    """
    foreign, owner = census.foreign(address, user)
    watched = (address != 0) & (census.of(address, "users") < SHARED_FROM) & (foreign | (owner < 0))
    place = combined(address[watched], (time[watched] - _MONDAY) // _WEEK)
    attempts = {"place": place, "account": user[watched], "time": time[watched]}
    remembered = remembered or take(attempts, np.zeros(0, int))
    touched = find(np.unique(place), remembered["place"])[0]
    attempts = concat([attempts, take(remembered, touched)])
    attempts = take(attempts, np.lexsort((attempts["time"], attempts["account"], attempts["place"])))
    attempts = take(attempts, Runs.of(attempts["place"], attempts["account"]).starts)

    places, code = np.unique(attempts["place"], return_inverse=True)
    ordered, own = np.sort(code + 1j * attempts["time"]), np.searchsorted(places, place)
    tried = np.zeros(len(user))
    tried[watched] = np.searchsorted(ordered, own + 1j * time[watched], "right") - np.searchsorted(ordered, own - 1e18j)
    # The median, as one event dated 2099 must not erase the rest.
    cutoff = np.median(time) - _KEPT if len(time) else -np.inf
    attempts = concat([attempts, take(remembered, ~touched)])
    return np.maximum(tried - 1, 0), take(attempts, attempts["time"] >= cutoff)

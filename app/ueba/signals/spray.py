"""The other side's view: one address that tries several accounts."""

from __future__ import annotations

import time as clock

import numpy as np

from ueba.arrays.frames import Frame, concat, find, lookup, take
from ueba.arrays.hashing import combined
from ueba.arrays.runs import Runs
from ueba.options import DAY
from ueba.signals.census import Census

TRIED = "_accounts_tried"  # the column of prepared rows that holds the result
ECHO = "_echo"  # and the one that marks a row for which other accounts' alerts speak
SHARED_FROM = 5  # an address that this many people used in training is an office or a gateway
_WEEK, _MONDAY = 7 * DAY, 4 * DAY
_KEPT = 9 * DAY
_SPEAKING = [0, *(4**power for power in range(1, 12))]


def accounts_tried(
    address: np.ndarray, user: np.ndarray, time: np.ndarray, census: Census, remembered: Frame
) -> tuple[np.ndarray, np.ndarray, Frame]:
    """For each row, how many other accounts its address had tried by then that week, and whether it is an echo;
    and the attempts to remember.

    The 1st, 5th, 17th, 65th and so on of the accounts that an address tries speak for the rest, which are echoes.
    `address` is a thing's hash, or 0 if the row has none.
    """
    addresses, code = np.unique(address, return_inverse=True)
    foreign, owner = census.foreign(addresses, code, user)
    watched = ((addresses != 0) & (census.of(addresses, "users") < SHARED_FROM))[code] & (foreign | (owner < 0))
    if not watched.any():
        return np.zeros(len(user)), np.zeros(len(user), bool), remembered
    place = combined(address[watched], (time[watched] - _MONDAY) // _WEEK)
    attempts = {"place": place, "account": user[watched], "time": time[watched]}
    remembered = remembered or take(attempts, np.zeros(0, int))
    touched = find(np.unique(place), remembered["place"])[0]
    attempts = _first_attempts(concat([attempts, take(remembered, touched)]))

    places, pairs = Runs.of(attempts["place"]), combined(attempts["place"], attempts["account"])
    turn, by_pair = np.zeros(len(user), np.int64), np.argsort(pairs)
    turn[watched] = lookup(pairs[by_pair], places.rank[by_pair], combined(place, user[watched]))
    ordered, own = places.of_row + 1j * attempts["time"], np.searchsorted(attempts["place"][places.starts], place)
    tried = np.zeros(len(user))
    tried[watched] = np.searchsorted(ordered, own + 1j * time[watched], "right") - places.starts[own]
    past = time[time <= clock.time() + DAY]  # An event dated 2099 must not erase the rest.
    cutoff = np.median(past) - _KEPT if len(past) else -np.inf
    attempts = concat([attempts, take(remembered, ~touched)])
    return np.maximum(tried - 1, 0), ~np.isin(turn, _SPEAKING), take(attempts, attempts["time"] >= cutoff)


def _first_attempts(attempts: Frame) -> Frame:
    """One for each `place`, which is an address in one week, and account; by place and then time."""
    attempts = take(attempts, np.lexsort((attempts["time"], attempts["account"], attempts["place"])))
    attempts = take(attempts, Runs.of(attempts["place"], attempts["account"]).starts)
    return take(attempts, np.lexsort((attempts["account"], attempts["time"], attempts["place"])))

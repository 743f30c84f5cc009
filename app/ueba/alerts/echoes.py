"""Rows that pass 0.70 and raise no alert, because other users' alerts have told the story already."""

from __future__ import annotations

import numpy as np

from ueba.alerts.triage import caused_only_by
from ueba.arrays.frames import Frame, concat, take
from ueba.arrays.runs import Runs
from ueba.options import DAY

_SPRAYED = ("spray", "src", "country", "failures", "logon_failed")  # what one failed try from afar sets off
_BUSY = ("volume", "hours", "bytes")
_STANDING_OUT = np.log(10)
_REMEMBERED = 10_000  # users' days


def sprayed(passed: Frame) -> np.ndarray:
    """Accounts that an address only tried. `measures.spray` picks the few that speak for them."""
    return passed["echo"] & caused_only_by(passed["families"], _SPRAYED, leading=1)


def busy_like_the_rest(passed: Frame, alerts_a_day: float, remembered: Frame | None) -> tuple[np.ndarray, Frame]:
    """Which events to hold back, and when each user was first busy on each day, to remember.

    Once more users have passed within a day for being busy alone than twice the whole budget allows, it is the company
    that is busy. Then working more or longer alerts only if it is ten times rarer than it was for any of them.
    Any other cause still alerts.
    """
    busy = caused_only_by(passed["families"], _BUSY)
    firsts = {name: passed[name][busy] for name in ("user", "time", "rarity")}
    firsts = concat([firsts, remembered]) if remembered else firsts
    firsts = take(firsts, np.lexsort((firsts["time"], firsts["user"])))
    firsts = take(firsts, Runs.of(firsts["user"], firsts["time"] // DAY).starts)
    firsts = take(firsts, np.argsort(firsts["time"], kind="stable"))
    starts, ends = (np.searchsorted(firsts["time"], passed["time"] - ago) for ago in (DAY, 0))
    held = busy & (ends - starts >= 2 * alerts_a_day + 2)
    for row in np.flatnonzero(held).tolist():
        held[row] = passed["rarity"][row] < firsts["rarity"][starts[row] : ends[row]].max() + _STANDING_OUT
    return held, {name: column[-_REMEMBERED:] for name, column in firsts.items()}

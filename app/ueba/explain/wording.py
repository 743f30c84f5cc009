"""Puts one contributor into a sentence: what happened, then how that compares with the user's past and peers."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ueba.baselines.batch import OWN_FROM_DAYS
from ueba.events.fields import Field
from ueba.signals.sentences import counted, listed, number, sentence, size
from ueba.signals.signal import Signal

_NAMED = 5
_LISTING = ("first_seen", "foreign", "count", "sequence", "borrowed", "chain")  # operators that name every value
_USUALLY = 0.8  # of a user's rows


@dataclass
class Past:
    """A user's `days` of activity and `rows` before this one, and what such a row is called."""

    days: int
    rows: int
    unit: str
    is_late: bool = False


@dataclass
class Peers:
    """A group's `name`, or None for the company, and its number of `members`."""

    name: str | None
    members: int

    def __str__(self) -> str:
        """A name in lower case, such as "it", could pass for a word of the sentence."""
        return (
            "the company"
            if self.name in (None, "everyone")
            else f"the {self.name} group"
            if self.name.islower()
            else self.name
        )


@dataclass
class Facts:
    """`times` is how many earlier rows had the signal, or negative if that is unknown. `typical` is its size in those.

    `failed` is whether none of the `names` was used with success. `rise` is the user's recent average and their older
    one, where the evidence is a trend. `peer_share` is of the peers' days, and `peer_mean` over all their rows.
    """

    signal: Signal
    field: Field | None
    observed: float
    typical: float
    times: int
    names: list[str]
    failed: bool = False
    rise: tuple[float, float] | None = None
    peer_share: float = math.nan
    peer_mean: float = 0

    @property
    def has_size(self) -> bool:
        return "{count" in self.signal.reason and self.signal.operator != "travel"

    def quantity(self, value: float) -> str:
        return size(value) if self.signal.scale == "amount" else number(value)


def reason(facts: Facts, past: Past, peers: Peers) -> str:
    signal = facts.signal
    if signal.scale == "value":
        usual = "their usual" if past.days else "the usual"
        return f"{signal.name} was {number(facts.observed, 4)}, against {usual} {number(facts.typical, 4)}."
    return f"{happened(facts)}." if signal.scale == "level" else f"{happened(facts)}; {_compared(facts, past, peers)}."


def happened(facts: Facts) -> str:
    names = listed(
        [name[:200] for name in facts.names[:_NAMED]], len(facts.names) if facts.signal.operator in _LISTING else 0
    )
    verb = "" if not facts.field else facts.field.tried if facts.failed else facts.field.verb
    return sentence(facts.signal.reason, facts.observed, names, verb)


def among_peers(facts: Facts, past: Past, peers: Peers) -> str:
    """How the user's group compares, in a few words."""
    if peers.members < 2 or math.isnan(facts.peer_share):
        return "no peers" if peers.members < 2 else "not known until the next training"
    if facts.signal.scale in ("level", "value"):
        return f"{number(facts.peer_mean, 4 if facts.signal.scale == 'value' else 2)} on average in {peers}"
    if facts.has_size and facts.peer_share >= 0.5 and past.unit != "event":
        return f"{facts.quantity(facts.peer_mean)} per {past.unit} in {peers}"
    return f"on {_share(facts.peer_share)} of days in {peers}" if facts.peer_share else f"never in {peers}"


def _compared(facts: Facts, past: Past, peers: Peers) -> str:
    times, days, of_peers = facts.times, past.days, _of_peers(facts, peers)
    usually = f"usually about {facts.quantity(facts.typical)}"
    if facts.signal.operator == "first_seen":  # An account's first days, when all is new, are not counted.
        if (days := days - OWN_FROM_DAYS) <= 0:
            return "the account is new"
        period = f"their last {counted(days, 'active day')}"
        if times <= 0:
            return f"the first in {period}" if not times else "that is rare for them"
        if past.unit != "active day":
            return f"that happened in {counted(times, past.unit)} in {period}"
        return (
            usually if times >= _USUALLY * days else f"there were some on {times:,} of {period}{_then(facts, usually)}"
        )
    if not days:
        is_usual = facts.has_size and facts.peer_share >= 0.5
        return f"the account is new, and in {peers} it is {usually}" if is_usual else f"the account is new{of_peers}"
    if not times:
        return f"never before in {counted(days, 'active day')}{of_peers}"
    if facts.rise and facts.rise[0] > 1.2 * facts.rise[1] and not 0 <= times < 5:
        lately, before = (facts.quantity(round(each, 1)) for each in facts.rise)
        return f"their recent average per {past.unit} is {lately}, up from {before}"
    if times < 0 or (facts.has_size and times >= _USUALLY * past.rows):
        return usually if facts.has_size else "that is rare for them"
    known = "known" if past.is_late else "earlier"  # History has moved on past a late row.
    had = (
        f"{'on' if past.unit == 'active day' else 'in'} {times:,} of their {counted(past.rows, f'{known} {past.unit}')}"
    )
    return f"there were some {had}{_then(facts, usually)}" if facts.has_size else f"that happened {had}"


def _then(facts: Facts, usually: str) -> str:
    return f", {usually}" if facts.has_size and facts.times >= 5 else ""


def _of_peers(facts: Facts, peers: Peers) -> str:
    if peers.members < 2 or math.isnan(facts.peer_share):
        return ""
    if not facts.peer_share:
        return f", and nobody in {peers} did in training"
    return f", and people in {peers} do on {_share(facts.peer_share)} of their days"


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.005 else "under 1%"

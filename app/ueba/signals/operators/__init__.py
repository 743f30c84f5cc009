"""Every operator, by the name that a signal gives it."""

from __future__ import annotations

from ueba.signals.operators import counts, hours, idle, likelihood, novelty, pairs, published, sequence, sharing, travel
from ueba.signals.operators.base import Operator

OPERATORS: dict[str, Operator] = {
    "count": counts.Count(),
    "unfamiliar": counts.Unfamiliar(),
    "distinct": counts.Distinct(),
    "busiest": counts.Busiest(),
    "first_seen": novelty.FirstSeen(),
    "foreign": novelty.Foreign(),
    "borrowed": novelty.Borrowed(),
    "moved": pairs.Moved(),
    "chain": pairs.Chain(),
    "idle": idle.Idle(),
    "outside": novelty.Outside(),
    "likelihood": likelihood.Likelihood(),
    "outside_peers": likelihood.OutsidePeers(),
    "sequence": sequence.Sequence(),
    "shared_by": sharing.SharedBy(),
    "off_hours": hours.OffHours(),
    "active_hours": hours.ActiveHours(),
    "after_leaving": hours.AfterLeaving(),
    "travel": travel.Travel(),
    "column": published.Column(),
    "measurement": published.Column(),
    "published": published.Published(),
}

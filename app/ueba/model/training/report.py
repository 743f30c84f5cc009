"""What training tells its user, including how far behaviour moved since the last version."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    from ueba.store.base import Bundle

_MOVED_FROM = 0.1


def drift(before: Mapping[str, Sequence[float]], after: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    """Takes each signal's mean and standard deviation. `drift` is the largest move of a mean, in deviations."""
    moves = {
        name: abs(after[name][0] - mean) / max(deviation, after[name][1], 1e-9)
        for name, (mean, deviation) in before.items()
        if name in after
    }
    moved = sorted((name for name in moves if moves[name] >= _MOVED_FROM), key=lambda name: -moves[name])
    return {"drift": round(max(moves.values()), 2) if moves else None, "drifted": moved[:3]}


def report_rows(bundle: Bundle) -> pa.Table:
    """One row for each fact, as `item` and `value`."""
    report = bundle.info["report"]
    first, last = (
        f"{datetime.fromtimestamp(report[end], timezone.utc):%Y-%m-%d}" for end in ("first_time", "last_time")
    )
    moved = f", most in {', '.join(report['drifted'])}" if report["drifted"] else ""
    facts = {
        "model": f"{bundle.model}:{bundle.version}",
        "recipe": report["recipe"],
        "level": report["level"],
        "rows": report["rows"],
        "users": report["users"],
        "groups": report["groups"],
        "period": f"{first} to {last}" if report["timed"] else "the rows have no _time",
        "fitted on": f"{report['fitted_rows']} rows of {report['fitted_users']} users; every row is in history",
        "budget": f"{report['budget']:g} alerts per 1,000 active users a day",
        **({"rate to expect": report["rate_to_expect"]} if report.get("rate_to_expect") else {}),
        "weights": ", ".join(f"{name} {weight:g}" for name, weight in report["weights"].items()),
        "drift": "no earlier version" if report["drift"] is None else f"{report['drift']} standard deviations{moved}",
    }
    return pa.table({"item": list(facts), "value": [str(value) for value in facts.values()]})

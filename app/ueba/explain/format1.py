"""Words the evidence of format 1, which held each contributor's figures and no sentences."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from ueba.explain import wording
from ueba.options import DAY
from ueba.signals.signal import Signal, SignalSet


def upgraded(evidence: dict[str, Any]) -> dict[str, Any]:
    if evidence["format"] != 1:
        return evidence
    level, span = evidence["level"], evidence["span"]
    unit = "active day" if span == DAY else {"table": "row"}.get(level, level)
    past = wording.Past(evidence["days"], evidence["rows"], unit, evidence.get("late", False))
    peers = wording.Peers(evidence["group"], evidence["peers"])
    return {
        **evidence,
        "contributors": [_contributor(each, level, past, peers) for each in evidence["contributors"]],
        "counterfactual": [[feature, value] for feature, _, value in evidence["counterfactual"]],
    }


def _contributor(old: dict[str, Any], level: str, past: wording.Past, peers: wording.Peers) -> dict[str, Any]:
    form, names = old["form"], old["names"]
    signals = _signals(level, old["kind"], old["measure"], old["field"]) if form != "value" else None
    name = old["feature"] if form == "unfamiliar" and len(names) == 1 else old["measure"]
    signal = signals[signals.column[name]] if signals else Signal(name, "column", scale="value")
    if form == "travel":
        names = ["{} and then {}: {}".format(*names)]
    elif form in ("off_hours", "at_off_hours") and names:
        names = [f"{' and '.join(names)} local time"]
    rise = (old["lately"], old["before"]) if "lately" in old else None
    field = signals.fields.get(signal.field) if signals else None
    facts = wording.Facts(
        signal, field, old["observed"], old["typical"], old["times"], names, old.get("failed", False), rise
    )
    return {
        **{key: old[key] for key in ("feature", "share", "observed", "expected", "field")},
        "family": signal.family,
        "operator": signal.operator,
        "values": names if field else [],
        "reason": wording.reason(facts, past, peers),
        "peers": f"{old['peer_share']:.0%} of {peers} did in training" if peers.members > 1 else "no peers",
        "technique": signal.technique,
    }


@lru_cache(maxsize=256)
def _signals(level: str, kind: str, name: str, field: str) -> SignalSet:
    from ueba.events.declarations import Declarations
    from ueba.signals.choice import Supply, choose_signals

    return choose_signals(
        level, Declarations(), Supply([kind] if kind else [], [name], [field, "src", "recipient_domain"])
    )

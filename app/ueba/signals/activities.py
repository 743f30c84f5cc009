"""The signals of an activity: how many events it had, and how much they carried."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ueba.features.columns import amount_column, count_column
from ueba.signals.sentences import plural
from ueba.signals.signal import Signal

Activities = Mapping[str, Mapping[str, Any]]

KEYS = {
    **dict.fromkeys(("noun", "did", "total", "family", "technique", "bytes_technique"), str),
    **dict.fromkeys(("passive", "always"), bool),
}
_UNITS = {"bytes": "bytes", "attachments": "attachment", "links": "link", "recipient_count": "recipient"}


def count_signal(kind: str, activities: Activities) -> Signal:
    described = activities.get(kind, {})
    reason = described.get("did", f"Had {{count:{_noun(kind, described)}}}")
    family, technique = described.get("family", kind), described.get("technique", "")
    return Signal(count_column(kind), "count", reason, family, kind=kind, trend=True, technique=technique)


def amount_signal(kind: str, amount: str, activities: Activities) -> Signal:
    described = activities.get(kind, {})
    reason = described.get("total", f"Had {plural(_noun(kind, described))} with {{count:{{unit}}}} in all")
    return Signal(
        amount_column(kind, amount),
        "count",
        reason.replace("{unit}", _UNITS[amount]),
        described.get("family", kind),
        kind=kind,
        scale="amount" if amount == "bytes" else "count",
        trend=True,
        parent=count_column(kind),
        technique=described.get("bytes_technique", "") if amount == "bytes" else "",
        settings={"amount": amount},
    )


def _noun(kind: str, described: Mapping[str, Any]) -> str:
    return described.get("noun", f"{kind.replace('_', ' ')} event")

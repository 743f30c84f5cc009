"""What a notification says about an alert."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from ueba.errors import InputError

MAX_TEXT = 8000
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=timezone.utc).timestamp()


@dataclass(frozen=True)
class Finding:
    id: str
    user: str
    time: float
    score: float
    severity: str
    reason: str
    technique: str
    episode: str
    model: str
    link: str
    span: float = 0  # A window's length in seconds, and 0 for an event.
    case: str = ""
    change: str = ""  # how the case came to alert, such as "opened" or "turned high"

    @classmethod
    def from_row(cls, row: Mapping[str, Any], link: str | None = None) -> Finding:
        """Takes a scored row, typed or all text, and best explained. `link` leads to its triage page."""
        if missing := [name for name in ("ueba_id", "user", "_time", "ueba_score") if not _text(row, name)]:
            raise InputError(f"An alert has no {', '.join(missing)}; pass on the rows as scoring gave them.")
        return cls(
            id=_text(row, "ueba_id"),
            user=_text(row, "user"),
            time=_number(row, "_time", _LAST_SECOND),
            score=_number(row, "ueba_score", 1),
            severity=_text(row, "ueba_severity"),
            reason=_text(row, "ueba_reason"),
            technique=_text(row, "ueba_technique"),
            episode=_text(row, "ueba_episode"),
            model=_text(row, "ueba_model"),
            link=link or "",
            span=_number(row, "span", _LAST_SECOND) if _text(row, "span") else 0,
            case=_text(row, "ueba_case"),
            change=_text(row, "ueba_change"),
        )

    @property
    def key(self) -> str:
        """The same for the same news, whichever row or model brings it."""
        return f"{self.case} {self.change}" if self.case else self.id

    @property
    def iso_time(self) -> str:
        return datetime.fromtimestamp(self.time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")

    @property
    def title(self) -> str:
        worse = "" if self.change in ("", "opened") else f" (the case {self.change})"
        return " ".join(f"Unusual behaviour by {self.user}{worse}".split())


def _text(row: Mapping[str, Any], name: str) -> str:
    value = row.get(name)
    values = value if isinstance(value, list) else [value]
    return "\n".join(str(each) for each in values if each is not None)[:MAX_TEXT]


def _number(row: Mapping[str, Any], name: str, highest: float) -> float:
    try:
        number = float(_text(row, name))
    except ValueError:
        number = math.nan
    if not 0 <= number <= highest:
        raise InputError(f"An alert's {name} is {_text(row, name)[:40]!r}; pass on the rows as scoring gave them.")
    return number

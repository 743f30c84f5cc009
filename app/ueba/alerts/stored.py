"""Reads `ueba_evidence` back."""

from __future__ import annotations

import json
from typing import Any

FORMAT = 2
EVIDENCE_FROM = 0.25  # lower scores are plainly ordinary, and have none


def read_evidence(text: Any) -> dict[str, Any] | None:
    """In whichever format it has. None if there is none, or it was cut short on the way."""
    try:
        evidence = json.loads(text)
    except (TypeError, ValueError, RecursionError):
        return None
    return evidence if isinstance(evidence, dict) and evidence.get("format") in range(1, FORMAT + 1) else None

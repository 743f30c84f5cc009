"""A user's or a case's events in order, folded into steps, with the unusual ones marked. Nothing is stored."""

from __future__ import annotations

from importlib import import_module
from typing import Any

# Imported on first use, so that `ueba.timeline.options` costs nothing.
_HOMES = {
    **dict.fromkeys(("timeline", "case_timeline"), "build"),
    **dict.fromkeys(("names_of", "period_of", "scope_of"), "scope"),
    "Timeline": "steps",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

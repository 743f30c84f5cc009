"""The fields that single signals need.

Rows keep a profiled field's values by activity and outcome. Any other choice of values needs a tally of its own.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ueba.events.fields import LEVELS, Field
from ueba.events.selectors import Selector

BY_KIND = {"activity", "action"}


def own_field(name: str, signal: Mapping[str, Any], fields: Mapping[str, Field]) -> dict[str, Field]:
    """The field that a signal needs, if any, by the key whose value it replaces."""
    key = next((key for key in ("with", "show", "field") if isinstance(signal.get(key), str)), None)
    if not key:
        return {}
    where, levels = signal.get("then", signal.get("where", {})), signal.get("levels", LEVELS)
    of = f"{{{signal['with']}}}\t{{{signal.get('field')}}}" if key == "with" else signal[key]
    base, has_windows = fields.get(of, Field(of, "value", levels=())), "window" in levels
    if key == "field" and base.levels and (not has_windows or set(Selector(where).fields) <= BY_KIND):
        return {}
    if key == "show" and not has_windows and "{" not in of:  # An event row has the field itself.
        return {}
    words = base.noun, base.verb, base.tried, base.spelling
    return {key: Field(f"{name}_values", *words, levels=levels, of=of, where=where, profiled=False)}

"""Takes people out of any JSON: a record of any collection, or a checkpoint's cases.

What is about them goes. In what is about others, or about a crowd, only their name goes.
"""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from ueba.privacy.traces import Traces

_IDS = ("id", "ueba_id", "case", "ueba_case")
_CROWDS = ("members", "scores", "responders")
# These hold the product's own words, which an account such as `slack` or `travel` may share.
_OWN_WORDS = (
    *("model", "ueba_model", "verdict", "status", "severity", "ueba_severity", "action", "notifier"),
    *("signal", "feature", "ueba_feature", "features", "family", "families", "operator", "field", "players"),
    *("sizes", "ratios", "file", "format", "rows"),
)


def is_about(value: Any, traces: Traces) -> bool:
    """Whether this is the people's own, such as their verdict, their case or a rule for their host."""
    if isinstance(value, list):  # A row of cells, as against a list of names.
        return any(map(traces.is_account, value)) and not all(isinstance(each, str) for each in value)
    if not isinstance(value, dict):
        return traces.is_account(value)
    users = [value["user"]] if isinstance(value.get("user"), str) else []
    users += [user for key in _CROWDS if isinstance(value.get(key), (list, dict)) for user in value[key]]
    ids = {value[key] for key in _IDS if isinstance(value.get(key), str)} - {""}
    if users := [user for user in users if isinstance(user, str)]:
        traces.met.users.update(users)
        is_theirs = all(map(traces.is_account, users))
        (traces.met.ids if is_theirs else traces.met.shared_ids).update(ids)
        if is_theirs:
            return True
    accepted = str(value.get("value")).partition("=")[2]
    inner = [is_about(each, traces) for each in value.values() if isinstance(each, dict)]
    refers = any(isinstance(each, str) and each in traces.ids for each in value.values())
    return refers or any(inner) or traces.erase(accepted) != accepted


def without(value: Any, traces: Traces) -> Any:
    if isinstance(value, str):
        return _text(value, traces)
    if isinstance(value, list):
        return [without(each, traces) for each in value if not is_about(each, traces)]
    if not isinstance(value, dict):
        return value
    if len({float if isinstance(each, int) else type(each) for each in value.values()}) > 1:
        return fields_without(value, traces)
    # Where values are all of one type, keys are data.
    kept = (key for key in value if not traces.is_account(key) and key not in traces.ids)
    return {traces.erase(key): without(value[key], traces) for key in kept}


def fields_without(record: dict[str, Any], traces: Traces) -> dict[str, Any]:
    return {key: value if key in _OWN_WORDS else without(value, traces) for key, value in record.items()}


def _text(text: str, traces: Traces) -> str:
    if text.startswith("{"):  # An escape such as \t would hide the name after it.
        with suppress(ValueError):
            kept = without(inner := json.loads(text), traces)
            return text if kept == inner else json.dumps(kept, separators=(",", ":"))
    return traces.erase(text)

"""Changing a store's policy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ueba.errors import OptionError
from ueba.events.policy import Policy
from ueba.privacy.audit import Audit
from ueba.privacy.tables import repack
from ueba.store.base import Store

SHORTEST_RETENTION = 30  # days; a case and a resent row need two weeks, and a holiday must not erase anyone


def change_policy(store: Store, options: Mapping[str, Any], who: str) -> Policy:
    """Takes the values of POLICY, and leaves alone what is None."""
    changes = {name: value for name, value in options.items() if value is not None}
    if 0 < changes.get("retention", 0) < SHORTEST_RETENTION:
        raise OptionError(f"So short a retention would undo detection; give {SHORTEST_RETENTION} days or more, or 0.")
    if {"user", "target_user"}.intersection(changes.get("clear", ())):
        raise OptionError("Accounts cannot be left clear while masking is on; name other fields.")
    for name, value in changes.items():
        Audit(store).record(who, "set", f"{name}={','.join(value) if name == 'clear' else value}")
    if "masking" in changes:
        changes["masked"] = changes.pop("masking") == "on"
    if "clear" in changes:
        changes["clear"] = sorted(set(changes["clear"]) - {"none"})
    policy = Policy.change(store, **changes)
    if "masked" in changes:
        repack(store)
    return policy

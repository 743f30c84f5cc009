"""What a store's admin has settled about privacy, and what one run does about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ueba.events.pseudonyms import Pseudonyms
from ueba.store.base import Store

_KEY = "privacy policy"


@dataclass(frozen=True)
class Policy:
    """A `masked` store trains on pseudonyms only. `clear` are fields to leave unmasked. A retention of 0 has no end."""

    masked: bool = False
    clear: Sequence[str] = ()
    retention: int = 0
    audit_retention: int = 0

    @classmethod
    def of(cls, store: Store) -> Policy:
        return cls(**store.records("settings").get(_KEY) or {})

    @classmethod
    def change(cls, store: Store, **changes: Any) -> Policy:
        before = cls.of(store)
        if (policy := replace(before, **changes)) != before:
            store.records("settings").put(_KEY, asdict(policy))
        return policy


class Privacy:
    """A site's link to its store, which holds the key and the exclusions. A `trial` does not make the store masked."""

    def __init__(self, store: Store, *, mask: bool = False, trial: bool = False) -> None:
        self.store, self.masks, self.pseudonyms = store, mask, Pseudonyms(store)
        self.policy = Policy.change(store, masked=True) if mask and not trial else Policy.of(store)

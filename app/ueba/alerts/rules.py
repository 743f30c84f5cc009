"""Tuning rules: each accepts a value, a network or a signal, for a user, a group or everyone, until it expires."""

from __future__ import annotations

import ipaddress
import time as clock
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

from ueba.alerts.stored import read_evidence
from ueba.errors import InputError, OptionError
from ueba.options import DAY, RULE
from ueba.store.base import Store

EVERYONE = "everyone"


@dataclass(frozen=True)
class Rule:
    """It covers rows from any time before it `expires`. It has one of `value`, `network` and `signal`."""

    value: str | None
    network: str | None
    signal: str | None
    up_to: float | None
    user: str | None
    group: str | None
    reason: str
    owner: str
    expires: float

    @classmethod
    def of_options(cls, options: Mapping[str, Any], owner: str) -> Rule:
        """Takes the values of the options in RULE."""
        given = {option.name: options[option.name] for option in RULE if option.name != "days"}
        if sum(bool(given[name]) for name in ("value", "network", "signal")) != 1:
            raise OptionError("A rule accepts one thing; give one of value, network and signal.")
        if bool(given["user"]) == bool(given["group"]):
            raise OptionError(f"A rule needs to know whom it is for; give user, or group, which may be {EVERYONE}.")
        if bool(given["signal"]) != (given["up_to"] is not None) or not 0 < (given["up_to"] or 1) < float("inf"):
            raise OptionError(
                "A rule for a signal needs a ceiling, and no other takes one; give up_to a number above 0."
            )
        if given["value"] and not all(part.strip() for part in given["value"].partition("=")):
            raise OptionError(f"The value {given['value']!r} names no field; write it as process=backup.exe.")
        if not given["reason"]:
            raise OptionError("A rule needs a reason; give one that a colleague will understand.")
        given.update({name: given[name].lower() for name in ("user", "group") if given[name]})
        if given["value"]:
            given["value"] = "=".join(part.strip() for part in given["value"].lower().split("=", 1))
        return cls(**given, owner=owner, expires=clock.time() + options["days"] * DAY)

    @cached_property
    def id(self) -> str:
        """The same for the same thing and people, so that a rule is not saved twice."""
        return "r" + blake2b(f"{self.accepts} {self.people}".encode(), digest_size=8).hexdigest()

    @property
    def accepts(self) -> str:
        return self.value or (f"src in {self.network}" if self.network else f"{self.signal} up to {self.up_to:g}")

    @property
    def people(self) -> str:
        return self.user or (EVERYONE if self.group == EVERYONE else f"the group {self.group}")

    def is_for(self, user: str, group: str | None) -> bool:
        return user == self.user or self.group in (EVERYONE, (group or EVERYONE).lower())

    def kept(self, signal: str, size: float, field: str, values: list[str]) -> float:
        """The part of a signal's evidence that the rule does not accept."""
        if self.signal:
            return float(signal != self.signal or size > (self.up_to or 0))
        return 1 - sum(self._accepts(field, value) for value in values) / len(values) if values else 1

    def would_remove(self, user: str, stored: str | None) -> bool:
        """Whether a scored row would have stayed under 0.70, as far as its `stored` evidence shows."""
        evidence = read_evidence(stored) or {}
        if "undone_by" not in evidence or not self.is_for(user.lower(), evidence["group"]):
            return False
        players = (evidence["unusual"].get(name) or [0, ""] for name in evidence["players"])
        kept = [
            self.kept(name, size, field, values) for name, (size, field, *values) in zip(evidence["players"], players)
        ]
        return bool(
            int(evidence["undone_by"], 16) >> sum(1 << place for place, part in enumerate(kept) if not part) & 1
        )

    def _accepts(self, field: str, value: str) -> bool:
        if self.network and field in ("src", "network"):
            with suppress(ValueError, TypeError):
                met, accepted = ipaddress.ip_network(value, False), ipaddress.ip_network(self.network)
                return met.overlaps(accepted)
        return f"{field}={value}".lower() == self.value


class Rules:
    """A rule that is removed is kept, with who removed it and when, and has no effect."""

    def __init__(self, store: Store) -> None:
        self._records = store.records("rules")

    def save(self, rule: Rule) -> None:
        """In place of any rule for the same thing and people, which renews it."""
        self._records.put(rule.id, {"rule": asdict(rule), "when": clock.time()})

    def remove(self, id: str, who: str) -> Rule:
        if not (record := self._records.get(id)):
            raise InputError(f"There is no rule {id!r}; list the rules to see their ids.")
        self._records.put(id, {"removed": {"who": who, "when": clock.time()}, **record})
        return Rule(**record["rule"])

    def all(self) -> list[Rule]:
        """Oldest first, and those that have expired too."""
        records = sorted(self._records.all().values(), key=lambda record: record["when"])
        return [Rule(**record["rule"]) for record in records if "removed" not in record]

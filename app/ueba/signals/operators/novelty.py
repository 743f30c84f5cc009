"""Which of a row's values are new, and whose they are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ueba.baselines.batch import OWN_FROM_DAYS, Batch
from ueba.baselines.moments import MEMORIES
from ueba.baselines.prevalence import COMMON_FROM
from ueba.features.columns import OWN_DOMAINS
from ueba.options import DAY, HOUR, seconds_in
from ueba.signals.context import Context, Reading
from ueba.signals.operators.base import SELECTOR, FieldOperator
from ueba.signals.signal import Signal

_NEW_FOR = {"window": 0, "event": 12 * HOUR}  # so that a session's new address and its new hosts add up
_MAIN_SHARE = 0.15  # of a field's uses; most mail stays inside a company


def is_new(field: str, context: Context) -> np.ndarray:
    """Which occurrences are of a value that their user has not used with success before."""

    def find() -> np.ndarray:
        batch, found = context.batch, context.occurrences(field)
        new = context.history(field).first + _NEW_FOR[batch.level] >= batch.time[found.row]
        if batch.level == "event" and field == "country" and "src" in context.signals.fields:
            # A familiar address in a new country has only been placed differently.
            new &= context.occurrences("src").per_row(~is_new("src", context), batch.size)[found.row] == 0
        return new

    return context.once(("new", field), find)


class FirstSeen(FieldOperator):
    """Values that are new to the user and, with `among = "company"`, that few others use.

    All is new to a new account, so in its first days only what nobody else uses counts, beyond one workstation.
    """

    settings: ClassVar[Mapping[str, Any]] = {"where": SELECTOR, "among": str, "within": str, "at_least": int}
    reason = "{verb} {count:{noun}} new to them ({values})"

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, found = context.batch, context.occurrences(signal.field)
        new = is_new(signal.field, context) & context.among(signal.field, signal.selectors.get("where"))
        young = batch.age < OWN_FROM_DAYS
        doubtful = np.flatnonzero(new if signal.settings.get("among") == "company" else new & young[found.row])
        others = context.uses(signal.field).others(doubtful, batch.user[found.row[doubtful]])
        new[doubtful] = others < np.where(young[found.row[doubtful]], 1, COMMON_FROM)
        if within := seconds_in(signal.settings.get("within", "0s")) * (batch.level == "event"):
            new &= context.history(signal.field).first == batch.time[found.row]
            values = batch.recent(found.per_row(new, batch.size), within)
        else:
            values = found.per_row(new, batch.size)
        values *= values >= signal.settings.get("at_least", 1)
        values *= ~young | (values > context.signals.fields[signal.field].personal)
        return Reading(values, found.namer(new, since=context.since(within)), taught=values * ~young)

    def problem(self, signal: Signal, level: str) -> str | None:
        if signal.settings.get("among", "user") not in ("user", "company"):
            return 'has an `among` other than "user" or "company"'
        return super().problem(signal, level)


class Foreign(FieldOperator):
    """Values of which someone else had most of the last uses."""

    settings: ClassVar[Mapping[str, Any]] = {"where": SELECTOR}
    reason = "{verb} {count:{noun}} mostly used by someone else ({values})"

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, found = context.batch, context.occurrences(signal.field)
        owner = context.uses(signal.field).owners(batch.user[found.row])
        foreign = (owner > 0) & context.among(signal.field, signal.selectors.get("where"))

        def with_owners(row: int) -> list[str]:
            own = found.of_row(row)
            places = own.start + np.flatnonzero(foreign[own])
            names = (found.names[code] for code in found.code[places].tolist())
            owners = context.company.names(owner[places]).to_pylist()
            return [f"{who}'s {name}" if who else name for name, who in zip(names, owners)]

        return Reading(found.per_row(foreign, batch.size), found.namer(foreign), labels=with_owners)


class Borrowed(FieldOperator):
    """Events with values that are other people's: new to the user lately, and used by nobody else in their group.

    They stay so for as long as baselines hold a day back, so that a trickle adds up.
    """

    settings: ClassVar[Mapping[str, Any]] = {"where": SELECTOR, "within": str}
    reason = "Had {count:event} with {nouns} of other teams ({values})"

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, found = context.batch, context.occurrences(signal.field)
        history = context.history(signal.field)
        lately = history.first + MEMORIES["long"].delay_days * DAY >= batch.time[found.row]
        # What an account has used from its first days is its own.
        lately &= history.first > _settled_at(signal, batch)[found.row]
        chosen = np.flatnonzero(lately & context.among(signal.field, signal.selectors.get("where")))
        users, row = context.uses(signal.field).users(chosen), found.row[chosen, None]
        others = (users > 0) & (users != batch.user[row])
        peers = context.company.groups_of(users.ravel()).reshape(users.shape) == batch.group[row]
        borrowed = np.zeros(len(found), bool)
        borrowed[chosen] = others.any(axis=1) & ~(others & peers & (len(context.company.groups) > 1)).any(axis=1)
        values = found.per_row(found.count * borrowed, batch.size)
        if within := seconds_in(signal.settings.get("within", "0s")) * (batch.level == "event"):
            values = batch.recent(values, within) * (values > 0)
        return Reading(values, found.namer(borrowed, since=context.since(within)))


def _settled_at(signal: Signal, batch: Batch) -> np.ndarray:
    """For each row, the time of its user's last row as a new account, or its own time if it is one of those."""
    young, owner = batch.age < OWN_FROM_DAYS, f"young.{signal.name}"
    carried = batch.carried(owner, 1, np.float64)[:, 0]
    batch.carry(
        owner, np.maximum(carried, batch.runs.reduce(np.maximum, batch.time * (young & batch.closing)))[:, None]
    )
    last = np.maximum(carried, batch.runs.reduce(np.maximum, batch.time * (young & batch.live)))
    return np.minimum(last[batch.member], batch.time)


class Outside(FieldOperator):
    """Sent mail to domains other than the site's own. Where those are not given, the most used stand for them."""

    levels = ("window",)

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, found = context.batch, context.occurrences(signal.field)
        codes, lists = batch.coded(OWN_DOMAINS)
        outside = context.uses(signal.field).share < _MAIN_SHARE
        for code, listed in enumerate(lists):
            endings = tuple(f".{domain}" for domain in listed.split(";"))
            own = np.array([f".{name}".endswith(endings) for name in found.names], bool)[found.code]
            # A list of Windows domains alone says nothing of mail.
            outside = np.where(codes[found.row] == code, ~own & (outside | ("." in listed)), outside)
        sent = batch.numbers("sent_emails") > 0
        return Reading(found.per_row(found.count * outside, batch.size) * sent, found.namer(outside))

"""Which of a row's values are new, and whose they are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ueba.baselines.batch import OWN_FROM_DAYS
from ueba.baselines.prevalence import COMMON_FROM
from ueba.features.columns import OWN_DOMAINS
from ueba.options import HOUR, seconds_in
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

    settings: ClassVar[Mapping[str, Any]] = {"where": SELECTOR, "among": str, "within": str}
    reason = "{verb} {count:{noun}} new to them ({values})"

    def read(self, signal: Signal, context: Context) -> Reading:
        batch, found = context.batch, context.occurrences(signal.field)
        new = is_new(signal.field, context) & context.among(signal.field, signal.selectors.get("where"))
        young = batch.age < OWN_FROM_DAYS
        doubtful = np.flatnonzero(new if signal.settings.get("among") == "company" else new & young[found.row])
        others = context.uses(signal.field).others(doubtful, batch.user[found.row[doubtful]])
        new[doubtful] = others < np.where(young[found.row[doubtful]], 1, COMMON_FROM)
        if within := signal.settings.get("within"):
            new &= context.history(signal.field).first == batch.time[found.row]
            values = batch.recent(found.per_row(new, batch.size), seconds_in(within))
        else:
            values = found.per_row(new, batch.size)
        values *= ~young | (values > context.signals.fields[signal.field].personal)
        return Reading(values, found.namer(new), taught=values * ~young)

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

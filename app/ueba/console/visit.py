"""One request of an analyst who has signed in, and what the views have in common."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Callable, Generic, TypeVar

from flask import g, request
from werkzeug.local import LocalProxy

from ueba.alerts.verdicts import Feedback
from ueba.console.desk import Desk, Loaded
from ueba.console.queue import Queue
from ueba.console.signin import Denied
from ueba.errors import InputError, OptionError, UebaError
from ueba.events.pseudonyms import is_masked
from ueba.options import COUNT, Option, parse_options
from ueba.privacy import Audit, row_name
from ueba.store.base import Store

T = TypeVar("T")

PER_PAGE = 50
_PAGE = Option("page", COUNT, "", "1")


class Unknown(InputError):
    """There is no such case, finding or user."""


@dataclass
class Visit:
    desk: Desk
    analyst: str
    revealers: Collection[str]
    log: Callable[..., None]

    @property
    def store(self) -> Store:
        return self.desk.store

    @cached_property
    def loaded(self) -> Loaded:
        return self.desk.loaded()

    @cached_property
    def queue(self) -> Queue:
        return self.desk.queue(self.loaded)

    @property
    def may_reveal(self) -> bool:
        return self.analyst.casefold() in map(str.casefold, self.revealers)

    def require_right_to_reveal(self, act: str) -> None:
        if not self.may_reveal:
            raise Denied(f"Your account may not {act}; ask an admin to add it to the setting revealers.")

    def undo(self, verdict: str) -> None:
        Feedback(self.store).undo(verdict, self.analyst)
        self.log("info", "Verdict.", finding=verdict, verdict="undo", who=self.analyst)

    def user_named(self, typed: str) -> str:
        """The name that rows have. To learn somebody's pseudonym is to reveal it, by the other door."""
        if not (typed := typed.strip()):
            raise OptionError("No user was named; give one.")
        if not self.loaded.masking.on:
            return typed if self.loaded.has(typed) else row_name(self.store, typed, self.desk.site())
        if is_masked(typed.lower()):
            return typed.lower()
        self.require_right_to_reveal("look people up by their real names")
        if not is_masked(user := row_name(self.store, typed, self.desk.site())):
            raise InputError("These rows were masked with another store's key; give the pseudonym.")
        Audit(self.store).record(self.analyst, "look up", user)
        return user


visit: Visit = LocalProxy(lambda: g.visit)  # type: ignore[assignment]


@dataclass
class Page(Generic[T]):
    """The part of a list that the request's `page` asks for."""

    whole: Sequence[T]

    def __post_init__(self) -> None:
        self.last = max(-(-len(self.whole) // PER_PAGE), 1)
        self.number = min(values_of([_PAGE], request.args)["page"], self.last)
        self.items = self.whole[(self.number - 1) * PER_PAGE : self.number * PER_PAGE]


def values_of(options: Sequence[Option], fields: Mapping[str, str]) -> dict[str, Any]:
    """A field that was left empty was not given."""
    return parse_options(
        options, {each.name: fields[each.name] for each in options if fields.get(each.name, "").strip()}
    )


def status_of(error: UebaError) -> int:
    statuses = {Unknown: 404, Denied: 403, InputError: 400, OptionError: 400}
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), 503)

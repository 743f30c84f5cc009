"""What to ask the platform for: whose events, under which names, and of what time."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import numbers, texts
from ueba.arrays.hashing import hashed
from ueba.engine import Engine
from ueba.errors import InputError
from ueba.events.names import spell, split
from ueba.events.site import Site
from ueba.events.times import epoch_seconds
from ueba.options import DAY, HOUR
from ueba.privacy import real_name, row_name

MOST_MEMBERS = 10
_AROUND = 4 * HOUR  # an alerting event, for what led to it and what followed


class Scope(NamedTuple):
    """The `users` of a case who scored highest, of so many `members`."""

    users: list[str]
    start: float
    end: float
    members: int


def person(site: Site, name: str) -> str:
    """The user to whom a name, alias or pseudonym belongs, as events know them. Under masking, never show it."""
    return (
        real_name(site.privacy.store, name, site)
        if site.privacy and site.masks
        else site.directory.resolve(spell(name))
    )


def shown_as(site: Site, user: str) -> str:
    """The name that a person's rows have."""
    return row_name(site.privacy.store, user, site) if site.privacy and site.masks else user


def is_known(engine: Engine, user: str, *models: str) -> bool:
    """Whether one of the models, or else any in the store, was trained on rows of this name."""
    return any(
        hashed([user])[0] in engine.model(each).observer.company.users for each in models or engine.store.models()
    )


def names_of(site: Site, user: str) -> list[str]:
    """Every name that the person's events may have, in lower case. They are for the search, and never masked."""
    user, directory = person(site, user), site.directory
    aliases = [user, *directory.aliases_of(user)]
    bare = [split(alias)[0] for alias in aliases]
    qualified = [
        f"{name}@{domain}" if "." in domain else f"{domain}\\{name}"
        for name in bare
        for domain in sorted(directory.domains)
    ]
    own = (name for name in (*aliases, *bare, *qualified) if directory.resolve(name) == user)
    # A Windows event has the name and its domain in fields of their own.
    return list(dict.fromkeys([*own, split(user)[0]]))


def zone_of(site: Site, user: str) -> ZoneInfo:
    return ZoneInfo(site.describe([user])["tz"][0].as_py() or "UTC")


def period_of(site: Site, user: str, at: date | float, days: int = 1) -> tuple[float, float]:
    """The start and end of some days by the user's own clock. The last is the day `at`, or that of the time `at`."""
    zone = zone_of(site, person(site, user))
    last = at if isinstance(at, date) else datetime.fromtimestamp(at, zone).date()
    start, end = (datetime.combine(last + timedelta(step), time(), zone).timestamp() for step in (1 - days, 1))
    return start, end


def scope_of(scored: pa.Table, case: str) -> Scope:
    """The members and the time of a case, from scored rows."""
    rows = scored.filter(pc.equal(texts(scored, "ueba_case"), case)) if len(scored) else scored
    if not len(rows) or not {"user", "_time"} <= set(rows.column_names):
        raise InputError(f"The scored rows have no case {case!r}; list the cases to see their ids.")
    rows = rows.take((-numbers(rows, "ueba_score")).argsort(kind="stable"))
    users = list(dict.fromkeys(pc.utf8_lower(texts(rows, "user")).drop_null().to_pylist()))
    times, spans = epoch_seconds(rows["_time"]), np.nan_to_num(numbers(rows, "span"))
    around = _AROUND * (spans < DAY)
    start, end = (times - around).min(), (times + spans + around).max()
    return Scope(users[:MOST_MEMBERS], float(start), float(end), len(users))

"""Reads the platform's raw events as scoring does, and keeps those of a few users."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import texts, with_columns
from ueba.arrays.grouping import renamed
from ueba.errors import OptionError
from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.features.access import EventRows
from ueba.features.protection import UNMASKED, protected
from ueba.features.windows import WindowRows
from ueba.model.stored import Model
from ueba.notes import Notes
from ueba.timeline.scope import shown_as, zone_of


class Gathered(NamedTuple):
    """Some users' `zones` and canonical `events`, and the feature `rows` of everyone. All are masked if the site is."""

    zones: dict[str, ZoneInfo]
    events: pa.Table
    rows: pa.Table


def gather(raw: Iterable[pa.Table], site: Site, model: Model, users: Sequence[str], notes: Notes) -> Gathered:
    if site.privacy and site.privacy.policy.masked and not site.masks:
        raise OptionError(f"{UNMASKED}.")
    normaliser, kept = Normaliser(site, notes), []
    # What an event model leaves out of its rows is still in the timeline, so that needs no note.
    rows = WindowRows(site, notes, model.report["span"]) if model.level == "window" else EventRows(site, Notes())

    def add(events: pa.Table) -> None:
        if len(events):
            rows.add(events)
            # Only the whole input tells whose an unlisted name is.
            names = texts(events, "user")
            possible = [name for name in names.unique().to_pylist() if name in users or not site.directory.lists(name)]
            kept.append(events.filter(pc.is_in(names, pa.array(possible, names.type))))

    for batch in raw:
        add(normaliser(batch))
    renames = normaliser.finish()
    for events in normaliser.held_back():
        add(events)
    users = [renames.get(user) or user for user in users]
    own = [_of(users, events, renames) for events in kept]
    zones = {shown_as(site, user): zone_of(site, user) for user in users}
    if not any(map(len, own)):
        return Gathered(zones, pa.table({}), pa.table({}))
    tested = [selector for signal in model.observer.signals for selector in signal.selectors.values()]
    events = protected(pa.concat_tables(own, promote_options="permissive"), site, Notes(), tested)
    return Gathered(zones, events, rows.finish(renames))


def _of(users: Sequence[str], events: pa.Table, renames: dict[str, str | None]) -> pa.Table:
    names = renamed(texts(events, "user"), renames)
    events = with_columns(events, {"user": names}).filter(pc.is_in(names, pa.array(users, names.type)))
    coded = (field.name for field in events.schema if pa.types.is_dictionary(field.type))
    return with_columns(events, {name: texts(events, name) for name in coded})

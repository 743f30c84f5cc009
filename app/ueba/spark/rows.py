"""Events to feature rows. Each step that needs other events first brings those to one executor.

parse  ->  by kinship: admit  ->  by place: find the holders  ->  by user: make the rows
                |                          ^                          ^
                +--> the driver settles the domains and names --------+
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from ueba.arrays.columns import with_columns
from ueba.arrays.grouping import renamed
from ueba.arrays.hashing import hashed_cells
from ueba.baselines.state import shard_of
from ueba.events.distinct import plain
from ueba.events.holders import LEASE, NOTED, Holders, places_of
from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder, no_events
from ueba.features.columns import OWN_DOMAINS
from ueba.notes import Notes
from ueba.spark.events import as_parsed, as_tables, canonical, kinship
from ueba.spark.messages import DRIVER, Message, Messages
from ueba.spark.tables import ROWS, Tables, by_user, gathered, scattered

EVENTS_PER_PART = 1_000_000
_EVENTS, _USERLESS, _NOTED, _ASKED = "events", "userless", "noted", "asked"
_ASKING = pa.schema({"place": pa.string(), "part": pa.int32()})


def feature_rows(raw: Tables, site: Site, notes: Notes, level: str, span: int) -> Tables:
    normaliser, quiet = Normaliser(site, notes), copy(site)
    quiet.notes = Notes()  # Or each task would tell them again.
    tasks = _Tasks(quiet, level, span, raw.bits(EVENTS_PER_PART))
    notes.progress(f"Reading {raw.size:,} events")
    admitted = raw.send(tasks.parse).by_part(tasks.parts, tasks.admit).kept()
    stages = [admitted]
    try:
        userless = 0
        for findings, waiting in admitted.told(notes, large=True):
            normaliser.absorb(findings)
            userless += waiting
        tasks.renames = normaliser.finish()
        events = admitted.on(_EVENTS)
        if userless:
            notes.progress(f"Finding who held the addresses of {userless:,} events")
            held = (admitted.on(_USERLESS) + _noted_by_part(admitted)).by_part(tasks.parts, tasks.attribute)
            stages.append(held.kept())
            for ledger in held.told(notes):
                normaliser.ledger.absorb(ledger)
            events += held.on(_EVENTS)
        notes.progress("Making rows")
        made = events.each(tasks.rename).by_part(tasks.parts, tasks.build).kept()
        if not (built := list(made.told(notes))):
            raise no_events(normaliser.ledger)
    finally:
        for stage in stages:
            stage.release()
    schemas, sizes, defaults = zip(*built)
    return Tables.sent(made.on(ROWS), schemas, sum(sizes), {name: each[name] for each in defaults for name in each})


def _noted_by_part(admitted: Messages) -> Messages:
    """Sends each part the logons and leases of the places that it asks about, and of the hosts that leased those."""
    noted, asked = (
        Tables.sent(admitted.on(name), [schema], 0).to_frame() for name, schema in ((_NOTED, NOTED), (_ASKED, _ASKING))
    )
    hosts = noted.where(noted["kind"] == LEASE).join(asked, "place").selectExpr("party as place", "part")
    wanted = Tables.of(noted.join(asked.union(hosts).distinct(), "place"))
    return wanted.send(lambda tables, _: scattered(_NOTED, tables, lambda table: table["part"].to_numpy()))


@dataclass
class _Tasks:
    site: Site
    level: str
    span: int
    bits: int
    renames: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def parts(self) -> int:
        return 1 << self.bits

    def parse(self, raw: Iterator[pa.Table], notes: Notes) -> Iterator[Message]:
        normaliser, context = Normaliser(self.site, notes), TaskContext.get()
        partition = context.partitionId() if context else 0
        tables = as_tables(filter(None, map(normaliser.parse, raw)), first_row=partition << 40)
        yield from scattered(_EVENTS, tables, lambda table: shard_of(kinship(table), self.bits))
        yield Message("findings", partition % self.parts, normaliser.findings())

    def admit(self, part: int, values: Iterator[Any], notes: Notes) -> Iterator[Message]:
        normaliser = Normaliser(self.site, notes)
        for table in gathered(_tables_among(values, normaliser)):
            yield Message(_EVENTS, part, normaliser.admit(as_parsed(table)))
        normaliser.join_lines()
        yield from (Message(_EVENTS, part, events) for events in normaliser.held_back())
        yield Message(_NOTED, part, normaliser.holders.table())
        userless = normaliser.userless()
        if userless:
            places = places_of(userless.columns)
            asker = shard_of(hashed_cells(pc.coalesce(*places)), self.bits)
            yield from scattered(_USERLESS, as_tables([userless]), lambda _: asker)
            asked = pa.concat_tables(pa.table([each, asker], _ASKING.names) for each in places)
            yield Message(_ASKED, part, asked.drop_null().group_by(_ASKING.names, use_threads=False).aggregate([]))
        yield Message(DRIVER, part, (normaliser.findings(), len(userless.rows) if userless else 0))

    def attribute(self, part: int, tables: Iterator[pa.Table], notes: Notes) -> Iterator[Message]:
        normaliser, holders, userless = Normaliser(self.site, notes), Holders(), []
        for table in tables:
            if "_time" in table.column_names:
                userless.append(table)
            else:
                holders.absorb(table)
        for table in gathered(userless):
            yield Message(_EVENTS, part, normaliser.attributed(as_parsed(table), holders, self.renames))
        yield Message(DRIVER, part, normaliser.ledger)

    def rename(self, _part: int, batches: Iterator[pa.Table], _notes: Notes) -> Iterator[Message]:
        def final(events: pa.Table) -> pa.Table:
            users = renamed(events["user"], self.renames)
            return with_columns(events, {"user": users}).filter(users.is_valid())

        return by_user(map(final, map(plain, batches)), self.bits)

    def build(self, part: int, tables: Iterator[pa.Table], notes: Notes) -> Iterator[Message]:
        builder, events = FeatureBuilder(self.site, notes, self.level, self.span), 0
        for table in gathered(tables):
            builder.add_canonical(pa.table(canonical(table)))
            events += len(table)
        if events:
            rows = builder.finish()
            yield Message(ROWS, part, rows)
            yield Message(DRIVER, part, (rows.schema, len(rows), _defaults(rows) if self.level == "window" else {}))


def _tables_among(values: Iterator[Any], normaliser: Normaliser) -> Iterator[pa.Table]:
    """The other values are what parsing found."""
    for value in values:
        if isinstance(value, pa.Table):
            yield value
        else:
            normaliser.absorb(value)


def _defaults(rows: pa.Table) -> dict[str, Any]:
    """What these columns hold in a part that has nothing for them."""
    counts = {field.name: 0 for field in rows.schema if field.type == pa.int64()}
    return (
        {**counts, OWN_DOMAINS: rows[OWN_DOMAINS][0].as_py()}
        if OWN_DOMAINS in rows.column_names and len(rows)
        else counts
    )

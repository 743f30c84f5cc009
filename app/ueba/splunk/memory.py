"""What one scheduled run hands to the next, so that events read in slices give what they would give at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array, with_columns
from ueba.arrays.grouping import renamed
from ueba.errors import InputError, NoEventsError
from ueba.events.copies import Copies
from ueba.events.distinct import plain
from ueba.events.holders import LEASE, NOTED, Holders
from ueba.events.identities import Identities
from ueba.events.normalise import Normaliser
from ueba.events.parsed import Parsed
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.splunk.schedule import OPEN_DAYS, READ
from ueba.splunk.search import Search

HOLDER_DAYS = OPEN_DAYS + 8  # A late event may need a lease that was a week old by then.
ACCOUNT_DAYS = 60


class Memory:
    """Tables that are saved together or not at all. Each is filed under its topic and the time that it is about."""

    def __init__(self, search: Search, job: str) -> None:
        self.now, self._store, self._job = search.now, search.store, job
        self._saved = search.store.checkpoint(job, READ)
        self.info: Mapping[str, Any] = self._saved.info if self._saved else {}
        self._changed: dict[str, bytes | None] = {}

    def files(self, topic: str) -> Iterator[tuple[str, int]]:
        """Each name, `topic/time` or `topic/time/more`, with its time."""
        for name in dict.fromkeys([*(self._saved.names if self._saved else ()), *self._changed]):
            if name.startswith(f"{topic}/") and self._changed.get(name, True):
                yield name, int(name.split("/")[1])

    def get(self, name: str) -> pa.Table | None:
        saved = self._saved
        data = self._changed[name] if name in self._changed else saved.read(name) if saved and name in saved else None
        return pa.ipc.open_stream(data).read_all() if data else None

    def put(self, name: str, table: pa.Table) -> None:
        coded = [as_array(each).dictionary_encode() if each.type == pa.string() else each for each in table.columns]
        table, sink = pa.table(coded, table.column_names).combine_chunks(), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        self._changed[name] = sink.getvalue().to_pybytes()

    def forget(self, topic: str, start: float, end: float) -> None:
        self._changed.update({name: None for name, time in self.files(topic) if start <= time < end})

    def save(self, **info: float) -> None:
        self._store.save_checkpoint(self._job, READ, self._saved, self._changed, info)


def periods(table: pa.Table, seconds: int, column: str = "_time") -> Iterator[tuple[int, pa.Table]]:
    """The rows of each UTC hour or day, after its start."""
    starts = table[column].to_numpy() // seconds * seconds
    return ((int(start), table.filter(starts == start)) for start in np.unique(starts))


class ResumedBuilder(FeatureBuilder):
    """Knows from earlier runs who holds an address, and whose a SID is."""

    def __init__(self, site: Site, notes: Notes, level: str, memory: Memory) -> None:
        super().__init__(site, notes, level)
        self._normaliser = _ResumedNormaliser(site, notes, memory)

    def finish(self) -> pa.Table:
        try:
            return super().finish()
        except InputError as error:
            if self._normaliser.ledger.recognised and not self._events:  # A quiet hour may have only leases.
                raise NoEventsError(str(error)) from None
            raise


class _ResumedNormaliser(Normaliser):
    def __init__(self, site: Site, notes: Notes, memory: Memory) -> None:
        super().__init__(site, notes)
        self._identities = _ResumedIdentities(site, notes, memory)
        self._memory = memory

    def attributed(self, userless: Parsed, holders: Holders, renames: Mapping[str, str | None]) -> pa.Table:
        known = Holders()
        remembered = (self._memory.get(name) for name, _ in self._memory.files("holders"))
        for noted in filter(None, [holders.table(), *remembered]):
            known.absorb(plain(noted))
        return super().attributed(userless, known, renames)

    def finish(self) -> dict[str, str | None]:
        renames, memory, noted = super().finish(), self._memory, self.holders.table()
        party = pc.if_else(pc.equal(noted["kind"], LEASE), noted["party"], renamed(noted["party"], renames))
        memory.forget("holders", -np.inf, memory.now - HOLDER_DAYS * DAY)
        for start, day in periods(with_columns(noted, {"party": party}).drop_null(), DAY, "time"):
            earlier = plain(memory.get(f"holders/{start}") or NOTED.empty_table())
            memory.put(f"holders/{start}", _thinned(pa.concat_tables([earlier, day])))
        return renames


class _ResumedIdentities(Identities):
    def __init__(self, site: Site, notes: Notes, memory: Memory) -> None:
        super().__init__(site.directory, site.hosts, notes)
        self._memory = memory

    def renames(self) -> dict[str, str | None]:
        """An id keeps the names that it was last seen with, so a renamed account takes its new one."""
        today, known = self._memory.now // DAY * DAY, self._memory.get("accounts")
        names_by_id = self.accounts.names_by_id
        seen = [{"id": id, "name": name, "day": today} for id, names in names_by_id.items() for name in names]
        earlier = [row for row in (known.to_pylist() if known else ()) if row["id"] not in names_by_id]
        for row in earlier:
            names_by_id[row["id"]].add(row["name"])
        if seen:
            recent = (row for row in earlier if row["day"] > today - ACCOUNT_DAYS * DAY)
            self._memory.put("accounts", pa.Table.from_pylist([*seen, *recent]))
        return super().renames()


def _thinned(noted: pa.Table) -> pa.Table:
    """Of one party's hour at one place, the first and the last entry are enough."""
    hours = noted.append_column("hour", pc.floor(pc.divide(noted["time"], HOUR)))
    ends = hours.group_by(["kind", "place", "party", "hour"]).aggregate([("time", "min"), ("time", "max")])
    parts = {"time_min": ends, "time_max": ends.filter(pc.greater(ends["time_max"], ends["time_min"]))}
    return pa.concat_tables(part.rename_columns({end: "time"}).select(NOTED.names) for end, part in parts.items())


class ResumedCopies(Copies):
    """Those of one hour's events, since a copy has its original's time."""

    def __init__(self, memory: Memory, hour: int) -> None:
        super().__init__()
        self._memory, self._name = memory, f"digests/{hour}"
        if known := memory.get(self._name):
            self._seen.append(known["digest"].to_numpy())

    def remember(self) -> None:
        if self._seen:
            self._memory.put(self._name, pa.table({"digest": np.sort(np.concatenate(self._seen))}))

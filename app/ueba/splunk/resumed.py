"""The parts of reading events that carry on from earlier scheduled runs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import texts, with_columns
from ueba.arrays.grouping import renamed
from ueba.errors import InputError, NoEventsError
from ueba.events.copies import Copies
from ueba.events.distinct import plain
from ueba.events.exclusions import Exclusions
from ueba.events.holders import LEASE, NOTED, Holders
from ueba.events.identities import Identities
from ueba.events.mentions import ERASED
from ueba.events.normalise import Normaliser
from ueba.events.parsed import Parsed
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.privacy.files import hosts_without
from ueba.splunk.memory import Memory, periods
from ueba.splunk.schedule import OPEN_DAYS

HOLDER_DAYS = OPEN_DAYS + 8  # A late event may need a lease that was a week old by then.
ACCOUNT_DAYS = 60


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
        events = super().attributed(userless, known, renames)
        return events.filter(pc.not_equal(texts(events, "user"), ERASED)) if self._memory.exclusions else events

    def finish(self) -> dict[str, str | None]:
        renames, memory, noted = super().finish(), self._memory, self.holders.table()
        party = pc.if_else(pc.equal(noted["kind"], LEASE), noted["party"], renamed(noted["party"], renames))
        noted = _without_excluded(with_columns(noted, {"party": party}).drop_null(), memory.exclusions)
        memory.forget("holders", -np.inf, memory.now - HOLDER_DAYS * DAY)
        for start, day in periods(noted, DAY, "time"):
            earlier = plain(memory.get(f"holders/{start}") or NOTED.empty_table())
            memory.put(f"holders/{start}", _thinned(pa.concat_tables([earlier, day])))
        return renames


class _ResumedIdentities(Identities):
    def __init__(self, site: Site, notes: Notes, memory: Memory) -> None:
        super().__init__(site.directory, site.hosts, notes)
        self._memory, self._people = memory, site.directory

    def renames(self) -> dict[str, str | None]:
        """An id keeps the names that it was last seen with, so a renamed account takes its new one.

        An excluded person's id is kept without a name, or they would be modelled under it.
        """
        today, known = self._memory.now // DAY * DAY, self._memory.get("accounts")
        names_by_id = self.accounts.names_by_id
        seen = [
            {"id": id, "name": self._kept(each), "day": today} for id, names in names_by_id.items() for each in names
        ]
        earlier = [row for row in (known.to_pylist() if known else ()) if row["id"] not in names_by_id]
        for row in earlier:
            names_by_id[row["id"]].add(row["name"])
        if seen:
            recent = (row for row in earlier if row["day"] > today - ACCOUNT_DAYS * DAY)
            self._memory.put("accounts", pa.Table.from_pylist([*seen, *recent]))
        return {name: None if owner == ERASED else owner for name, owner in super().renames().items()}

    def _kept(self, name: str) -> str:
        exclusions = self._memory.exclusions
        return ERASED if exclusions and any(map(exclusions.entry_of, (name, self._people.resolve(name)))) else name


def _without_excluded(noted: pa.Table, exclusions: Exclusions) -> pa.Table:
    """Their claims stay, under no name. Otherwise their traffic would go to whoever held the address before."""
    if not exclusions:
        return noted
    users = noted.filter(pc.not_equal(noted["kind"], LEASE))["party"].unique().to_pylist()
    nameless = {user: ERASED for user in users if exclusions.entry_of(user)}
    noted = with_columns(noted, {"party": renamed(noted["party"], nameless).cast(pa.string())})
    mentions = exclusions.mentions(set(users) - set(nameless))
    return hosts_without(noted, mentions.erase) if mentions else noted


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

"""The site's people: who each name belongs to, and what is known of them."""

from __future__ import annotations

import unicodedata
import zoneinfo
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import encode, translate
from ueba.events.lookups import LookupTable
from ueba.events.names import leader, spell, split, stem
from ueba.events.times import epoch_seconds
from ueba.files.columns import mask
from ueba.notes import Notes

# Our own names come first, then those of Enterprise Security's identity lookup and of directory exports.
_NAME = ("user", "identity", "sAMAccountName", "username", "login", "uid", "user_id", "account")
_UNIQUE = ("userPrincipalName", "upn", "sid", "objectSid")
_ADDRESSES = ("email", "mail", "email_address")
_ALIASES = ("aliases", "alias", "proxyAddresses", "onPremisesSamAccountName", "onPremisesSecurityIdentifier")
_NO_DATE = r"(?i)^(0|-|never|none|null|n/?a|9223372036854775807|.*9999.*\D.*|.*\D.*9999.*|.*1601\D.*)$"
_DETAILS = pa.schema(
    [(name, pa.string()) for name in ("user", "group", "tz", "type", "priority")]
    + [(name, pa.float64()) for name in ("start_date", "end_date")]
)


class Directory:
    """Resolves spelled names. A name that two people could claim resolves to neither."""

    def __init__(self, owners: dict[str, set[str]], domains: Iterable[str]) -> None:
        self.domains = frozenset(domains)
        self._owners = owners
        self._short_owners: dict[str, set[str]] = defaultdict(set)
        if self.domains:
            for alias, users in owners.items():
                self._short_owners[self._shorten(alias)] |= users

    def with_domains(self, domains: Iterable[str]) -> Directory:
        return Directory(self._owners, domains)

    def lists(self, name: str) -> bool:
        return name in self._owners

    def resolve(self, name: str) -> str:
        short = self._shorten(name)
        owners = self._owners.get(name) or self._owners.get(short) or self._short_owners.get(short) or {short}
        return next(iter(owners)) if len(owners) == 1 else name

    def aliases_of(self, user: str) -> list[str]:
        """The user's own name first."""
        return [user, *(alias for alias, owners in self._owners.items() if owners == {user})]

    def _shorten(self, name: str) -> str:
        local, domain = split(name)
        return local if domain in self.domains else name


def with_stems(domains: Iterable[str]) -> set[str]:
    names = {domain.strip("@\\ ").lower() for domain in domains}
    return (names | set(map(stem, names))) - {""}


def read_people(
    table: pa.Table | None, domains: Iterable[str], dates: str | None, notes: Notes
) -> tuple[Directory, pa.Table]:
    """Returns the directory, and a row of details for each user. Without `domains`, the table's main ones are ours."""
    if table is None:
        return Directory({}, with_stems(domains)), _DETAILS.empty_table()
    people = LookupTable(table, "people")
    users = _users(people)
    notes.count("Rows of the people table skipped for having no user", users.count(""))
    owners = _owners(people, users)
    shared = [alias for alias, claimants in owners.items() if len(claimants) > 1]
    notes.count("Aliases that several people claim, given to none of them", len(shared), min(shared, default=None))
    details = _one_row_each(_details(people, users, dates, notes), notes)
    return Directory(owners, with_stems(domains or _main_domains(owners))), details


def users_of(table: pa.Table) -> list[str]:
    """Whose each row is. In a table of anything but people, nobody's."""
    people = LookupTable(table, "people")
    return _users(people) if people.columns(*_NAME, *_UNIQUE[:2], *_ADDRESSES) else [""] * len(table)


def _users(people: LookupTable) -> list[str]:
    cells = people.first(*_NAME, *_UNIQUE[:2], *_ADDRESSES, required=True).to_pylist()
    users = [spell((cell or "").partition("|")[0]) for cell in cells]
    # A forest's export may list one short name in two domains. Those are two people, who go by their full names.
    domains, unique = people.first("domain").to_pylist(), people.first(*_UNIQUE).to_pylist()
    full = [spell(name or f"{domain or ''}\\{user}") for user, domain, name in zip(users, domains, unique)]
    holders: dict[str, set[str]] = defaultdict(set)
    for user, name in zip(users, full):
        holders[user] |= {name} - {user}
    return [name if user and len(holders[user]) > 1 else user for user, name in zip(users, full)]


def _owners(people: LookupTable, users: list[str]) -> dict[str, set[str]]:
    """Returns the users who claim each name. A user's own name is theirs alone."""
    owners: dict[str, set[str]] = defaultdict(set)
    # "Smith, John" is one name, and must not claim the accounts smith and john.
    names, aliases = people.lists(*_NAME, at_commas=False), people.lists(*_UNIQUE, *_ADDRESSES, *_ALIASES)
    for user, own, others in zip(users, names, aliases):
        if user:
            for alias in own + others:
                owners[spell(alias).removeprefix("smtp:")].add(user)
    return {**owners, **{user: {user} for user in users if user}}


def _main_domains(owners: dict[str, set[str]]) -> list[str]:
    """Returns the DNS and the Windows domain in which most people have an account of their own name."""
    pairs = [(split(alias), users) for alias, users in owners.items()]
    own = [domain for (local, domain), users in pairs if domain and any(split(user)[0] == local for user in users)]
    found = (leader(domain for domain in own if ("." in domain) == dotted) for dotted in (True, False))
    return [domain for domain in found if domain]


def _details(people: LookupTable, users: list[str], dates: str | None, notes: Notes) -> pa.Table:
    written = pa.concat_arrays(
        [
            people.first("start_date", "hire_date", "employeeHireDate", "whenCreated"),
            people.first("end_date", "termination_date", "leave_date", "AccountExpirationDate", "accountExpires"),
        ]
    )
    written = pc.if_else(pc.match_substring_regex(written, _NO_DATE), None, written)
    seconds = epoch_seconds(written, dates, notes, calendar=True)
    _report(notes, "Dates in the people table left out as unreadable", written, np.isnan(seconds))
    written_zones = people.first("tz", "time_zone")
    zones = translate(encode(written_zones), _zone_name).cast(pa.string())
    _report(notes, "Time zones left out for not being names like Europe/Paris", written_zones, mask(zones.is_null()))
    columns = [
        pa.array(users, pa.string()),
        _one_spelling(people.first("group", "role", "department", "bunit", "title", "jobTitle")),
        zones,
        pc.utf8_lower(people.first("type", "category", "employeeType")),
        pc.utf8_lower(people.first("priority")),
        *(pa.array(half, mask=np.isnan(half)) for half in np.split(seconds, 2)),
    ]
    return pa.table(columns, schema=_DETAILS)


def _one_spelling(groups: pa.Array) -> pa.Array:
    """Groups that differ only in case or spacing are one, under the commonest spelling and then the first in order."""
    written = [name and " ".join(unicodedata.normalize("NFKC", name).split()) for name in groups.to_pylist()]
    spellings: dict[str, str] = {}
    for name, _ in Counter(sorted(filter(None, written))).most_common():
        spellings.setdefault(name.casefold(), name)
    return pa.array([spellings[name.casefold()] if name else None for name in written], pa.string())


def _report(notes: Notes, cause: str, written: pa.Array, unread: np.ndarray) -> None:
    lost = written.filter(unread).drop_null()
    notes.count(cause, len(lost), lost[0].as_py() if len(lost) else None)


def _one_row_each(details: pa.Table, notes: Notes) -> pa.Table:
    """Of someone listed twice, such as a rehire, the row with the latest start counts."""
    details = details.filter(pc.not_equal(details["user"], ""))
    details = details.sort_by([(name, "descending") for name in ("start_date", *_DETAILS.names[:5], "end_date")])
    firsts = pc.index_in(pc.unique(details["user"]), details["user"])
    notes.count("Rows of the people table that repeat a user, read only for aliases", details.num_rows - len(firsts))
    return details.take(firsts)


def _zone_name(text: str) -> str | None:
    try:
        return zoneinfo.ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        return _zones_by_lower_case().get(text.lower().replace(" ", "_"))


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}

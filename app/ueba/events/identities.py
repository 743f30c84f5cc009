"""Turns the accounts that events name into entities, and works out what only the whole input can tell."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import codes, encode, last_value, rows_per_value, spread, translate
from ueba.events.ledger import GARBLED_USER, NO_USER, NOT_A_PERSON, OUTSIDER, Reason
from ueba.events.names import BUILT_IN_SIDS, is_built_in, is_machine, is_outside, leader, spell, split, stem
from ueba.events.patterns import Values
from ueba.events.people import Directory
from ueba.files.columns import as_text, is_valid, mask, may_hold
from ueba.notes import Notes

# In place of a name that is no entity's, `resolve` puts a mark. No spelled name has a capital letter.
_MARKS = {"GARBLED": GARBLED_USER, "MACHINE": NOT_A_PERSON, "SYSTEM": NOT_A_PERSON}


class _Entities(dict[str, str]):
    """Resolves each spelling once."""

    def __init__(self, directory: Directory, hosts: bool) -> None:
        self._directory, self._hosts = directory, hosts

    def __missing__(self, written: str) -> str:
        single = last_value(pa.array([written]))[0].as_py() if "\n" in written else written
        self[written] = entity = self._entity(spell(single or ""))
        return entity

    def _entity(self, name: str) -> str:
        if not name or "\ufffd" in name:
            return name and "GARBLED"
        entity = self._directory.resolve(name)
        if self._directory.lists(entity):
            return entity
        if is_machine(name):
            local = split(name)[0]
            return local if self._hosts or self._directory.lists(local) else "MACHINE"
        return "SYSTEM" if is_built_in(name) else entity


@dataclass
class Accounts:
    """What the input so far shows of its accounts. `messages` counts mail by domain."""

    names_by_id: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    active: set[str] = field(default_factory=set)
    succeeded: set[str] = field(default_factory=set)
    mail: set[str] = field(default_factory=set)
    messages: Counter[str] = field(default_factory=Counter)
    met_outsiders: bool = False

    def absorb(self, other: Accounts) -> None:
        for number, names in other.names_by_id.items():
            self.names_by_id[number] |= names
        self.active |= other.active
        self.succeeded |= other.succeeded
        self.mail |= other.mail
        self.messages += other.messages
        self.met_outsiders |= other.met_outsiders


class Identities:
    def __init__(self, directory: Directory, hosts: bool, notes: Notes) -> None:
        self._directory, self._hosts, self._notes = directory, hosts, notes
        self._entities = _Entities(directory, hosts)
        self.accounts = Accounts()
        self._knows_mail_domain = any("." in domain for domain in directory.domains)
        self.domains = set(directory.domains)

    def account(self, columns: dict[str, pa.Array]) -> pa.Array | None:
        """Returns the full account names of one rule's rows, and takes their parts out of `columns`."""
        user, domain, ids = (columns.pop(name, None) for name in ("user", "user_domain", "user_id"))
        if user is not None and domain is not None:
            user, domain = (_single(part) for part in (user, domain))
            user = pc.binary_join_element_wise(domain.fill_null(""), user, "\\")
        if ids is None or user is None:
            return ids if user is None else user
        user, ids = as_text(user), _single(ids)
        written = Values(ids)
        # The null SID is what every failed logon has. A machine's own account acts as the system.
        ids = written.only_where(~written.matches(r"(?i)^s-1-0-0$")).text
        user = pc.if_else(written.matches(f"(?i)^({BUILT_IN_SIDS})$") & ~Values(user).matches(r"\$$"), ids, user)
        for pair in pc.unique(pc.binary_join_element_wise(ids, user, "\0")).drop_null().to_pylist():
            number, _, name = pair.partition("\0")
            self.accounts.names_by_id[spell(number)].add(self._entities[name])
        return pc.coalesce(user, ids)

    def resolve(self, accounts: pa.DictionaryArray, dest: pa.DictionaryArray | None) -> pa.DictionaryArray:
        """Returns each row's entity, or a mark that `faults` knows."""
        users = translate(accounts, self._entities.__getitem__)
        if self._hosts and dest is not None:
            host = translate(dest, lambda name: f"{name if name[-1].isdigit() and name[0].isdigit() else stem(name)}$")
            text = as_text(users)
            users = encode(pc.if_else(pc.equal(text, "SYSTEM"), pc.coalesce(as_text(host), text), text))
        return users

    def faults(self, users: pa.DictionaryArray, mail: np.ndarray) -> list[tuple[Reason, np.ndarray]]:
        """Masks of the rows that have no entity."""
        lost = [(NO_USER, mask(users.is_null()))] if users.null_count else []
        for mark, reason in _MARKS.items():
            if (place := users.dictionary.index(mark).as_py()) >= 0:
                lost.append((reason, codes(users) == place))
        if self._knows_mail_domain and mail.any():
            self.accounts.met_outsiders = True
            outside = ["@" in name and not self._directory.lists(name) for name in users.dictionary.to_pylist()]
            lost.append((OUTSIDER, mail & spread(users, outside, False)))
        return lost

    def outsiders(self, targets: pa.DictionaryArray, accounts: pa.DictionaryArray) -> pa.Array:
        """Whether each target has an address outside the site's domains, and that of the account that acted."""
        outside, rows = np.zeros(len(targets), bool), np.flatnonzero(is_valid(targets))
        pairs = pc.binary_join_element_wise(
            as_text(accounts.take(rows)).fill_null(""), as_text(targets.take(rows)), "\0"
        )
        distinct = pairs.dictionary_encode()
        actors_and_targets = (pair.rpartition("\0")[::2] for pair in distinct.dictionary.to_pylist())
        found = [is_outside(to, [*self._directory.domains, split(spell(by))[1]]) for by, to in actors_and_targets]
        outside[rows] = spread(distinct, found, False)
        return pa.array(outside, mask=~outside)

    def observe(self, users: pa.DictionaryArray, failed: np.ndarray, mail: np.ndarray, rows: np.ndarray) -> None:
        """Remembers the entities of kept events, for `renames`. `rows` tells which raw row each came from."""
        self.accounts.active |= _names(users, ~mail)
        if may_hold(users.dictionary, b"\\@"):
            self.accounts.succeeded |= _names(users, ~mail & ~failed)
        if mail.any():
            self.accounts.mail |= _names(users, mail)
            domains = translate(users.filter(mail), lambda name: split(name)[1])
            size = len(domains.dictionary) + 1
            messages = np.bincount(np.unique(rows[mail] * size + codes(domains)) % size, minlength=size)
            self.accounts.messages += dict(zip(domains.dictionary.to_pylist(), messages.tolist()))

    def renames(self) -> dict[str, str | None]:
        directory = self._directory
        if not directory.domains and (domains := self._learn_domains()):
            directory = directory.with_domains(domains)
            self.domains = domains
            self._notes.say(
                f"Took {' and '.join(sorted(domains))} for your own domain; to be sure, set the option domains"
            )
        final: dict[str, str | None] = {}
        for name in self.accounts.active | self.accounts.mail:
            owners = {directory.resolve(owner) for owner in self.accounts.names_by_id.get(name, set()) - {"", *_MARKS}}
            final[name] = owners.pop() if len(owners) == 1 and not directory.lists(name) else directory.resolve(name)
        if not self._knows_mail_domain:
            final.update(dict.fromkeys(self._mail_outsiders(directory)))
        elif self.accounts.met_outsiders and not self.accounts.mail:
            self._notes.say(
                "No mail is from or to your domains; add your mail domain to the option domains", warning=True
            )
        self._report({name for name in final.values() if name and not directory.lists(name)}, directory)
        return {name: entity for name, entity in final.items() if entity != name}

    def _learn_domains(self) -> set[str]:
        """Our Windows domain is the one with most accounts. Failed logons can name any, so successes speak first."""
        busiest = self._busiest_mail_domains()
        addresses = {name for name in self.accounts.mail if [split(name)[1]] == busiest}
        qualified = {name for name in self.accounts.active if split(name)[1]}
        names = (qualified & self.accounts.succeeded) or qualified or addresses
        domains = [split(name)[1] for name in names]
        if windows := {stem(split(name)[1]) for name in names if "\\" in name}:
            home = leader(stem(domain) for domain in domains if stem(domain) in windows)
            others = (split(name)[1] for name in qualified | addresses)
            dotted = leader(domain for domain in others if "." in domain and stem(domain) == home)
            return {domain for domain in (home, dotted) if domain}
        # Addresses are good names as they are. They are shortened only where people also go by the short form.
        dotted = leader(domains)
        short = [local for local, domain in map(split, names) if domain == dotted]
        known = sum(local in self.accounts.active or self._directory.lists(local) for local in short)
        return {dotted} if dotted and known > 1 else set()

    def _busiest_mail_domains(self) -> list[str]:
        most = max(self.accounts.messages.values(), default=0)
        return [domain for domain, messages in self.accounts.messages.items() if messages == most]

    def _mail_outsiders(self, directory: Directory) -> list[str]:
        """One of our domains is party to every message, so the busiest domain is ours."""
        busiest = self._busiest_mail_domains()
        ours = {"", *directory.domains, *busiest}
        if len(busiest) == 1:
            self.domains.update(busiest)
        outsiders = [
            name
            for name in self.accounts.mail
            if split(name)[1] not in ours and name not in self.accounts.active and not directory.lists(name)
        ]
        cause = "Mail addresses left out as outsiders', since the option domains names no mail domain"
        self._notes.count(cause, len(outsiders), min(outsiders, default=None))
        return outsiders

    def _report(self, unlisted: set[str], directory: Directory) -> None:
        sids = [name for name in unlisted if name.startswith("s-1-")]
        self._notes.count(
            "SIDs kept as users, for want of an alias that names them", len(sids), min(sids, default=None)
        )
        sharing = Counter(split(name)[0] for name in unlisted)
        alike = [
            name
            for name in unlisted
            if (local := split(name)[0]) != name and sharing[local] + directory.lists(local) > 1
        ]
        cause = "Accounts kept apart from a like-named user (the option domains, or an alias, would join them)"
        self._notes.count(cause, len(alike), min(alike, default=None))


def _names(users: pa.DictionaryArray, rows: np.ndarray) -> set[str]:
    chosen = users if rows.all() else users.filter(rows)
    return set(users.dictionary.filter(rows_per_value(chosen) > 0).to_pylist())


def _single(column: pa.Array) -> pa.Array:
    return as_text(last_value(as_text(column)))

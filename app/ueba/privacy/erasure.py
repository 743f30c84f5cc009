"""Erasing a person from a store, and excluding one from modelling."""

from __future__ import annotations

import base64
import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ueba.errors import InputError, OptionError
from ueba.events.exclusions import Exclusions
from ueba.events.mentions import ERASED
from ueba.events.names import spell, split
from ueba.events.people import Directory
from ueba.events.pseudonyms import USER, Pseudonyms, is_masked
from ueba.events.site import Site
from ueba.explain.spl import quote
from ueba.privacy import tables
from ueba.privacy.audit import Audit
from ueba.privacy.names import real_name, row_name
from ueba.privacy.sweep import Sweep
from ueba.privacy.traces import Traces
from ueba.store.base import Store
from ueba.store.records import Record, Records


@dataclass(frozen=True)
class Erasure:
    """`found` counts files and records by place. `names` are those to delete from the SIEM's own index.

    `namesakes` are accounts with the same name in another domain, which were taken for other people.
    """

    found: Counter[str]
    names: list[str]
    namesakes: list[str]

    @property
    def splunk(self) -> str:
        """Deletes their own rows. `where` keeps a `*` in a name from being a wildcard."""
        names = ", ".join(map(quote, self.names))
        return f"`ueba_index` user IN ({names}) | where in(user, {names}) | delete"

    @property
    def graylog(self) -> str:
        """The same for Graylog's search cluster, since Graylog itself deletes no message."""
        return f"POST /ueba-findings_*/_delete_by_query {json.dumps({'query': {'terms': {'user': self.names}}})}"

    @property
    def mentions(self) -> str:
        """Search terms for others' rows that name them. They may also find a namesake's, so they delete nothing."""
        return " OR ".join(map(quote, self.names))


def erase(
    store: Store,
    user: str,
    who: str,
    why: str = "",
    *,
    site: Site | None = None,
    aliases: Collection[str] = (),
    cases: Collection[str] = (),
    dry_run: bool = False,
) -> Erasure:
    """Takes a name, an alias or a pseudonym, and excludes the person from then on. Run it again if it is interrupted.

    `cases` are the ids of their own cases, for those that only scored rows tie to them.
    """
    pseudonyms, accounts = Pseudonyms(store), _accounts(store, user, site, aliases)
    pending = _pending(store, pseudonyms, accounts)
    accounts |= set(pending.get("accounts", ()))
    survey = Traces(accounts)
    Sweep(store, survey, writes=False).everything()

    directory = {name: text for page in pseudonyms.directory() for name, text in page.items()}
    everyone = survey.met.users | {text for name, text in directory.items() if is_masked(name)}
    others, ids = everyone - accounts, {*cases, *pending.get("ids", ()), *(survey.met.ids - survey.met.shared_ids)}
    named = Traces(accounts, others)
    masked = {name for name, text in directory.items() if named.erase(text) != text}
    masked |= set(pending.get("masked", ()))
    values = {*masked, *pending.get("values", ()), *(each for each in survey.met.values if named.erase(each) != each)}
    traces = Traces(accounts, others, values, ids, masked)

    found = Sweep(store, traces, writes=False).everything() + Counter(names=len(masked))
    if not (found or Exclusions(store).entry_of(min(accounts))):
        raise InputError("The store holds nothing of that user; check the name, or keep them out with `ueba exclude`.")
    if not dry_run:
        plan = {"accounts": accounts, "ids": ids, "masked": masked, "values": values}
        _carry_out(store, traces, {name: sorted(each) for name, each in plan.items()}, who, why)
    # Whoever gave a pseudonym is not told the name.
    shown = {name for name in accounts if is_masked(name) or not is_masked(spell(user))}
    bare = {split(name)[0] for name in shown}
    return Erasure(found, sorted(shown), sorted(name for name in others if split(name)[0] in bare))


def exclude(
    store: Store, user: str, who: str, why: str = "", *, site: Site | None = None, aliases: Collection[str] = ()
) -> Record:
    """Leaves the person's rows out from now on. What is kept of them stays until retention or `erase` removes it."""
    accounts, name = _accounts(store, user, site, aliases), row_name(store, user, site)
    entry = Exclusions(store).entry_of(spell(user))
    Audit(store).record(who, "exclude", entry["id"] if entry and not entry["user"] else name, why)
    return Exclusions(store).add(name, accounts, (), who, why)


def include(store: Store, user: str, who: str, why: str = "") -> Record:
    """Undoes an exclusion, or lets an erased person be modelled afresh. `user` may be the entry's id."""
    exclusions = Exclusions(store)
    if not (entry := exclusions.entries.get(user) or exclusions.entry_of(spell(user))):
        raise InputError("That user is not excluded; `ueba exclude` lists those who are.")
    Audit(store).record(who, "include", entry["user"] or entry["id"], why)
    exclusions.remove(entry)
    return entry


def unfinished(store: Store) -> list[str]:
    """The ids of erasures that were interrupted."""
    return list(_plans(store).all())


def _carry_out(store: Store, traces: Traces, plan: dict[str, list[str]], who: str, why: str) -> None:
    """The plan is saved first, because what led to it, such as a list of aliases, is about to go."""
    pseudonyms, who, why = Pseudonyms(store), traces.erase(who), traces.erase(why)
    entry = Exclusions(store).add(None, traces.accounts, traces.names, who, why)
    encrypted = pseudonyms.encrypt(json.dumps(plan).encode())
    _plans(store).put(entry["id"], {"plan": base64.b64encode(encrypted).decode()})
    Audit(store).record(who, "erase", entry["id"], why)
    Sweep(store, traces, writes=True).everything()
    pseudonyms.forget({*plan["masked"], *plan["accounts"]})
    _plans(store).delete(entry["id"])


def _plans(store: Store) -> Records:
    return store.records("names").part("erasing")


def _pending(store: Store, pseudonyms: Pseudonyms, accounts: set[str]) -> dict[str, list[str]]:
    plans = (json.loads(pseudonyms.decrypt(base64.b64decode(each["plan"]))) for each in _plans(store).all().values())
    return next((plan for plan in plans if accounts.intersection(plan["accounts"])), {})


def _accounts(store: Store, user: str, site: Site | None, aliases: Collection[str]) -> set[str]:
    """Every name and pseudonym of one person."""
    if not any(map(str.isalnum, user)) or user == ERASED:
        raise OptionError("That is no user's name; give a name, an alias or a pseudonym.")
    names = {spell(user), real_name(store, user), *map(spell, aliases)} - {""}
    for directory in _directories(store, site):
        names |= {alias for name in names for alias in directory.aliases_of(directory.resolve(name))}
    pseudonyms = Pseudonyms(store)
    masked = (pseudonyms(USER, name) for name in names if not is_masked(name)) if pseudonyms.exist else ()
    return {*names, *masked}


def _directories(store: Store, site: Site | None) -> Iterable[Directory]:
    """The site's, and that of the table of people which Splunk keeps in the store."""
    if site:
        yield site.directory
    if people := store.records("settings").get("people"):
        domains = (store.records("settings").get("domains") or {}).get("value")
        yield Site(people=tables.as_table(tables.unpacked(store, people["csv"])), domains=domains).directory

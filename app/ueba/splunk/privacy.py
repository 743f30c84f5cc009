"""Masking, retention, revealing, the audit trail, exclusion and erasure, from the search bar."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ueba.options import SWITCH, TEXT, Option
from ueba.privacy.options import ALIASES, CASES, POLICY, REASON, WHY
from ueba.splunk.command import Generating, table_of
from ueba.splunk.search import MANAGE, PROTECT, REVEAL, Search
from ueba.splunk.site import load_site

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.events.policy import Policy

USER = Option("user", TEXT, "A name, an alias or a pseudonym.")


def set_policy(search: Search, options: Mapping[str, Any]) -> Policy:
    """Takes the values of POLICY."""
    from ueba.events.policy import Policy
    from ueba.privacy.settings import change_policy

    search.require(PROTECT, "change masking or retention")
    before, policy = Policy.of(search.store), change_policy(search.store, options, search.caller)
    if before.masked != policy.masked or (policy.masked and [*before.clear] != [*policy.clear]):
        search.notes.say("Run | uebasetup action=start again, since models must be trained anew", warning=True)
    return policy


class Settings(Generating):
    """Shows or changes masking and retention. A change needs a Splunk admin, and applies retention at once."""

    OPTIONS = tuple(
        replace(each, help="Whether rows have pseudonyms in place of names.") if each.name == "masking" else each
        for each in POLICY
    )
    EXAMPLE = "| uebaprivacy retention=365 audit_retention=730"

    def generate(self) -> pa.Table:
        from ueba.events.policy import Policy
        from ueba.privacy.erasure import unfinished
        from ueba.privacy.retention import retain

        store = self.search.store
        if any(value is not None for value in self.options.values()):
            set_policy(self.search, self.options)
            for what, count in retain(store).items():
                self.notes.count(f"Retention removed {what}", count, warning=False)
        for erasure in unfinished(store) if self.search.may(REVEAL) else ():
            self.notes.say(f"The erasure {erasure} was interrupted; run its uebaerase again", warning=True)
        policy = Policy.of(store)
        values = {**vars(policy), "masking": "on" if policy.masked else "off", "clear": policy.clear or "none"}
        return table_of({"setting": each.name, "value": values[each.name]} for each in POLICY)


class Reveal(Generating):
    """Shows the name behind a pseudonym. It needs the role ueba_investigator and a reason, and is audited."""

    OPTIONS = (Option("name", TEXT, "A pseudonym, as masked rows have it.", required=True), REASON)
    EXAMPLE = '| uebareveal name=user-bkxtrmqdwzph why="Confirmed with the works council"'

    def generate(self) -> pa.Table:
        from ueba.privacy import reveal

        self.search.require(REVEAL, "reveal a name")
        name = reveal(self.search.store, self.options["name"], self.search.caller, self.options["why"])
        return table_of([{"pseudonym": self.options["name"], "name": name}])


class AuditTrail(Generating):
    """Lists who revealed, looked at, excluded or erased whom, and why. It needs the role ueba_admin."""

    EXAMPLE = "| uebaaudit | search action=reveal"

    def generate(self) -> pa.Table:
        from ueba.privacy import Audit

        self.search.require(MANAGE, "read the audit trail")
        return table_of({"_time": entry.pop("when"), **entry} for entry in Audit(self.search.store).entries())


class Exclude(Generating):
    """Leaves someone out of modelling, or without a user lists those who are. It needs a Splunk admin."""

    OPTIONS = (USER, WHY, ALIASES, Option("undo", SWITCH, "Model them again, even if they were erased."))
    EXAMPLE = '| uebaexclude user=ann why="Works council member"'

    def generate(self) -> pa.Table:
        from ueba.events.exclusions import Exclusions
        from ueba.privacy import exclude, include

        self.search.require(PROTECT, "see or change who is excluded")
        store, signed = self.search.store, (self.search.caller, self.options["why"] or "")
        if self.options["undo"]:
            entry = include(store, self.given("user"), *signed)
            return table_of([{"message": "They are modelled again from the next run.", **_shown(entry)}])
        if user := self.options["user"]:
            entry = exclude(store, user, *signed, site=load_site(self.search), aliases=self.options["aliases"] or ())
            return table_of([{"message": "They are left out from now on.", **_shown(entry)}])
        return table_of(map(_shown, Exclusions(store).entries.values()))


def _shown(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry[name] for name in ("id", "user", "when", "who", "why")}


class Erase(Generating):
    """Removes someone from the KV store for good, excludes them, and gives the searches that clear the index.

    It needs a Splunk admin. Without yes=true, it only says where they are kept.
    """

    OPTIONS = (replace(USER, required=True), WHY, ALIASES, CASES, Option("yes", SWITCH, "Do it."))
    EXAMPLE = '| uebaerase user=ann why="Their request" yes=true'

    def generate(self) -> pa.Table:
        from ueba.privacy import erase

        self.search.require(PROTECT, "erase someone")
        search, yes = self.search, self.options["yes"]
        person: dict[str, Any] = {name: self.options[name] or () for name in ("aliases", "cases")}
        asked = self.options["user"], search.caller, self.options["why"] or ""
        erasure = erase(search.store, *asked, site=load_site(search), **person, dry_run=not yes)
        if left := ", ".join(erasure.namesakes):
            self.notes.say(f"These were taken for other people: {left}; if they are not, give aliases", warning=True)
        places = [{"erased_from" if yes else "kept_in": place, "count": n} for place, n in erasure.found.items()]
        if not yes:
            self.notes.say("Nothing was erased, since that cannot be undone; add yes=true to do it", warning=True)
            return table_of(places)
        steps = {
            "Delete their rows, over all time and with the role can_delete": erasure.splunk,
            "Look over other people's rows that name them": f"`ueba_index` ({erasure.mentions})",
        }
        return table_of([*places, *({"to_do": step, "spl": spl} for step, spl in steps.items())])

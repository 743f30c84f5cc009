"""From a pseudonym to its name, and from what somebody typed to what rows have."""

from __future__ import annotations

from collections.abc import Collection

from ueba.errors import InputError, OptionError
from ueba.events.exclusions import Exclusions
from ueba.events.names import spell
from ueba.events.policy import Policy, Privacy
from ueba.events.pseudonyms import PSEUDONYM, USER, Pseudonyms, is_masked
from ueba.events.site import Site
from ueba.features.protection import mask_of
from ueba.privacy.audit import Audit
from ueba.store.base import Store


def reveal(store: Store, name: str, who: str, why: str) -> str:
    """`name` with each of its pseudonyms revealed. The caller checks that `who` has the right."""
    if not (why or "").strip():
        raise OptionError("Revealing a name needs a reason; give one that an auditor will understand.")
    name = name.strip().lower()
    if not (wanted := PSEUDONYM.findall(name)):
        raise InputError("That is no pseudonym; give one as masked rows show it, such as user-bkxtrmqdwzph.")
    if not (known := looked_up(store, wanted)):
        raise InputError(
            f"The store does not know {wanted[0]}: it is mistyped, erased, past retention, or of a kind that is not "
            "kept, such as a command; check it, and that this is the store that masked it."
        )
    Audit(store).record(who, "reveal", " ".join(known), why.strip())
    return PSEUDONYM.sub(lambda found: known.get(found[0], found[0]), name)


def real_name(store: Store, typed: str, site: Site | None = None) -> str:
    """The name to search the platform's events for. It is not audited, so never show it."""
    name = spell(typed)
    if is_masked(name):
        return looked_up(store, [name]).get(name, name)
    return site.directory.resolve(name) if site else name


def row_name(store: Store, typed: str, site: Site | None = None) -> str:
    """The name that rows have, from a real name, an alias or a pseudonym. Without a site, the store decides."""
    if is_masked(name := spell(typed)) or not name:
        return name
    name = site.directory.resolve(name) if site else name
    if not ((site and site.masks) or Policy.of(store).masked):
        return name
    pseudonyms = Pseudonyms(store)
    pseudonym = pseudonyms(USER, name, revealable=not Exclusions(store).entry_of(name))
    pseudonyms.file()
    return pseudonym


def row_value(store: Store, typed: str) -> str:
    """The same for a rule's `field=value`."""
    name, _, text = (part.strip() for part in typed.partition("="))
    site = Site(privacy=Privacy(store))
    field = site.declared.fields.get(name.lower())
    if not (field and text and Policy.of(store).masked) or PSEUDONYM.search(text):
        return typed
    return f"{name}={mask_of(site).value(field, text.lower())}"


def looked_up(store: Store, pseudonyms: Collection[str]) -> dict[str, str]:
    known: dict[str, str] = {}
    for page in Pseudonyms(store).directory():
        known.update({name: page[name] for name in pseudonyms if name in page})
        if known.keys() >= set(pseudonyms):
            break
    return known

"""What a site knows that its events do not say, kept where a cluster shares it and an upgrade leaves it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ueba.events.options import SITE_OPTIONS
from ueba.splunk.search import MANAGE, REVEAL, AccessError, Search, is_demo_model

if TYPE_CHECKING:
    from ueba.events.declarations import Declarations
    from ueba.events.site import Site

TABLES = ("people", "networks", "sensitivity", "threats", "mappings")
SETTINGS = tuple(
    replace(each, default=None)
    for each in SITE_OPTIONS
    if each.name in ("domains", "dates", "entities", "tz", "source_tz", "signals")
)
NAMES = (*TABLES, *(setting.name for setting in SETTINGS))

Saved = Mapping[str, Mapping[str, Any]]


def load_site(search: Search, signals: str | None = None, **settings: str | None) -> Site:
    """The path `signals` and any other settings take the place of what is saved."""
    given = {
        **{name: {"value": value} for name, value in settings.items() if value},
        **({"signals": read_signals(search, signals)} if signals else {}),
    }
    if search.is_demo:
        from ueba.splunk.demo import demo_people

        return _site(given, people=demo_people(search))
    return build_site(search, {**search.store.records("settings").all(), **given})


def is_masking(search: Search) -> bool:
    from ueba.events.policy import Policy

    return Policy.of(search.store).masked


def load_declarations(search: Search) -> Declarations:
    """The site's fields and signals alone."""
    from ueba.events.declarations import Declarations

    return Declarations((search.store.records("settings").get("signals") or {}).get("toml", ()))


def name_in_rows(search: Search, typed: str, data: str = "live") -> str:
    """From a real name, an alias or a pseudonym."""
    from ueba.events.names import spell
    from ueba.events.pseudonyms import is_masked
    from ueba.privacy import row_name

    if is_demo_model(data) or is_masked(spell(typed)):
        return spell(typed)
    return row_name(search.store, typed, load_site(search))


def read_signals(search: Search, path: str) -> dict[str, Any]:
    from ueba.events.declarations import read_declarations

    search.require(MANAGE, "read a file of the search head")
    return {"value": path, "toml": read_declarations(path)}


def build_site(search: Search, saved: Saved) -> Site:
    """A command has only its caller's rights, and whoever has the key can undo every pseudonym."""
    from ueba.events.policy import Privacy
    from ueba.privacy.tables import unpacked
    from ueba.splunk.chunks import decode

    if (masks := is_masking(search)) and not search.may(REVEAL):
        raise AccessError(
            f"Masking is on, and {search.caller} lacks the capability {REVEAL.name} to work with raw events or real "
            f"names; use stored rows and their pseudonyms, or ask an admin for the role {REVEAL.role}."
        )
    tables = {name: decode(unpacked(search.store, saved[name]["csv"])) for name in TABLES if name in saved}
    return _site(saved, privacy=Privacy(search.store, mask=masks), **tables)


def _site(saved: Saved, **more: Any) -> Site:
    from ueba.events.site import Site

    settings = (setting.name for setting in SETTINGS if setting.name in saved)
    values = {name: saved[name].get("toml", saved[name]["value"]) for name in settings} | more
    mappings = [values.pop("mappings")] if "mappings" in values else []
    site = Site(mappings=mappings, **values)
    if "signals" in saved:
        from ueba.signals.choice import check_signals

        check_signals(site.declared)
    return site

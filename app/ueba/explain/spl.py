"""Keeps users' text as text in SPL."""

from __future__ import annotations

from collections.abc import Iterable


def quote(text: str) -> str:
    """A string literal. Compare it in `where` or `eval`: to the `search` command, `*` is a wildcard even in quotes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def events_search(names: Iterable[str], start: float, end: float) -> str:
    """The raw events of a person with these `names`."""
    return f"`ueba_events` earliest={start:.0f} latest={end:.0f} {name_terms(names)}"


def name_terms(names: Iterable[str]) -> str:
    """Logs spell accounts many ways, so bare names are sought too."""
    terms = []
    for name in filter(None, names):  # An empty term would match every event.
        terms += [f"user={quote(name)}", quote(name.rpartition("\\")[2].partition("@")[0] or name)]
    return f"({' OR '.join(dict.fromkeys(terms))})"

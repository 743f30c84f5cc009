"""Keeps users' text as text in SPL."""

from __future__ import annotations


def quote(text: str) -> str:
    """A string literal. Compare it in `where` or `eval`: to the `search` command, `*` is a wildcard even in quotes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

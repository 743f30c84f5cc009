"""Writes a deed as its vendor would log it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import tomli

Table = dict[str, Any]


@cache
def declared(name: str) -> Table:
    return tomli.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def defaults_of(deed: str) -> Table:
    return _record(deed).get("defaults", {})


def written(deed: str, facts: Mapping[str, Any], own: Mapping[str, Any]) -> str:
    """One line of JSON. The deed's `own` values take the place of `facts`, and may name them."""
    values = {name: Template(value).substitute(facts) if "$" in str(value) else value for name, value in own.items()}
    return _template(deed).substitute(facts, **values)


@cache
def _template(deed: str) -> Template:
    record = {name: value for name, value in _record(deed).items() if name not in ("like", "defaults")}
    return Template(re.sub(r'"=(\$\w+)"', r"\1", json.dumps(record)))


@cache
def _record(deed: str) -> Table:
    own = declared("records")[deed]
    return _laid_over(_record(own["like"]), own) if "like" in own else own


def _laid_over(base: Table, top: Table) -> Table:
    nested = (name for name in base.keys() & top.keys() if isinstance(top[name], dict))
    return {**base, **top, **{name: _laid_over(base[name], top[name]) for name in nested}}

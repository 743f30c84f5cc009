"""Fills in a signal's `reason`, and spells its numbers, plurals and lists."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

_BYTE_UNITS = ("bytes", "KB", "MB", "GB", "TB", "PB")
_SLOT = re.compile(r"\{(\w+)(?::([^{}]*))?\}")
SLOTS = ("count", "values", "verb")


def sentence(reason: str, count: float, values: str, verb: str) -> str:
    """`{count:host}` is "3 hosts". The forms `times` and `bytes` give "twice" and "4 MB"."""

    def filled(slot: re.Match[str]) -> str:
        if slot[1] != "count":
            return {"values": values, "verb": verb}.get(slot[1], "")
        form = slot[2]
        return {"times": how_often, "bytes": size}.get(form, lambda n: counted(n, form) if form else number(n))(count)

    return _SLOT.sub(filled, reason if values else re.sub(r" \([^()]*\{values\}\)|, above all \{values\}", "", reason))


def with_words(text: str, words: Mapping[str, str]) -> str:
    """Fills in the slots that are known before any row is seen."""
    return re.sub(r"\{(\w+)\}", lambda slot: words.get(slot[1], slot[0]), text)


def unknown_slots(reason: str) -> list[str]:
    return [slot[1] for slot in _SLOT.finditer(reason) if slot[1] not in SLOTS]


def number(value: float, digits: int = 2) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def size(byte_count: float) -> str:
    power = min((len(str(int(byte_count))) - 1) // 3, len(_BYTE_UNITS) - 1)
    return f"{number(byte_count / 1000**power)} {_BYTE_UNITS[power]}"


def how_often(count: float) -> str:
    return "once" if count == 1 else "twice" if count == 2 else f"{number(count)} times"


def counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun if count == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if " or " in noun:
        return " or ".join(map(plural, noun.split(" or ")))
    return (
        noun[:-1] + "ies"
        if re.search("[^aeiou]y$", noun)
        else noun + ("es" if re.search("(s|x|ch|sh)$", noun) else "s")
    )


def listed(names: Sequence[str], total: float = 0) -> str:
    """`total` is how many there are, of which these are the first."""
    return ", ".join(names) + (f" and {number(total - len(names))} more" if total > len(names) else "")

"""Numbers, plurals and lists as a sentence spells them."""

from __future__ import annotations

from collections.abc import Sequence

_BYTE_UNITS = ("bytes", "KB", "MB", "GB", "TB", "PB")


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
    return noun[:-1] + "ies" if noun.endswith("ry") else noun + ("es" if noun.endswith("s") else "s")


def listed(names: Sequence[str], total: float = 0) -> str:
    """`total` is how many there are, of which these are the first."""
    return ", ".join(names) + (f" and {number(total - len(names))} more" if total > len(names) else "")

"""Numbers and times as people read them."""

from __future__ import annotations

import math
import re
from datetime import datetime, timedelta

from ueba.options import DAY, HOUR


def moment(seconds: float) -> str:
    """UTC, without the time of day at midnight. Empty for NaN."""
    if math.isnan(seconds):
        return ""
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ", "minutes").removesuffix(" 00:00")


def date(seconds: float) -> str:
    return moment(seconds // DAY * DAY)


def amount(value: float) -> str:
    """Three significant digits, such as 0.25, 12 or 1.5M."""
    value = float(f"{value:.3g}")
    thousands = min(4, int(math.log10(abs(value)) // 3)) if abs(value) >= 1000 else 0
    return f"{value / 1000**thousands:.3g}" + ("", "k", "M", "G", "T")[thousands]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are two, such as 40 minutes or 3 days."""
    unit, name = next((each for each in ((DAY, "day"), (HOUR, "hour")) if seconds >= 2 * each[0]), (60, "minute"))
    return counted(round(seconds / unit), name)


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def headlines(reason: str) -> tuple[str, str]:
    """A reason's first sentence and its others, each without the comparison that follows its semicolon."""
    first, stop, rest = re.sub(r"; (?![^(]*\)).*?\.(?= |$)", ".", reason).partition(". ")
    return first + stop.strip(), rest

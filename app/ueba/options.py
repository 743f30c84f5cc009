"""Options of the four pipeline steps, declared once for SPL, the CLI, search-bar help and the reference."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Callable

from ueba.errors import OptionError

HOUR = 3600
DAY = 24 * HOUR
DETECTORS = ("profile", "autoencoder", "forest", "sequence", "identity")


@dataclass(frozen=True)
class Kind:
    """A type of value. `parse` raises ValueError for text that is not `expected`."""

    syntax: str
    expected: str
    parse: Callable[[str], Any]


@dataclass(frozen=True)
class Option:
    name: str
    kind: Kind
    help: str
    default: str | None = None
    required: bool = False

    def parse(self, text: str) -> Any:
        try:
            return self.kind.parse(text.strip())
        except ValueError:
            raise OptionError(f"The option {self.name} cannot be {text!r}; give {self.kind.expected}.") from None


def parse_options(declared: Sequence[Option], given: Mapping[str, str]) -> dict[str, Any]:
    """Returns every declared option's value: the given one, else its default, else None."""
    names = [option.name for option in declared]
    for name in given:
        if name not in names:
            remedy = f"the options are {', '.join(names)}" if names else "this command takes none"
            raise OptionError(f"There is no option {name!r}; {remedy}.")
    values = {}
    for option in declared:
        text = given.get(option.name, option.default)
        if text is None and option.required:
            raise OptionError(f"The option {option.name} is missing; give {option.kind.expected}.")
        values[option.name] = None if text is None else option.parse(text)
    return values


def one_of(*choices: str) -> Kind:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(text)
        return text.lower()

    return Kind(f"({'|'.join(choices)})", " or ".join(choices), parse)


def whole_number(low: int, high: int) -> Kind:
    return Kind("<int>", f"a whole number from {low} to {high}", _between(low, high, int))


def _matching(pattern: str, text: str) -> re.Match[str]:
    match = re.fullmatch(pattern, text)
    if not match:
        raise ValueError(text)
    return match


def _span_seconds(text: str) -> int:
    seconds = seconds_in(text)
    # Reduced rows cover 15 minutes, and budgets are per day.
    if not seconds or seconds % 900 or DAY % seconds:
        raise ValueError(text)
    return seconds


def _between(low: float, high: float, convert: Callable[[str], Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        number = convert(text)
        if not low <= number <= high:
            raise ValueError(text)
        return number

    return parse


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in _matching(r"[^,]+(,[^,]+)*", text).group().split(","))


def _detectors(text: str) -> tuple[str, ...]:
    chosen = {one_of(*DETECTORS).parse(name) for name in _names(text)}
    return tuple(name for name in DETECTORS if name in chosen)


def _zone(text: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(text).key
    except (KeyError, OSError):
        raise ValueError(text) from None


def _time(text: str) -> float:
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return float(text)
    written = datetime.fromisoformat(re.sub("[Zz]$", "+00:00", text))
    return written.replace(tzinfo=written.tzinfo or timezone.utc).timestamp()


def _network(text: str) -> str:
    import ipaddress

    return str(ipaddress.ip_network(text, strict=False))


def seconds_in(text: str) -> int:
    """Of a length of time such as 15m, 1h or 1d."""
    number, unit = _matching(r"(\d+)(s|m|h|d)", text.lower()).groups()
    return int(number) * {"s": 1, "m": 60, "h": HOUR, "d": DAY}[unit]


TEXT = Kind("<string>", "some text", str)
NAME = Kind(
    "<string>",
    "a name of up to 64 letters, digits, hyphens and underscores",
    lambda text: _matching(r"[A-Za-z0-9][\w-]{0,63}", text).group(),
)
SWITCH = Kind("<bool>", "true or false", lambda text: one_of("true", "false").parse(text) == "true")
NAMES = Kind("<string>", "names separated by commas", _names)
COUNT = Kind("<int>", "a whole number from 1", _between(1, math.inf, int))
RATE = Kind("<num>", "a number from 0.001 to 500", _between(0.001, 500, float))
SPAN = Kind("<string>", "a multiple of 15m that divides a day, such as 1h or 1d", _span_seconds)
ZONE = Kind("<string>", "a time zone's name, such as Europe/Paris", _zone)
TIME = Kind("<date>", "a date such as 2026-03-31, an ISO time (UTC unless it has an offset) or epoch seconds", _time)

SIGNALS = Option("signals", TEXT, "Your own fields and signals: a .toml file, or a folder of them.")
MODEL = Option("model", NAME, "The model's name.", required=True)

FEATURES = (
    Option("level", one_of("window", "event"), "One row per user and window, or per access event.", "window"),
    Option(
        "span",
        SPAN,
        "The window's length. A day starts at the user's midnight, and shorter windows align to UTC.",
        "1d",
    ),
)
TRAIN = (
    MODEL,
    Option("recipe", TEXT, "A shipped recipe's name, or a .toml file. The default follows the rows' level."),
    Option("budget", RATE, "Alerts per 1,000 active users a day.", "1"),
    Option(
        "detectors",
        Kind("<string>", f"some of {', '.join(DETECTORS)}, separated by commas", _detectors),
        "The detectors to use, in place of the recipe's.",
    ),
    Option("fields", NAMES, "Train on these numeric fields of any table. Takes names and wildcards."),
    Option("groups", one_of("given", "learned"), "Take peer groups from the rows, or learn them.", "given"),
    Option("forest_by", one_of("group", "user"), "One forest per group or per user, in place of the recipe's choice."),
    SIGNALS,
)
SCORE = (
    MODEL,
    Option("checkpoint", NAME, "Continue from the state saved under this name, and save the new state."),
    Option("budget", RATE, "Alerts per 1,000 active users a day, in place of the model's."),
)
EXPLAIN = (MODEL, Option("top", COUNT, "How many contributors to name.", "3"))
RULE = (
    Option("value", TEXT, "Accept this value of a field, written as process=backup.exe."),
    Option(
        "network",
        Kind("<string>", "a network such as 198.51.100.0/24", _network),
        "Accept every address in this network.",
    ),
    Option("signal", TEXT, "Accept this signal, as ueba_feature names it."),
    Option("up_to", Kind("<num>", "a number", float), "The most of the signal to accept. A signal needs it."),
    Option("user", TEXT, "Whom the rule is for."),
    Option("group", TEXT, "Or the group that it is for, or everyone."),
    Option("reason", TEXT, "Why this is accepted."),
    Option("days", whole_number(1, 366), "How long the rule lasts.", "90"),
)

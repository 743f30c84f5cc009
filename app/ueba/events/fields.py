"""A field is a property of events, such as the address or the program, whose values are remembered for each user."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Callable

LEVELS = ("window", "event")
_WRAPPER = re.compile(r"^\s*((sudo|doas|env|nohup|time)\s+(-\S+\s+)*|\w+=\S*\s+)*")


@dataclass(frozen=True)
class Field:
    """docs/signals.md describes each key. `read` lists the raw fields of any source that hold it."""

    name: str
    noun: str = ""
    verb: str = "Used"
    tried: str = "Tried"
    spelling: str = "lower"
    read: Sequence[str] = ()
    levels: Sequence[str] = LEVELS
    of: str = ""
    compared_by: str = ""
    personal: bool = False
    locates: bool = False
    identifies: bool = False

    @property
    def column(self) -> str:
        """The column of events that holds its values."""
        return self.of or self.name

    @property
    def is_multivalue(self) -> bool:
        return self.spelling.endswith("_domains")


def _network(address: str) -> str:
    """The /24 of an IPv4 address, or the /48 of an IPv6 one. A host's name stands for itself."""
    if match := re.fullmatch(r"(\d+\.\d+\.\d+)\.\d+", address):
        return f"{match[1]}.0/24"
    return ":".join(address.split(":")[:3]) + "::/48" if ":" in address else address


def _program(command: str) -> str:
    """A command's first word, without its folder or a wrapper such as sudo."""
    word = (_WRAPPER.sub("", command).split() or command.split() or [""])[0]
    return re.split(r"[/\\]", word.strip("\"'"))[-1].lower()


COMPARISONS: dict[str, Callable[[str], str]] = {"network": _network, "program": _program}

"""Finds a table's header and delimiter, below whatever title its author put above them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ueba.files.columns import name_key
from ueba.files.limits import MEGABYTE, check_size
from ueba.files.streams import Text

_DELIMITERS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_LINES_TO_SEARCH = 50
# The row that holds most of these is the header, whatever stands above it.
_TELLING_NAMES = frozenset(
    {"time", "timestamp", "raw", "user", "activity", "action", "dest"}
    | {"username", "identity", "samaccountname", "userprincipalname", "email", "group", "department", "aliases"}
    | {"host", "system", "sensitivity", "network", "cidr", "ip", "indicator"}
)
# A log line's bars and commas may leave cells such as `user` or `system`. It begins with syslog's priority or time,
# PAN-OS's time, serial number and type, the header of CEF or LEEF, or two key=value pairs.
_LOG_LINE = re.compile(
    r"<\d+>|[A-Z][a-z]{2} +\d+ (\d{4} )?\d\d:\d\d:\d\d\S* \w|[^,]*,\d{4}\D[^,]*,[^,]*,[A-Z]{5,},"
    r"|[^|,]*\b(CEF|LEEF): ?\d[\d.]*\||[^=,]*\w=[^=]*[\s,;|][\w.@-]+="
)
_NOT_A_NAME = re.compile(r"\d:\d\d|[=<>\\]|.{200}|^[\d.,/-]+$")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    delimiter: str
    body_start: int
    padded: bool  # A space follows each delimiter, which hides quotes from Arrow.

    @cached_property
    def rank(self) -> tuple[int, int]:
        """How many cells are telling names, and how many are names at all."""
        names = [cell for cell in self.names if cell and not _NOT_A_NAME.search(cell)]
        return len(_TELLING_NAMES.intersection(map(name_key, names))), len(names)

    @property
    def tells(self) -> bool:
        return self.rank[0] > 0

    @property
    def is_log_line(self) -> bool:
        return bool(_LOG_LINE.match(self.delimiter.join(self.names)[:1000]))

    @property
    def is_data(self) -> bool:
        return self.is_log_line or (self.rank[1] < sum(map(bool, self.names)) and self.rank[0] < 2)

    @property
    def is_title(self) -> bool:
        """A title fills few of its row's cells."""
        return sum(map(bool, self.names)) * 2 <= max(len(self.names), 2)


def find_layout(text: Text) -> Layout | None:
    """Returns None if no line near the top reads as a header, as in a plain log."""
    named_as_table = bool(re.search(r"\.[ct]sv(\.\w+)?$", text.name.lower()))
    lines = list(_candidates(text))
    best = lines[0] if lines and not lines[0].is_log_line and (named_as_table or _heads_table(lines[0])) else None
    for line in lines:
        if line.is_data:
            if best and best.tells and not best.is_data:
                break  # The data has begun.
        elif line.tells or (named_as_table and best and best.is_title):
            best = line if not best or best.is_data or line.rank > best.rank else best
    return best


def _heads_table(first: Layout) -> bool:
    """Whether a first line is a header by its look alone. A log may begin with a sentence, which may have commas."""
    is_prose = len(first.names) <= 4 and any(len(cell.split()) > 4 for cell in first.names)
    return not first.is_data and first.rank[1] > 1 and not is_prose


def _candidates(text: Text) -> Iterator[Layout]:
    for match in islice(_LINE.finditer(text.head, 0, 4 * MEGABYTE), _LINES_TO_SEARCH):
        line = match[0]
        unquoted = re.sub(r'"[^"]*"', "", line)
        delimiter = max(_DELIMITERS, key=unquoted.count)
        if line.strip(f"{delimiter} \r\n") and not line.startswith("```"):
            check_size(text.name, 0 if ":" in line else unquoted.count(delimiter) + 1)
            padded = unquoted.count(delimiter + " ") == unquoted.count(delimiter) > 0
            yield Layout([cell.strip() for cell in split_cells(line, delimiter)], delimiter, match.end(), padded)


def split_cells(record: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader(io.StringIO(record, newline=""), delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []

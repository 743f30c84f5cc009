"""Finds a table's header and delimiter, below whatever title its author put above them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ueba.files.columns import name_key
from ueba.files.limits import MEGABYTE, check_size
from ueba.files.streams import Text

_DELIMITERS = ",;\t|"
_LINES_TO_SEARCH = 50
# The row that holds most of these is the header, whatever stands above it.
_TELLING_NAMES = frozenset(
    {"time", "timestamp", "raw", "user", "activity", "action", "dest"}
    | {"username", "identity", "samaccountname", "userprincipalname", "email", "group", "department", "aliases"}
    | {"host", "system", "sensitivity", "network", "cidr", "ip", "indicator"}
)
_NOT_A_NAME = re.compile(r"\d:\d\d|[=<>\\]|.{200}|^[\d.,/-]+$")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    delimiter: str
    body_start: int
    padded: bool  # A space follows each delimiter, which hides quotes from Arrow.


def find_layout(text: Text) -> Layout | None:
    """Returns None if no line near the top reads as a header, as in a plain log."""
    named_as_table = bool(re.search(r"\.[ct]sv(\.\w+)?$", text.name.lower()))
    best, best_rank = None, (0, 0)
    for number, layout in enumerate(_candidates(text)):
        cells = [cell for cell in layout.names if cell]
        names = [cell for cell in cells if not _NOT_A_NAME.search(cell)]
        telling = len(_TELLING_NAMES.intersection(map(name_key, names)))
        rank = (telling, len(names))
        if len(names) < len(cells) and telling < 2:
            if best_rank[0]:
                break  # The data has begun.
        elif rank > best_rank and (
            telling or (not number and len(names) > 1) or (named_as_table and _follows_title(best))
        ):
            best, best_rank = layout, rank
        if named_as_table and not best and not number:
            best = layout
    return best


def _follows_title(layout: Layout | None) -> bool:
    return layout is None or sum(map(bool, layout.names)) * 2 <= max(len(layout.names), 2)


def _candidates(text: Text) -> Iterator[Layout]:
    position = 0
    for line in islice(io.StringIO(text.head[: 4 * MEGABYTE], newline=""), _LINES_TO_SEARCH):
        position += len(line)
        unquoted = re.sub(r'"[^"]*"', "", line)
        delimiter = max(_DELIMITERS, key=unquoted.count)
        if line.strip(f"{delimiter} \r\n") and not line.startswith("```"):
            check_size(text.name, 0 if ":" in line else unquoted.count(delimiter) + 1)
            padded = unquoted.count(delimiter + " ") == unquoted.count(delimiter) > 0
            yield Layout([cell.strip() for cell in split_cells(line, delimiter)], delimiter, position, padded)


def split_cells(record: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader(io.StringIO(record, newline=""), delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []

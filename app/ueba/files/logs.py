"""Plain logs, cut into events and given as `_raw`, just as Splunk would. Mappings take them apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ueba.files.columns import lengths
from ueba.files.streams import Text, after_last_line, split_lines

_XML_PREAMBLE = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?(?:<Events[^>]*>\s*)?")
_XML_FRAME = re.compile(r"<\?xml[^>]*>|</?Events[^>]*>")
_XML_OPENING = re.compile(r"<Event[ >]")
# How a Windows event that spans lines begins: XML, Splunk's classic text, and Event Viewer's text.
_OPENINGS = [
    _XML_OPENING,
    re.compile(r"^\d\d/\d\d/\d{4} [\d:.]+(?: [AP]M)?\s+LogName=", re.MULTILINE),
    re.compile(r"^Log Name: ", re.MULTILINE),
]


def windows_opening(text: Text) -> re.Pattern[str] | None:
    """Returns the pattern that starts each event, if this is a file of Windows events."""
    preamble = _XML_PREAMBLE.match(text.head)
    start = preamble.end() if preamble else 0
    return next((opening for opening in _OPENINGS if opening.match(text.head, start)), None)


def read_windows_log(text: Text, opening: re.Pattern[str]) -> Iterator[pa.Table]:
    for block in text.blocks(partial(_last_opening, opening)):
        starts = [match.start() for match in opening.finditer(block)]
        events = [block[start:end].strip() for start, end in zip(starts, [*starts[1:], len(block)])]
        if opening is _XML_OPENING:
            events = [part for event in events for part in _with_lines_after(event)]
        yield pa.table({"_raw": pa.array(events, pa.string())})


def _with_lines_after(text: str) -> list[str]:
    """A collector's file may have other sources' lines between its XML events."""
    event, end, rest = text.partition("</Event>")
    lines = (line.strip() for line in _XML_FRAME.sub("", rest).splitlines()) if rest else ()
    return [event + end, *filter(None, lines)]


def _last_opening(opening: re.Pattern[str], text: str) -> int:
    return max((match.start() for match in opening.finditer(text)), default=0)


def read_lines(text: Text) -> Iterator[pa.Table]:
    for block in text.blocks(after_last_line):
        lines = pc.utf8_trim_whitespace(split_lines(block.replace("\r", "\n")))
        filled = lengths(lines) > 0
        yield pa.table({"_raw": lines if filled.all() else lines.filter(filled)})

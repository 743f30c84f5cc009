"""Progress and notes, on standard error."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ueba.errors import InputError
from ueba.notes import Notes

LOG_EVERY_SECONDS = 10
CLEAR_LINE = "\r\x1b[K"
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1""")  # as messages quote their input


def printable(text: str) -> str:
    """Logs are written by attackers too: their text must not steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Progress:
    """On a terminal, one line that is rewritten. In a log, a line now and then, so that quick work is silent."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._began = self._logged = time.monotonic()

    def __call__(self, step: str) -> None:
        """An empty step clears the line: report one before printing a result."""
        now = time.monotonic()
        line = f"[{now - self._began:3.0f} s] {printable(step)}" if step else ""
        if self._live:
            print(CLEAR_LINE + line[:79], end="", file=sys.stderr, flush=True)
        elif line and now - self._logged >= LOG_EVERY_SECONDS:
            self._logged = now
            print(line, file=sys.stderr, flush=True)


def print_notes(notes: Notes) -> None:
    notes.progress("")
    for note in notes.drain():
        print(f"{'Warning' if note.warning else 'Note'}: {printable(str(note))}", file=sys.stderr)


@contextmanager
def reported_notes(masked: bool = False) -> Iterator[Notes]:
    """Prints the notes after work that succeeds. A failure stays one sentence."""
    notes = Notes(Progress())
    notes.masked = masked
    try:
        yield notes
        print_notes(notes)
    except InputError as error:
        sentence = _with_main_warning(str(error), notes)
        raise type(error)(_QUOTED.sub("(withheld)", sentence) if notes.masked else sentence) from None
    finally:
        notes.progress("")


def _with_main_warning(sentence: str, notes: Notes) -> str:
    """Too little input may be what was left after rows were dropped, which the sentence must then tell."""
    main = max((note for note in notes if note.warning and note.count), key=lambda note: note.count, default=None)
    if main is None or (main.example and repr(main.example[:120]) in sentence):
        return sentence
    cause, separator, remedy = sentence.rpartition("; ")
    return f"{cause} ({main.cause}: {main.count:,}){separator}{remedy}" if cause else sentence

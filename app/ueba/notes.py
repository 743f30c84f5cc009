"""What a run has to tell its user besides the result: rows dropped, limits reached, progress."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Callable, SupportsInt


@dataclass
class Note:
    cause: str
    warning: bool
    count: int = 0
    example: str | None = None

    def __str__(self) -> str:
        counted = f"{self.cause}: {self.count:,}" if self.count else self.cause
        return f"{counted} (such as {self.example[:120]!r})." if self.example else f"{counted}."


class Notes:
    """Gathers notes by cause, so that a million bad rows make one line."""

    def __init__(self, progress: Callable[[str], None] = lambda _step: None) -> None:
        self.progress = progress
        self.masked = False  # whether the run is; examples are then withheld, since raw input may name anyone
        self._by_cause: dict[str, Note] = {}

    def count(self, cause: str, count: SupportsInt, example: str | None = None, *, warning: bool = True) -> None:
        """Adds to a tally. `cause` names what is counted, such as "Rows dropped for an unreadable time"."""
        if count:
            self._by_cause.setdefault(cause, Note(cause, warning, example=example)).count += int(count)

    def say(self, sentence: str, *, warning: bool = False) -> None:
        """Records a sentence, given without its full stop, once."""
        self._by_cause.setdefault(sentence, Note(sentence, warning))

    def extend(self, notes: Iterable[Note]) -> None:
        for note in notes:
            self._by_cause.setdefault(note.cause, replace(note, count=0)).count += note.count

    def drain(self) -> list[Note]:
        """Returns the notes so far, and forgets them."""
        notes, self._by_cause = list(self), {}
        return notes

    def __iter__(self) -> Iterator[Note]:
        return (replace(note, example=None) if self.masked else note for note in self._by_cause.values())

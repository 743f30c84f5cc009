"""Accounts for every raw row: which source took it and, if it gave no event, why."""

from __future__ import annotations

from collections import Counter
from typing import Callable, NamedTuple, SupportsInt

from ueba.notes import Notes

UNKNOWN_SOURCE = "Unknown source"


class Reason(NamedTuple):
    outcome: str  # unattributed or dropped
    text: str
    expected: bool = False  # Sound logs are full of these, so they are no warning.


UNRECOGNISED = Reason("dropped", "no mapping recognises them")
NOT_MODELLED = Reason("dropped", "their kind of event is not modelled", expected=True)
BAD_TIME = Reason("dropped", "the time is missing or unreadable")
BAD_COUNT = Reason("dropped", "the count is not a whole number from 1")
COPY = Reason("dropped", "they are copies of a record that was counted", expected=True)
FURTHER_LINE = Reason("dropped", "they are further lines of a record that was counted", expected=True)
NO_USER = Reason("unattributed", "they name no user")
NO_HOLDER = Reason("unattributed", "they name no user, and no one person held their address or host")
GARBLED_USER = Reason("unattributed", "the user's name is not UTF-8 (save the file as UTF-8)")
NOT_A_PERSON = Reason("unattributed", "the account is a machine's or built in", expected=True)
OUTSIDER = Reason("unattributed", "that party to the mail is outside your domains", expected=True)


class Ledger:
    def __init__(self, notes: Notes, *, keeps_examples: bool = True) -> None:
        self.recognised: Counter[str] = Counter()
        self.lost: Counter[tuple[str, Reason]] = Counter()
        self.examples: dict[tuple[str, Reason], str | None] = {}
        self._notes, self._keeps_examples = notes, keeps_examples

    def recognise(self, source: str, rows: SupportsInt) -> None:
        if rows:
            self.recognised[source] += int(rows)

    def lose(self, source: str, reason: Reason, rows: int, example: Callable[[], str | None]) -> None:
        if not rows:
            return
        self.lost[source, reason] += int(rows)
        if (source, reason) not in self.examples:
            self.examples[source, reason] = example() if self._keeps_examples else None
        cause = f"{source}: rows {reason.outcome} because {reason.text}"
        self._notes.count(cause, rows, self.examples[source, reason], warning=not reason.expected)

    def absorb(self, other: Ledger) -> None:
        """Its notes are not taken."""
        self.recognised += other.recognised
        self.lost += other.lost
        self.examples = {**other.examples, **self.examples}

    def main_loss(self) -> tuple[str, Reason, str]:
        """The source and reason that lost most rows, and words that give an example. There must be some."""
        (source, reason), rows = self.lost.most_common(1)[0]
        example = self.examples[source, reason]
        return source, reason, f"such as {example[:120]!r}" if example else f"{rows:,} in all"

"""Rows with canonical columns that are not events yet, since some will be lost and others must wait."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array
from ueba.events.conversion import Columns
from ueba.events.declarations import Declarations
from ueba.events.distinct import encode
from ueba.events.extraction import Piece, describe_row
from ueba.events.holders import ASSIGNED
from ueba.events.ledger import BAD_COUNT, BAD_TIME, COPY, NO_USER, Ledger, Reason
from ueba.events.mappings import NUMBERS, TIMES
from ueba.events.records import RANK, RECORD
from ueba.files.columns import as_text

Faults = list[tuple[Reason, np.ndarray]]  # Each with a mask of the rows that have it.

_AT_FAULT = {BAD_TIME: "_time", BAD_COUNT: "count", COPY: "event_id", NO_USER: ""}


@dataclass
class Parsed:
    """Each row has its `source`, as a place among the `titles`, and the number of its raw row in `rows`.

    `left` marks those that are neither lost nor set aside. `example(reason, row)` gives the words that show a fault.
    """

    columns: Columns
    titles: Sequence[str]
    source: np.ndarray
    mail: np.ndarray
    rows: np.ndarray
    example: Callable[[Reason, int], str] | None = None

    def __post_init__(self) -> None:
        self.left = np.ones(len(self.rows), bool)

    @classmethod
    def of(cls, raw: pa.Table, pieces: Sequence[Piece], parts: Sequence[Columns], declared: Declarations) -> Parsed:
        sizes, texts = [len(piece.rows) for piece in pieces], (*declared.texts, RECORD, ASSIGNED)
        encoded = [
            {
                name: encode(part[name]) if name in texts else part[name]
                for name in (*TIMES, *texts, *NUMBERS)
                if name in part
            }
            for part in parts
        ]
        columns = _stacked(encoded, sizes)
        if RECORD in columns:
            columns[RANK] = pa.array(np.repeat([piece.rule.rank for piece in pieces], sizes))
        source, starts = np.arange(len(pieces)).repeat(sizes), np.cumsum([0, *sizes])

        def example(reason: Reason, row: int) -> str:
            """The value at fault as it was written or, if there is none, the whole row."""
            piece, place = pieces[source[row]], row - starts[source[row]]
            cells = piece.columns.get(_AT_FAULT.get(reason, "user"))
            written = cells is not None and as_text(cells[place : place + 1])[0].as_py()
            return written or describe_row(raw, piece.rows[place])

        mail, rows = (
            np.repeat([each.rule.mail for each in pieces], sizes),
            np.concatenate([each.rows for each in pieces]),
        )
        return cls(columns, [piece.mapping.title for piece in pieces], source, mail, rows, example)

    @classmethod
    def joined(cls, parts: Sequence[Parsed]) -> Parsed:
        titles = list(dict.fromkeys(title for part in parts for title in part.titles))
        source = np.concatenate([np.array(list(map(titles.index, part.titles)))[part.source] for part in parts])
        columns = _stacked([part.columns for part in parts], [len(part.rows) for part in parts])
        return cls(columns, titles, source, np.concatenate([part.mail for part in parts]), np.arange(len(source)))

    def lose(self, ledger: Ledger, faults: Faults) -> None:
        """Enters each row that has a fault in the ledger, under its first."""
        for reason, rows in faults:
            lost = np.flatnonzero(rows & self.left)
            self.left[lost] = False
            for source, first, count in zip(*np.unique(self.source[lost], return_index=True, return_counts=True)):
                ledger.lose(self.titles[source], reason, count, partial(self._example, reason, lost[first]))

    def set_aside(self, rows: np.ndarray) -> list[Parsed]:
        """These rows, if any of them are left."""
        chosen = np.flatnonzero(rows & self.left)
        self.left[chosen] = False
        return [self._take(chosen)] if len(chosen) else []

    def recognised(self, ledger: Ledger) -> Parsed:
        """Enters the rows that are left in the ledger, and gives them in the order of the input."""
        for title, count in zip(self.titles, np.bincount(self.source[self.left], minlength=len(self.titles))):
            ledger.recognise(title, count)
        if len(self.titles) == 1 and self.left.all():
            return self
        order = np.argsort(self.rows, kind="stable")
        return self._take(order[self.left[order]])

    def _take(self, rows: np.ndarray) -> Parsed:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Parsed(columns, self.titles, self.source[rows], self.mail[rows], self.rows[rows])

    def _example(self, reason: Reason, row: int) -> str:
        if self.example:
            return self.example(reason, row)
        return describe_row(pa.table({name: each for name, each in self.columns.items() if name != RANK}), row)


def _stacked(parts: Sequence[Columns], sizes: Sequence[int]) -> Columns:
    kinds = {name: column.type for part in parts for name, column in part.items()}
    return {
        name: as_array(
            pa.chunked_array([part[name] if name in part else pa.nulls(size, kind) for part, size in zip(parts, sizes)])
        )
        for name, kind in kinds.items()
    }

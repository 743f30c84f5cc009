"""What a measure is, and the contract of the three levels of rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Callable, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import Reader
from ueba.arrays.frames import Frame
from ueba.notes import Notes

if TYPE_CHECKING:
    from ueba.baselines.batch import Batch
    from ueba.baselines.things import Recall, Sightings
    from ueba.signals.census import Census

COMMANDS = "commands"  # the family of the measure that the identity detector reads
UNFAMILIAR = "unfamiliar_count"  # the measure of activities that training never met


class Measure(NamedTuple):
    """`form` says what is measured, and picks the wording; `kind` is the activity, and `field` the part of it.

    Measures of one `family` tend to rise together, so they count once. One with no family is never evidence.
    `scale` is "count" or "amount", which are often zero and only matter when high; "level", which is always present
    and only matters when high; or "value", which matters either way. A measure cannot be present without its `parent`.
    """

    name: str
    form: str
    family: str | None
    scale: str = "count"
    kind: str = ""
    field: str = ""
    parent: str = ""


@dataclass
class Measured:
    """`names[measure](row)` lists what lies behind a value, such as the new hosts. `columns` join the output."""

    values: dict[str, np.ndarray] = field(default_factory=dict)
    names: dict[str, Callable[[int], list[str]]] = field(default_factory=dict)
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    echo: np.ndarray | None = None  # failed tries by an address that other accounts' alerts already tell of


class Measurer(ABC):
    level: ClassVar[str]
    lookback: ClassVar[int] = 0  # seconds of earlier rows that measuring a row needs
    settling: ClassVar[int] = 0  # seconds from a user's first row during which nothing counts as new
    published: ClassVar[Sequence[str]] = ()  # the measures that the published recipes read

    def __init__(self, measures: Sequence[Measure], census: Census) -> None:
        self.measures, self.census = measures, census

    @classmethod
    @abstractmethod
    def choose(cls, rows: pa.Table, fields: Sequence[str], published: bool) -> list[Measure]:
        """The measures that these training rows can feed."""

    def readers(self, names: set[str]) -> dict[str, Reader]:
        """How to read the columns that measuring needs, besides those named after measures."""
        return {}

    def check(self, rows: pa.Table, notes: Notes) -> None:  # noqa: B027  (most levels need no check)
        """Refuses rows that cannot be measured."""

    def identify(self, rows: pa.Table) -> np.ndarray | None:
        """What tells a user's rows of one time apart, or None if a later one replaces the earlier."""
        return None

    def share(self, rows: pa.Table, shared: Frame) -> tuple[pa.Table, Frame]:
        """Adds columns that depend on other users' rows, and returns what to remember for that."""
        return rows, shared

    def sightings(self, batch: Batch) -> Iterable[Sightings]:
        return ()

    def hours(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and a local hour in which each was active."""
        return np.zeros(0, int), np.zeros(0, int)

    @abstractmethod
    def measure(self, batch: Batch, recalled: dict[str, Recall]) -> Measured:
        """Uses only each row and the rows before it. A measure left out is absent from every row."""

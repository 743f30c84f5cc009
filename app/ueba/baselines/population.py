"""What is remembered across users: summaries that are made in parts and merged, and that follow the data."""

from __future__ import annotations

import time as clock
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from ueba.arrays.frames import Frame, pack, unpack
from ueba.baselines.batch import OPEN_DAYS
from ueba.baselines.state import PREFIX
from ueba.options import DAY

Kind = TypeVar("Kind", bound="Summary")

FOLDER = f"{PREFIX}population/"
_LAST_DAY = f"{FOLDER}last_day"


class Summary(ABC):
    """Merging is free of order, and takes nothing in twice. So rows may be resent, and users come in any shards."""

    types: ClassVar[dict[str, type[Summary]]] = {}
    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        Summary.types[cls.name] = cls

    def __init__(self, arrays: Frame) -> None:
        self.arrays = arrays

    @abstractmethod
    def merged(self, others: list[Any]) -> Summary: ...

    @abstractmethod
    def closed(self, day: int) -> Summary:
        """Without what no row from this UTC day on can need."""

    def reopened(self) -> Summary:
        """As if it had just been made from rows, so that it can be merged into one that was closed earlier."""
        return self


class Population:
    """Summaries by owner. `last_day` is the latest UTC day of the rows that they were made from."""

    def __init__(self, summaries: Mapping[str, Summary] | None = None, last_day: float = -np.inf) -> None:
        self.summaries, self.last_day = dict(summaries or {}), last_day

    @classmethod
    def of_rows(cls, summaries: Mapping[str, Summary], times: np.ndarray) -> Population:
        past = times[times <= clock.time() + DAY]  # A row dated 2099 must not close the present.
        return cls(summaries, past.max() // DAY if len(past) else -np.inf)

    @classmethod
    def merged(cls, parts: Iterable[Population]) -> Population:
        by_owner: dict[str, list[Summary]] = {}
        last_day = -np.inf
        for part in parts:
            last_day = max(last_day, part.last_day)
            for owner, summary in part.summaries.items():
                by_owner.setdefault(owner, []).append(summary)
        merged = {owner: first.merged(rest) if rest else first for owner, (first, *rest) in by_owner.items()}
        return cls(merged, last_day)

    def get(self, owner: str, kind: type[Kind]) -> Kind | None:
        summary = self.summaries.get(owner)
        return summary if isinstance(summary, kind) else None

    @property
    def horizon(self) -> float:
        """The time from which rows may still be resent. It moves a week at a time."""
        return (self.last_day - max(OPEN_DAYS.values())) // 7 * 7 * DAY if np.isfinite(self.last_day) else -np.inf

    def closed(self) -> Population:
        """Without what only rows before the horizon could need."""
        if not np.isfinite(self.last_day):
            return self
        day = int(self.horizon // DAY)
        return Population({owner: summary.closed(day) for owner, summary in self.summaries.items()}, self.last_day)

    def reopened(self) -> Population:
        return Population({owner: summary.reopened() for owner, summary in self.summaries.items()})

    def files(self) -> dict[str, bytes]:
        files = {f"{FOLDER}{each.name}/{owner}": pack(each.arrays) for owner, each in self.summaries.items()}
        return {**files, _LAST_DAY: str(float(self.last_day)).encode()}

    @classmethod
    def of_files(cls, files: Mapping[str, bytes]) -> Population:
        paths = {name: name.removeprefix(FOLDER).partition("/") for name in files if name != _LAST_DAY}
        summaries = {owner: Summary.types[kind](unpack(files[name])) for name, (kind, _, owner) in paths.items()}
        return cls(summaries, float(files.get(_LAST_DAY, b"-inf")))

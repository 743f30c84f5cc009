"""What a search command is to us. A command's docstring is its search-bar help."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from ueba.errors import OptionError
from ueba.options import Option

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.engine import Engine
    from ueba.splunk.search import Search


class Command:
    """Takes rows chunk by chunk, always on the search head. Every column is text, or a list of text.

    A command's module is imported to answer `getinfo`, so it leaves pyarrow and the engine to its methods.
    """

    OPTIONS: ClassVar[Sequence[Option]] = ()
    EXAMPLE: ClassVar[str]
    # "events" keeps rows as events, and "reporting" makes a table. Neither is ever sent to indexers.
    TYPE: ClassVar[str] = "reporting"

    def __init__(self, search: Search, options: Mapping[str, Any]) -> None:
        self.search, self.options, self.notes = search, options, search.notes

    @property
    def generates(self) -> bool:
        """Whether the command starts its search, so that `generate` runs in place of `add` and `finish`."""
        return False

    @cached_property
    def engine(self) -> Engine:
        """For a command that has the option model."""
        from ueba.engine import Engine

        return Engine(self.search.store_for(self.given("model")), self.notes)

    def configuration(self) -> dict[str, Any]:
        if self.generates:
            return {"type": self.TYPE, "generating": True}
        return {"type": self.TYPE, "required_fields": self.required_fields()}

    def required_fields(self) -> list[str]:
        return ["*"]

    def start(self) -> None:
        """Runs before the first chunk: the place to refuse a caller without making them wait."""

    def add(self, rows: pa.Table) -> pa.Table | None:
        """Takes a chunk with at least one row, and may answer at once."""
        return None

    def finish(self) -> pa.Table | None:
        return None

    def generate(self) -> pa.Table:
        raise NotImplementedError

    def given(self, name: str) -> Any:
        """An option that only some of a command's actions need."""
        if self.options[name] is None:
            expected = next(option.kind.expected for option in self.OPTIONS if option.name == name)
            raise OptionError(f"The option {name} is missing; give {expected}.")
        return self.options[name]


class Buffered(Command):
    """Sees all rows at once. Rows that `uebapack` wrote to the index arrive whole again."""

    def __init__(self, search: Search, options: Mapping[str, Any]) -> None:
        super().__init__(search, options)
        self._chunks: list[pa.Table] = []

    def add(self, rows: pa.Table) -> None:
        from ueba.splunk.packing import unpack

        self._chunks.append(unpack(rows))

    @property
    def has_rows(self) -> bool:
        return bool(self._chunks)

    def finish(self) -> pa.Table | None:
        return self.process(self.take_rows()) if self.has_rows else self.process_nothing()

    def take_rows(self) -> pa.Table:
        """Hands the rows over, and keeps none."""
        from ueba.splunk.chunks import concat

        chunks, self._chunks = self._chunks, []
        return concat(chunks)

    def process(self, rows: pa.Table) -> pa.Table:
        raise NotImplementedError

    def process_nothing(self) -> pa.Table | None:
        """Runs in place of `process` when the search found no rows."""
        return None


class Generating(Command):
    @property
    def generates(self) -> bool:
        return True


def table_of(records: Iterable[Mapping[str, Any]]) -> pa.Table:
    """A small table for display, from records that need not share their keys or types."""
    import pyarrow as pa

    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: pa.array([_cell(row.get(name)) for row in rows], pa.string()) for name in names})


def _cell(value: Any) -> str | None:
    if isinstance(value, (list, tuple, dict)):
        return ", ".join(map(str, value))
    return None if value is None else str(int(value) if isinstance(value, bool) else value)

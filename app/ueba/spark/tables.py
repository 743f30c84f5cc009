"""A Spark DataFrame as the Arrow tables that its partitions hold, and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Callable

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from ueba.arrays.hashing import hashed_cells
from ueba.arrays.runs import Runs
from ueba.baselines.state import MOST_BITS, shard_of
from ueba.errors import InputError
from ueba.files.columns import stack
from ueba.files.flatten import flatten_table
from ueba.notes import Notes
from ueba.signals.rows import user_names
from ueba.spark.messages import Batches, Message, Messages, unpacked

ROWS = "rows"
ROWS_PER_PART = 100_000  # feature rows; what one task holds at once
_GATHERED_BYTES = 64 * 2**20


@dataclass
class Tables:
    """`read` makes them from a partition of the `frame`. They have at most `size` rows."""

    frame: DataFrame
    read: Callable[[Batches, Notes], Iterator[pa.Table]]
    size: int
    schema: pa.Schema

    @classmethod
    def of(cls, frame: Any) -> Tables:
        if not isinstance(frame, DataFrame):
            raise InputError(f"Cannot read a {type(frame).__name__} on Spark; give a DataFrame, as spark.read does.")
        empty = frame.limit(0).toArrow()

        def read(batches: Batches, _notes: Notes) -> Iterator[pa.Table]:
            for table in gathered(pa.Table.from_batches([batch]) for batch in batches):
                yield flatten_table(table.rename_columns(empty.column_names).cast(empty.schema))

        # Spark takes a dot in a column's name for a path.
        numbered = frame.toDF(*(f"c{place}" for place in range(empty.num_columns)))
        return cls(numbered, read, frame.count(), flatten_table(empty).schema)

    @classmethod
    def sent(
        cls, messages: Messages, schemas: Sequence[pa.Schema], size: int, defaults: Mapping[str, Any] | None = None
    ) -> Tables:
        """Tables that tasks made, each with the columns of all. One that it lacks is null, or has its default."""
        widest_first = sorted(schemas, key=len, reverse=True)
        schema = pa.unify_schemas(widest_first, promote_options="permissive")

        def read(batches: Batches, _notes: Notes) -> Iterator[pa.Table]:
            for table in (unpacked(cell.as_buffer()) for batch in batches for cell in batch["value"]):
                yield conformed(table, schema, defaults)

        return cls(messages.frame, read, size, schema)

    def map(self, change: Callable[[pa.Table, Notes], pa.Table]) -> Tables:
        """The change is made each time that the tables are read. It must keep their columns."""
        read = self.read
        return replace(self, read=lambda batches, notes: (change(table, notes) for table in read(batches, notes)))

    def send(self, task: Callable[[Iterator[pa.Table], Notes], Iterable[Message]]) -> Messages:
        read = self.read
        return Messages.of(self.frame, lambda batches, notes: task(read(batches, notes), notes))

    def bits(self, rows_per_part: int) -> int:
        """Enough parts that each is small, and that every core has some."""
        parts = max(2 * self.frame.sparkSession.sparkContext.defaultParallelism, -(-self.size // rows_per_part))
        return min((parts - 1).bit_length(), MOST_BITS)

    def to_frame(self) -> DataFrame:
        empty = self.frame.sparkSession.createDataFrame(self.schema.empty_table())
        schema, read = empty.toArrow().schema, self.read  # in the types that Spark has

        def write(batches: Batches) -> Batches:
            return (batch for table in read(batches, Notes()) for batch in conformed(table, schema).to_batches())

        return self.frame.mapInArrow(write, empty.schema)


def gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Joins small tables, since each costs time however small it is."""
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        if (size := size + table.get_total_buffer_size()) >= _GATHERED_BYTES:
            yield stack(waiting)
            waiting, size = [], 0
    if waiting:
        yield stack(waiting)


def scattered(channel: str, tables: Iterable[pa.Table], part_of: Callable[[pa.Table], np.ndarray]) -> Iterator[Message]:
    for table in gathered(filter(len, tables)):
        part = part_of(table)
        order = np.argsort(part, kind="stable")
        runs, table = Runs.of(part[order]), table.combine_chunks()
        for start, length in zip(runs.starts, runs.lengths):
            yield Message(channel, int(part[order[start]]), table.take(order[start : start + length]))


def by_user(tables: Iterable[pa.Table], bits: int) -> Iterator[Message]:
    """A part is a range of users' hashes, as a shard of a model's state is."""
    return scattered(ROWS, tables, lambda table: shard_of(hashed_cells(user_names(table)), bits))


def shards_of(part: int, part_bits: int, shard_bits: int) -> range:
    return range(part << shard_bits - part_bits, part + 1 << shard_bits - part_bits)


def conformed(table: pa.Table, schema: pa.Schema, defaults: Mapping[str, Any] | None = None) -> pa.Table:
    def column(field: pa.Field) -> pa.Array:
        if field.name in table.column_names:
            return table[field.name].cast(field.type)
        return pa.repeat(pa.scalar((defaults or {}).get(field.name), field.type), len(table))

    return pa.table(list(map(column, schema)), schema=schema)

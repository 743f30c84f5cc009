"""The events that a case is about, as far as its rows count them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers, texts
from ueba.features import tallies
from ueba.features.columns import (
    OTHERS,
    activity_and_action,
    count_column,
    hours_column,
    kind_of,
    kinds_in,
    values_column,
)


class Counted(NamedTuple):
    """A `number` of one user's events of one kind, which have this `value` in some field."""

    user: str
    kind: str
    value: str | None
    number: int

    @property
    def is_stopped(self) -> bool:
        return self.kind != _activity(self.kind)


def behind(
    rows: pa.Table, telling: Sequence[Mapping[str, Any]], values: Mapping[str, list]
) -> tuple[str | None, list[Counted]]:
    """The events that the case is about, and the field by whose unusual values they were picked, if any."""
    events = list(counted_by(rows, "src"))
    named = {*(each["family"] for each in telling), *(each["feature"] for each in telling)}
    kinds = {each.kind for each in events if named & {each.kind, count_column(each.kind)}}
    # Of several new addresses, one may be the user's own, and its success is not the attacker's.
    blamed = {value for each in telling if each.get("field") == "src" for value in each.get("values", ())}
    unusual = set(values.get("src", ()))
    if sources := unusual & {*blamed, *(each.value for each in events if each.kind in kinds)} or unusual:
        return "src", [each for each in events if each.value in sources]
    alike = [each for each in events if _activity(each.kind) in map(_activity, kinds)]
    if sources := {each.value for each in alike if each.value and each.kind in kinds and each.is_stopped}:
        return "src", [each for each in alike if each.value in sources]
    if alike:
        return None, alike
    return "dest", [each for each in counted_by(rows, "dest") if each.value in values.get("dest", ())]


def counted_by(rows: pa.Table, field: str) -> Iterator[Counted]:
    """What window rows tally, and what event rows are, with their value of a field."""
    users = texts(rows, "user").to_pylist()
    for kind in kinds_in(rows.column_names):
        rest = np.nan_to_num(numbers(rows, count_column(kind))).astype(int)
        if not rest.any():
            continue
        met = tallies.parse(texts(rows, values_column(kind, field)))
        for row, code, count in zip(met.row, met.code, met.count.tolist()):
            if met.names[code] != OTHERS:
                rest[row] -= count
                yield Counted(users[row], kind, met.names[code], count)
        yield from (Counted(users[row], kind, None, int(rest[row])) for row in np.flatnonzero(rest > 0))
    cells = (texts(rows, name).to_pylist() for name in ("activity", "action", field))
    for user, count, activity, action, value in zip(users, np.nan_to_num(numbers(rows, "count"), nan=1), *cells):
        if activity:
            yield Counted(user, kind_of(activity, action), value, int(count))


def columns_read(names: Iterable[str]) -> Iterator[str]:
    """Those that must be kept, of a row with these columns, for its story to be told."""
    yield from ("activity", "action", "count", "src", "dest")
    for kind in kinds_in(names):
        yield from (count_column(kind), hours_column(kind), values_column(kind, "src"), values_column(kind, "dest"))


def _activity(kind: str) -> str:
    return activity_and_action(kind)["activity"]

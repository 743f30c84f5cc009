"""The functions that `import ueba` offers. docs/python.md describes them.

Each takes a pandas, Polars or Arrow table and returns one of that kind, or takes paths and returns Arrow.
Options are the CLI's, as keywords. Progress and notes go to standard error, and a failure is a `UebaError`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, Union, overload

from ueba.api import tables
from ueba.api.inputs import EVENT_OPTIONS, engine, rows_from
from ueba.api.keywords import keyword_values, takes
from ueba.api.progress import reported_notes
from ueba.api.replay import RUN, Replay, check_run
from ueba.model.training import report_rows
from ueba.notes import Notes
from ueba.options import EXPLAIN, SCORE, TRAIN

if TYPE_CHECKING:
    import pyarrow as pa


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = TypeVar("Table", bound=ArrowStream)
Paths = Union[str, os.PathLike, Sequence[Union[str, os.PathLike]]]


@overload
def features(events: Table, **options: Any) -> Table: ...
@overload
def features(events: Paths, **options: Any) -> pa.Table: ...
@takes(EVENT_OPTIONS)
def features(events: Any, **options: Any) -> Any:
    """Turns events from any source into feature rows, sorted by `_time` and `user`."""
    with reported_notes() as notes:
        return tables.like(events, _feature_rows(events, keyword_values(EVENT_OPTIONS, options), options, notes))


@overload
def train(rows: Table, **options: Any) -> Table: ...
@overload
def train(rows: Paths, **options: Any) -> pa.Table: ...
@takes(TRAIN)
def train(rows: Any, **options: Any) -> Any:
    """Trains a new version of a model on feature rows, and returns its report, as `item` and `value`."""
    settings = keyword_values(TRAIN, options)
    with reported_notes() as notes:
        return tables.like(rows, report_rows(engine(notes).train(lambda: tables.read_rows(rows, notes), **settings)))


@overload
def score(rows: Table, **options: Any) -> Table: ...
@overload
def score(rows: Paths, **options: Any) -> pa.Table: ...
@takes(SCORE)
def score(rows: Any, **options: Any) -> Any:
    """Returns the feature rows in their order, with their scores, alerts and cases."""
    settings = keyword_values(SCORE, options)
    with reported_notes() as notes:
        scored = engine(notes, settings["model"]).score(tables.read_rows(rows, notes), **settings)
        result = tables.like_row_for_row(rows, scored.rows)
        scored.commit()
        return result


@overload
def explain(rows: Table, **options: Any) -> Table: ...
@overload
def explain(rows: Paths, **options: Any) -> pa.Table: ...
@takes(EXPLAIN)
def explain(rows: Any, **options: Any) -> Any:
    """Returns scored rows in their order, with their reasons. Feature rows are scored first."""
    settings = keyword_values(EXPLAIN, options)
    with reported_notes() as notes:
        explained = engine(notes, settings["model"]).explain(tables.read_rows(rows, notes), **settings)
        return tables.like_row_for_row(rows, explained)


@overload
def run(events: Table, **options: Any) -> Table: ...
@overload
def run(events: Paths, **options: Any) -> pa.Table: ...
@takes((*RUN, *EVENT_OPTIONS))
def run(events: Any, **options: Any) -> Any:
    """Trains on the earlier events or feature rows, and returns the later rows, scored, with reasons for the alerts."""
    settings = keyword_values((*RUN, *EVENT_OPTIONS), options)
    check_run(settings)
    with reported_notes() as notes:
        replay = Replay(_feature_rows(events, settings, options, notes), settings, notes)
        scored = replay.score(settings["checkpoint"])
        result = tables.like(events, replay.explain(scored.rows, settings["top"]))
        scored.commit()
        return result


def _feature_rows(events: Any, settings: Mapping[str, Any], options: Mapping[str, Any], notes: Notes) -> pa.Table:
    given = [name for name, value in options.items() if value is not None]
    return rows_from(tables.read_events(events, notes), settings, given, notes, settings.get("fields"))

"""The functions that `import ueba` offers. docs/python.md describes them.

Each takes a pandas, Polars or Arrow table and returns one of that kind, or takes paths and returns Arrow.
Options are the CLI's, as keywords. Progress and notes go to standard error, and a failure is a `UebaError`.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, Union, overload

from ueba.api import tables
from ueba.api.inputs import EVENT_OPTIONS, engine, protection, rows_from
from ueba.api.keywords import EXPLAINING, RUNNING, SCORING, TRAINING, call, given, takes
from ueba.api.replay import CompactReplay, check_run
from ueba.model.training import report_rows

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
    with call(EVENT_OPTIONS, options) as (settings, notes):
        return tables.like(events, rows_from(tables.read_events(events, notes), settings, given(options), notes))


@overload
def train(rows: Table, **options: Any) -> Table: ...
@overload
def train(rows: Paths, **options: Any) -> pa.Table: ...
@takes(TRAINING)
def train(rows: Any, **options: Any) -> Any:
    """Trains a new version of a model on feature rows, and returns its report, as `item` and `value`."""
    with call(TRAINING, options) as (settings, notes):
        protected = protection(settings.pop("mask"), settings["signals"])
        bundle = engine(notes).train(lambda: protected(tables.read_rows(rows, notes), notes), **settings)
        return tables.like(rows, report_rows(bundle))


@overload
def score(rows: Table, **options: Any) -> Table: ...
@overload
def score(rows: Paths, **options: Any) -> pa.Table: ...
@takes(SCORING)
def score(rows: Any, **options: Any) -> Any:
    """Returns the feature rows in their order, with their scores, alerts and cases."""
    with call(SCORING, options) as (settings, notes):
        scorer = engine(notes)
        protected = protection(settings.pop("mask"), model=scorer.model(settings["model"]))
        scored = scorer.score(protected(tables.read_rows(rows, notes), notes), **settings)
        result = tables.like_row_for_row(rows, scored.rows)
        scored.commit()
        return result


@overload
def explain(rows: Table, **options: Any) -> Table: ...
@overload
def explain(rows: Paths, **options: Any) -> pa.Table: ...
@takes(EXPLAINING)
def explain(rows: Any, **options: Any) -> Any:
    """Returns scored rows in their order, with their reasons. Feature rows are scored first."""
    with call(EXPLAINING, options) as (settings, notes):
        scorer = engine(notes)
        protected = protection(settings.pop("mask"), model=scorer.model(settings["model"]))
        explained = scorer.explain(protected(tables.read_rows(rows, notes), notes), **settings)
        return tables.like_row_for_row(rows, explained)


@overload
def run(events: Table, **options: Any) -> Table: ...
@overload
def run(events: Paths, **options: Any) -> pa.Table: ...
@takes(RUNNING)
def run(events: Any, **options: Any) -> Any:
    """Trains on the earlier events or feature rows, and returns the later rows, scored, with reasons for the alerts."""
    with call(RUNNING, options) as (settings, notes):
        check_run(settings)
        batches = tables.read_events(events, notes)
        replay = CompactReplay(
            lambda: rows_from(batches, settings, given(options), notes, settings["fields"]), settings, notes
        )
        scored = replay.score(settings["checkpoint"])
        result = tables.like(events, replay.explain(scored.rows, settings["top"]))
        scored.commit()
        return result

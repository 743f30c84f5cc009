"""The steps of the Python API on Spark DataFrames. docs/spark.md describes them.

They take the same options and give the same results, though a DataFrame's rows are in no order.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ueba.errors import OptionError

try:
    from pyspark.sql import DataFrame
except ImportError:
    raise OptionError("ueba.spark needs Spark; run `pip install '.[spark]'` in a clone.") from None

from ueba.api.inputs import EVENT_OPTIONS, are_rows, note_taken_as_rows, protection, site_of
from ueba.api.keywords import RUNNING, SCORING, TRAINING, call, given, takes
from ueba.api.replay import check_run
from ueba.engine import Scored
from ueba.features.protection import protected_again
from ueba.model.training import report_rows
from ueba.notes import Notes
from ueba.options import TEXT, Option
from ueba.spark.engine import SparkEngine, SparkReplay, seeing_the_store, shared_store
from ueba.spark.platforms import for_splunk, send_to_graylog
from ueba.spark.rows import feature_rows
from ueba.spark.tables import Tables

__all__ = ["features", "for_splunk", "run", "score", "send_to_graylog", "train"]

_OUT = Option("out", TEXT, "Write the rows to this new folder, as Parquet, before the checkpoint moves past them.")


@takes(EVENT_OPTIONS)
def features(events: DataFrame, **options: Any) -> DataFrame:
    """Turns events from any source into feature rows."""
    with call(EVENT_OPTIONS, options) as (settings, notes):
        return _feature_rows(events, settings, options, notes).to_frame()


@takes(TRAINING)
def train(rows: DataFrame, **options: Any) -> DataFrame:
    """Trains a new version of a model on feature rows, and returns its report, as `item` and `value`."""
    with call(TRAINING, options) as (settings, notes):
        protected = protection(settings.pop("mask"), settings["signals"])
        bundle = SparkEngine(shared_store(), notes).train(seeing_the_store(Tables.of(rows)).map(protected), **settings)
        return rows.sparkSession.createDataFrame(report_rows(bundle))


@takes((*SCORING, _OUT))
def score(rows: DataFrame, **options: Any) -> DataFrame:
    """Returns the feature rows with their scores, alerts and cases."""
    with call((*SCORING, _OUT), options) as (settings, notes):
        engine, model, out = SparkEngine(shared_store(), notes), settings["model"], settings.pop("out")
        protected = protection(settings.pop("mask"), model=engine.model(model))
        scored = engine.score(seeing_the_store(Tables.of(rows), model).map(protected), **settings)
        return _delivered(scored.rows, out, scored)


@takes((*RUNNING, _OUT))
def run(events: DataFrame, **options: Any) -> DataFrame:
    """Trains on the earlier events or feature rows, and returns the later rows, scored, with reasons for the alerts."""
    with call((*RUNNING, _OUT), options) as (settings, notes):
        check_run(settings)
        replay = SparkReplay(_feature_rows(events, settings, options, notes), settings, notes)
        scored = replay.score(settings["checkpoint"])
        return _delivered(replay.explain(scored.rows, settings["top"]), settings["out"], scored)


def _feature_rows(events: DataFrame, settings: Mapping[str, Any], options: Mapping[str, Any], notes: Notes) -> Tables:
    site = site_of(settings)
    tables = seeing_the_store(Tables.of(events))
    if not are_rows(events.columns, settings.get("fields")):
        return feature_rows(tables, site, notes, settings["level"], settings["span"])
    note_taken_as_rows(given(options), notes)
    return tables.map(lambda rows, notes: protected_again(rows, site, notes))


def _delivered(rows: Tables, out: str | None, scored: Scored) -> DataFrame:
    frame = rows.to_frame()
    if out:
        frame.write.parquet(out)
    scored.commit()
    return frame

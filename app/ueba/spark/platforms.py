"""Takes scored rows to Graylog and Splunk, in the forms that their own adapters give."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from ueba.api.keywords import given, takes, written
from ueba.arrays.columns import with_columns
from ueba.errors import ServiceError
from ueba.evaluation.days import require_scores
from ueba.explain.rows import explain_rows
from ueba.graylog.client import Graylog
from ueba.graylog.findings import Dispatcher
from ueba.graylog.settings import CONNECTION, GELF, RUNNING, load, token
from ueba.notes import Notes
from ueba.options import TEXT, Option
from ueba.spark.tables import Tables
from ueba.splunk.chunks import VALUES
from ueba.splunk.packing import MULTIVALUES, pack
from ueba.store.locations import default_store

_CONFIG = Option("config", TEXT, "The TOML file of `ueba graylog`, in place of the other options.")
_SENDER = "spark"  # names its outbox, which must not be that of a running service
_NOTIFYING_SECONDS = 300


@takes((_CONFIG, *CONNECTION, GELF, *(option for option in RUNNING if option.name == "page_url")))
def send_to_graylog(scored: DataFrame, **options: Any) -> int:
    """Sends the alerts as findings, with their reasons, notifies as the service does, and returns their number."""
    flags = {name: written(value) for name, value in given(options).items()}
    settings = load(flags.pop("config", None), {**flags, "model": _SENDER}, required=("url", "gelf"))
    dispatcher = Dispatcher(settings, default_store(), Graylog(settings.url, token(), ca_file=settings.ca_file))
    _require_scores(scored)
    in_cases = scored.where("ueba_case is not null")
    alerts = _explained(in_cases.where("ueba_alert = 1").toArrow(), Notes()).sort_by("_time").to_pylist()
    dispatcher.send(alerts)
    dispatcher.keep_members(in_cases.select("ueba_case", "user", "ueba_score").toArrow())
    if problems := dispatcher.outbox.deliver(_NOTIFYING_SECONDS).problems + dispatcher.confirm(last=True):
        raise ServiceError(problems[0])
    return len(alerts)


def for_splunk(scored: DataFrame) -> DataFrame:
    """Returns one column, `_raw`, with each row and its reasons as the UEBA index keeps them."""
    _require_scores(scored)
    packed = Tables.of(scored).map(_packed)
    return replace(packed, schema=pa.schema({"_raw": pa.string()})).to_frame()


def _packed(scored: pa.Table, notes: Notes) -> pa.Table:
    rows = _explained(scored, notes)
    return pack(with_columns(rows, {name: rows[name].cast(VALUES) for name in MULTIVALUES}))


def _require_scores(scored: DataFrame) -> None:
    require_scores(pa.table({name: [] for name in scored.columns}), "ueba_alert", "ueba_case", "ueba_evidence")


def _explained(scored: pa.Table, notes: Notes) -> pa.Table:
    return explain_rows(scored, 3, False, lambda unscored: unscored, notes)

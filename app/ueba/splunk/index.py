"""Scored rows that a command reads back from the UEBA index, with the caller's rights."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from ueba.errors import InputError
from ueba.explain.spl import quote
from ueba.options import DAY
from ueba.splunk.command import table_of
from ueba.splunk.search import Search

if TYPE_CHECKING:
    import pyarrow as pa


def rows_of_case(search: Search, data: str, case: str) -> pa.Table:
    """Rows from before there were cases have only an episode's id."""
    if not len(rows := _rows(search, data, f"(ueba_case={quote(case)} OR ueba_episode={quote(case)})", 0)):
        raise InputError(f"The index has no {data} case {case!r}; give an id that uebacases lists.")
    return rows


def rows_of_user(search: Search, data: str, model: str, user: str, start: float) -> pa.Table:
    return _rows(search, data, f"user={quote(user)} ueba_model={quote(model + ':*')}", start)


def _rows(search: Search, data: str, terms: str, start: float) -> pa.Table:
    from ueba.splunk.packing import unpack

    spl = f"search `ueba_score_revisions({data})` {terms} | `ueba_as_alerted` | table _raw"
    return unpack(table_of(search.rest.search(spl, start, max(search.now, time.time()) + DAY)))

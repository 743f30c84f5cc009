"""Writes that a reload does not repeat, since a dashboard runs its searches again at each."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Callable

from ueba.options import TEXT, Option
from ueba.splunk.command import Command, table_of

if TYPE_CHECKING:
    import pyarrow as pa

ONCE = Option("once", TEXT, "Any key. A second write with the same key does nothing, even after an undo.")


def write_once(command: Command, write: Callable[..., Mapping[str, Any]], message: str) -> pa.Table:
    """Calls `write` with `who`, and shows what it returns. The command has the option ONCE."""
    search, key = command.search, command.options["once"]
    requests = search.store.records("requests")
    if key and requests.get(key):
        return table_of([{"message": "This was done before, so nothing was written."}])
    record = write(who=search.caller)
    if key:
        requests.put(key, {"who": search.caller, "when": time.time()})
    return table_of([{"message": message, **record}])

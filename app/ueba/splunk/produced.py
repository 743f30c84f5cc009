"""The alerts that scheduled scoring produced. Only these are acted on, since any role can write to the index."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ueba.options import DAY
from ueba.splunk.command import Buffered, table_of
from ueba.splunk.search import Search
from ueba.store.records import Record

if TYPE_CHECKING:
    import pyarrow as pa

KEPT_DAYS = 21  # as far back as the notifying searches look


def record_alerts(search: Search, alerts: pa.Table) -> None:
    """Takes explained rows, and keeps them as the text that the index will have."""
    from ueba.splunk.chunks import decode, encode

    records = search.store.records("alerts")
    stamps = {"ueba_stored": search.now, "ueba_written": time.time()}
    for row in decode(encode(alerts)).to_pylist():
        cells = {name: "\n".join(cell) if isinstance(cell, list) else cell for name, cell in row.items() if cell}
        records.put(_key(row), {**cells, **stamps})
    oldest = search.now - KEPT_DAYS * DAY
    records.delete(*(key for key, record in records.all().items() if record["ueba_stored"] < oldest))


def as_produced(search: Search, rows: Iterable[Mapping[str, Any]]) -> list[Record]:
    """The recorded alerts that these rows name, each once. Nothing else is taken from a row."""
    recorded, keys = search.store.records("alerts").all(), dict.fromkeys(map(_key, rows))
    search.notes.count("Alerts left out because no scheduled search scored them", len(keys.keys() - recorded.keys()))
    return [recorded[key] for key in keys if key in recorded]


def _key(row: Mapping[str, Any]) -> str:
    return " ".join(str(row.get(name)) for name in ("ueba_id", "ueba_score", "user"))


class Verify(Buffered):
    """Keeps the alerts that a scheduled search scored in the last three weeks, as it scored them.

    Rows that anyone else wrote to the index are left out. It adds ueba_stored, the time of that search.
    """

    EXAMPLE = "`ueba_alert_revisions(live)` | uebaverify"

    def process(self, rows: pa.Table) -> pa.Table:
        return table_of(as_produced(self.search, rows.to_pylist()))

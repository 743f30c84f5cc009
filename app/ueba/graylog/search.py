"""Single requests to the search API. Times are epoch milliseconds, and ranges are half-open, as Graylog's are."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Optional

import pyarrow as pa

from ueba.errors import ServiceError
from ueba.graylog.client import Graylog, Refused

HOUR_MS = 3_600_000
ID, TIMESTAMP = "gl2_message_id", "timestamp"
OWN_MARK = "ueba_score"
MOST_GROUPS = 10_000

Metric = tuple[str, Optional[str]]  # a function and its field


class Search:
    def __init__(self, graylog: Graylog, streams: Sequence[str], query: str, page_size: int) -> None:
        self.graylog, self.streams, self.query, self.page_size = graylog, streams, query, page_size

    def exceed(self, start: int, end: int, count: int) -> bool:
        """Whether the range may hold more than `count` messages, found by asking for the one after them."""
        try:
            return count >= self.page_size or bool(self._times(start, end, count, 1))
        except Refused as refusal:
            if may_be_capped(refusal, start, end):
                return True
            raise

    def aggregate(self, start: int, end: int, groups: list[str], metrics: Sequence[Metric]) -> list[list[Any]]:
        request = {
            **self._scope(start, end, self.query),
            "group_by": [{"field": field, "limit": MOST_GROUPS} for field in groups],
            "metrics": [{"function": function, **({"field": field} if field else {})} for function, field in metrics],
        }
        return self.graylog.search("search/aggregate", request)

    def count(self, start: int, end: int) -> int:
        """Graylog insists on a group, and nearly all messages lack this one's field."""
        return sum(row[1] for row in self.aggregate(start, end, [OWN_MARK], [("count", None)]))

    def _scope(self, start: int, end: int, query: str) -> dict[str, Any]:
        timerange = {"type": "absolute", "from": iso(start), "to": iso(end)}
        return {"query": query, "streams": list(self.streams), "timerange": timerange}

    def _times(self, start: int, end: int, skip: int, size: int) -> list[int]:
        rows = self._search(start, end, self.query, [TIMESTAMP], skip, size)
        return epoch_milliseconds(pa.array([time for (time,) in rows], pa.string())).to_pylist()

    def _search(self, start: int, end: int, query: str, fields: list[str], skip: int, size: int) -> list[list[Any]]:
        paging = {"sort": TIMESTAMP, "sort_order": "asc", "from": skip, "size": size}
        try:
            return self.graylog.search(
                "search/messages", {**self._scope(start, end, query), "fields": fields, **paging}
            )
        except Refused as refusal:
            if "Result window is too large" in refusal.detail:
                raise ServiceError(
                    f"Graylog gives fewer than {self.page_size:,} hits a search; "
                    "set page_size to the indices' max_result_window."
                ) from None
            raise

    def _narrowed(self, condition: str) -> str:
        return condition if self.query == "*" else f"({self.query}) AND {condition}"


def any_of(fields: Sequence[str]) -> str:
    return f"({' OR '.join(f'_exists_:{field}' for field in fields)})"


def iso(milliseconds: int) -> str:
    return (datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def epoch_milliseconds(times: pa.Array) -> pa.Array:
    return times.cast(pa.timestamp("ms", "UTC")).cast(pa.int64())


def may_be_capped(refusal: Refused, start: int, end: int) -> bool:
    """An admin can cap the length of time ranges, and Graylog's refusal does not say that this is the cause."""
    return refusal.status == 400 and end - start > HOUR_MS

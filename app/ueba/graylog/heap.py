"""How much of Graylog's heap our searches hold.

Graylog keeps each search's result for five minutes, whatever its size. A full heap stops ingestion.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable

KEPT_SECONDS = 300
DEFAULT_MEGABYTES = 200  # a fifth of Graylog's default heap
# What Java's objects add to the text of a message, and of each value in it.
MESSAGE_BYTES, VALUE_BYTES = 400, 100


class Heap:
    """`pause` waits for some seconds. It may raise, to give up the search."""

    def __init__(self, megabytes: int = DEFAULT_MEGABYTES, pause: Callable[[float], None] = time.sleep) -> None:
        self._budget, self._pause = megabytes * 1_000_000, pause
        self._results: deque[tuple[float, int]] = deque()  # when each expires, and its bytes

    @property
    def used(self) -> float:
        """As a share of the budget."""
        while self._results and self._results[0][0] <= time.monotonic():
            self._results.popleft()
        return sum(size for _, size in self._results) / self._budget

    def wait_for_room(self) -> None:
        while self.used >= 1:
            self._pause(max(self._results[0][0] - time.monotonic(), 0))

    def add(self, messages: int, values: int, text_bytes: int) -> None:
        size = messages * MESSAGE_BYTES + values * VALUE_BYTES + text_bytes
        self._results.append((time.monotonic() + KEPT_SECONDS, size))

"""A store that lasts as long as the process, for one-off runs and for checking a model before it is published."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence

from ueba.store.backend import Backend


class MemoryBackend(Backend):
    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}
        self._creating = threading.Lock()

    def __str__(self) -> str:
        return "memory"

    def get(self, key: str) -> bytes | None:
        return self._values.get(key)

    def put(self, values: Mapping[str, bytes]) -> None:
        self._values.update(values)

    def create(self, key: str, value: bytes) -> bool:
        with self._creating:
            free = key not in self._values
            self._values.setdefault(key, value)
        return free

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._values.pop(key, None)

    def keys(self, prefix: str) -> list[str]:
        return sorted(key for key in self._values.copy() if key.startswith(prefix))

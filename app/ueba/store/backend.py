"""The few operations that a place must offer to hold a store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

# As base64 this fits a KV store document, whose limit is 16 MB.
MAX_VALUE_BYTES = 8 * 2**20


class Backend(ABC):
    """Values of up to MAX_VALUE_BYTES under keys such as `models/daily/manifests/000000000001`.

    A reader sees a value whole or not at all, and a write that has returned is durable. A key's first segment
    is its area, which a backend may guard with permissions of its own. A prefix ends in a slash.
    Every failure is a StoreError.
    """

    @abstractmethod
    def get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def put(self, values: Mapping[str, bytes]) -> None:
        """Writes or replaces values of one area. A failure may leave some of them written."""

    @abstractmethod
    def create(self, key: str, value: bytes) -> bool:
        """Writes only if the key is free. Of several processes that race for it, exactly one gets True."""

    @abstractmethod
    def delete(self, keys: Sequence[str]) -> None:
        """Removes those keys, all of one area, that exist."""

    @abstractmethod
    def keys(self, prefix: str) -> list[str]:
        """The keys under a prefix, sorted."""

    def areas(self) -> list[str]:
        """Every area that may have keys."""
        return sorted({key.partition("/")[0] for key in self.keys("") if "/" in key})

    def values(self, prefix: str) -> dict[str, bytes]:
        return {key: value for key in self.keys(prefix) if (value := self.get(key)) is not None}

"""Small JSON objects by key: feedback, settings, the outbox, reports of runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ueba.errors import StoreError
from ueba.store.backend import Backend
from ueba.store.documents import checksum, seal, unseal

Record = dict[str, Any]


class Records:
    """One collection. A key is any text. Each write is atomic."""

    def __init__(self, backend: Backend, collection: str) -> None:
        self._backend = backend
        self._prefix = f"{collection}/"
        self._what = f"{collection} record"

    def part(self, name: str) -> Records:
        """A collection inside this one and under its permissions, which can be listed alone."""
        return Records(self._backend, self._prefix + name)

    def get(self, key: str) -> Record | None:
        document = self._backend.get(self._place(key))
        return None if document is None else self._unseal(self._place(key), document)["record"]

    def put(self, key: str, record: Mapping[str, Any]) -> None:
        self._backend.put({self._place(key): self._seal(key, record)})

    def insert(self, key: str, record: Mapping[str, Any]) -> bool:
        """Writes only if the key is free, and says whether it was."""
        return self._backend.create(self._place(key), self._seal(key, record))

    def delete(self, *keys: str) -> None:
        self._backend.delete([self._place(key) for key in keys])

    def all(self) -> dict[str, Record]:
        """Every record by its key, in key order."""
        found = [self._unseal(place, document) for place, document in self._backend.values(self._prefix).items()]
        return {each["key"]: each["record"] for each in sorted(found, key=lambda each: each["key"])}

    def walk(self) -> Iterator[tuple[str, str, Record]]:
        """Every record of this collection and its parts, after the full name of its part and its key."""
        for place, document in self._backend.values(self._prefix).items():
            content = self._unseal(place, document)
            yield place.rpartition("/")[0], content["key"], content["record"]

    def _place(self, key: str) -> str:
        return self._prefix + checksum(key.encode(errors="surrogatepass"))[:32]

    def _seal(self, key: str, record: Mapping[str, Any]) -> bytes:
        return seal({"key": key, "record": dict(record)}, self._what)

    def _unseal(self, place: str, document: bytes) -> dict[str, Any]:
        content = unseal(document, self._what)
        if content is None:
            raise StoreError(f"The record {place} in {self._backend} is damaged; restore or remove it.")
        return content

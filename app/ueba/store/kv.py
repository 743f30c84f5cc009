"""A store in Splunk's KV store, which a search head cluster replicates and an upgrade keeps.

Each area has a collection of its own, such as `ueba_models`, so that Splunk's roles can guard each differently.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from http.client import HTTPException
from typing import Any

from splunklib.binding import Context, HTTPError

from ueba.errors import StoreError
from ueba.store.backend import Backend

# Well inside the defaults in limits.conf: 1,000 documents and 50 MB for a batch, 50,000 rows for a query.
BATCH_DOCUMENTS = 500
BATCH_BYTES = 16 * 2**20
PAGE_DOCUMENTS = 5000
KEYS_PER_DELETE = 25  # They travel in the URL.

_REMEDIES = {
    401: "sign in again, or renew the token",
    403: "ask an admin for a role that has this access",
    404: "install the app on this search head, and restart Splunk",
}


class _KeyTakenError(StoreError):
    pass


class KVBackend(Backend):
    def __init__(self, service: Context) -> None:
        """`service` carries the caller's session, so the caller's permissions apply."""
        self._service = service

    def __str__(self) -> str:
        return "the KV store"

    def get(self, key: str) -> bytes | None:
        found = self._call("get", key, query=json.dumps({"_key": key}))
        return _value(found[0]) if found else None

    def put(self, values: Mapping[str, bytes]) -> None:
        for batch in _batches(values):
            self._post(batch[0], "/batch_save", [_document(key, values[key]) for key in batch])

    def create(self, key: str, value: bytes) -> bool:
        try:
            self._post(key, "", _document(key, value))
        except _KeyTakenError:
            return False
        return True

    def delete(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), KEYS_PER_DELETE):
            batch = keys[start : start + KEYS_PER_DELETE]
            self._call("delete", batch[0], query=json.dumps({"$or": [{"_key": key} for key in batch]}))

    def keys(self, prefix: str) -> list[str]:
        return [document["_key"] for document in self._documents(prefix, fields="_key")]

    def values(self, prefix: str) -> dict[str, bytes]:
        return {document["_key"]: _value(document) for document in self._documents(prefix)}

    def areas(self) -> list[str]:
        listing = self._request("get", "The KV store cannot be listed", "config", output_mode="json", count=0)
        names = (entry["name"] for entry in listing["entry"])
        return sorted(name.removeprefix("ueba_") for name in names if name.startswith("ueba_"))

    def _documents(self, prefix: str, **options: str) -> Iterator[dict[str, Any]]:
        """Pages until one is empty, since Splunk's limits can cut a page short without saying so."""
        after, end = prefix, prefix[:-1] + chr(ord("/") + 1)
        while True:
            query = json.dumps({"$and": [{"_key": {"$gt": after}}, {"_key": {"$lt": end}}]})
            page = self._call("get", prefix, query=query, sort="_key", limit=PAGE_DOCUMENTS, **options)
            if not page:
                return
            yield from page
            after = page[-1]["_key"]

    def _post(self, key: str, endpoint: str, body: object) -> None:
        self._call("post", key, endpoint, headers=[("Content-Type", "application/json")], body=json.dumps(body))

    def _call(self, method: str, key: str, endpoint: str = "", **arguments: object) -> Any:
        collection = f"ueba_{key.partition('/')[0]}"
        failure = f"The KV store collection {collection} cannot be {'read' if method == 'get' else 'written'}"
        return self._request(method, failure, f"data/{collection}{endpoint}", **arguments)

    def _request(self, method: str, failure: str, endpoint: str, **arguments: object) -> Any:
        try:
            path = f"storage/collections/{endpoint}"
            reply = getattr(self._service, method)(path, owner="nobody", app="ueba", **arguments).body.read()
            return json.loads(reply) if method == "get" else None
        except HTTPError as error:
            remedy = _REMEDIES.get(error.status, "check `splunk show kvstore-status`, then try again")
            kind = _KeyTakenError if error.status == 409 else StoreError
            raise kind(f"{failure} (HTTP {error.status} {error.reason}); {remedy}.") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "strerror", None) or "no whole answer came"
            raise StoreError(f"{failure} ({cause}); check that splunkd is up and its certificate trusted.") from None


def _document(key: str, value: bytes) -> dict[str, str]:
    return {"_key": key, "value": base64.b64encode(value).decode()}


def _value(document: Mapping[str, Any]) -> bytes:
    try:
        return base64.b64decode(document["value"])
    except (KeyError, TypeError, ValueError):
        return b""  # Edited by hand. The checksum then fails, in a place that can name the file.


def _batches(values: Mapping[str, bytes]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for key, value in values.items():
        if batch and (len(batch) == BATCH_DOCUMENTS or size + len(value) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(key)
        size += len(value)
    if batch:
        yield batch

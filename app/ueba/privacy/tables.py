"""A site's tables, as Splunk keeps them among the settings: compressed CSV, which masking encrypts."""

from __future__ import annotations

import base64
import csv
import io
import zlib
from typing import Callable

import pyarrow as pa

from ueba.events.exclusions import Exclusions
from ueba.events.people import users_of
from ueba.events.policy import Policy
from ueba.events.pseudonyms import Pseudonyms
from ueba.store.base import Store

OF_NOBODY = "mappings"  # the table whose words are the product's and the vendors'


def packed(store: Store, data: bytes) -> str:
    data = zlib.compress(data)
    return base64.b64encode(Pseudonyms(store).encrypt(data) if Policy.of(store).masked else data).decode()


def unpacked(store: Store, text: str) -> bytes:
    return zlib.decompress(Pseudonyms(store).decrypt(base64.b64decode(text)))


def repack(store: Store) -> None:
    """After masking has begun or ended."""
    settings = store.records("settings")
    for name, record in settings.all().items():
        if "csv" in record:
            settings.put(name, {**record, "csv": packed(store, unpacked(store, record["csv"]))})


def as_table(data: bytes) -> pa.Table:
    header, *rows = _lines(data)
    return pa.table({name: pa.array([row[place] for row in rows], pa.string()) for place, name in enumerate(header)})


def without(data: bytes, is_theirs: Callable[[str], bool], erase: Callable[[str], str]) -> bytes:
    """Without some people's rows, and their names in the rows of others. The same object if it has neither."""
    header, *rows = _lines(data)
    kept = [list(map(erase, row)) for row, user in zip(rows, users_of(as_table(data))) if not is_theirs(user)]
    if kept == rows:
        return data
    csv.writer(text := io.StringIO()).writerows([header, *kept])
    return text.getvalue().encode()


def without_erased(store: Store, data: bytes) -> bytes:
    """A table that is loaded every night must not bring them back."""
    exclusions = Exclusions(store)

    def is_erased(user: str) -> bool:
        return bool((exclusions.entry_of(user) or {}).get("words"))

    mentions = exclusions.mentions(user for user in users_of(as_table(data)) if not is_erased(user))
    return without(data, is_erased, mentions.erase) if mentions else data


def _lines(data: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(data.decode(), newline="")))

"""Keyed pseudonyms, such as `user-bkxtrmqdwzph`, and the encrypted directory that leads back from them."""

from __future__ import annotations

import base64
import json
import os
import re
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b, shake_256

import numpy as np

from ueba.errors import StoreError
from ueba.store.base import Store
from ueba.store.records import Record, Records

USER = "user"
ENCRYPTED = b"ueba encrypted\n"
_LETTERS, _LENGTH = "bcdfghjklmnpqrstvwxz", 12  # no vowels, so that none spells a word or a name
PSEUDONYM = re.compile(rf"\b[a-z]+-[{_LETTERS}]{{{_LENGTH}}}\b")
_NONCE_BYTES = 16
_PAGE_CHARACTERS, _MOST_PAGES = 1_000_000, 200


def is_masked(user: str) -> bool:
    return user.startswith(f"{USER}-") and bool(PSEUDONYM.fullmatch(user))


class Pseudonyms:
    """A pseudonym depends on the store's key, the kind and the text in lower case, and on nothing else.

    The directory has pages for each month, so that a run reads only this month's, and retention can drop old ones.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._keys, self._pages = store, store.records("names").part("key"), store.records("names")
        self._met: dict[str, str] = {}
        self._month, self._filed = "", set[str]()

    @property
    def exist(self) -> bool:
        return self._keys.get("key") is not None

    def __call__(self, kind: str, text: str, *, revealable: bool = True) -> str:
        text = text.lower()
        digest = blake2b(f"{kind}:{text}".encode(errors="surrogatepass"), key=self._key, digest_size=_LENGTH * 2)
        letters = (_LETTERS[number % len(_LETTERS)] for number in np.frombuffer(digest.digest(), "<u2").tolist())
        pseudonym = f"{kind}-{''.join(letters)}"
        if revealable:
            self._met[pseudonym] = text
        return pseudonym

    def file(self) -> None:
        """Enters the pseudonyms given so far in the directory. Call it before any of them is shown."""
        if (month := time.strftime("%Y-%m", time.gmtime())) != self._month:
            pages = self._pages.part(month).all()
            known = {name: text for page in pages.values() for name, text in self._entries(page).items()}
            if len(pages) > _MOST_PAGES:  # A service adds a small one at many polls.
                self._add(month, known)
                self._pages.part(month).delete(*pages)
            self._month, self._filed = month, set(known)
        self._add(month, {name: text for name, text in self._met.items() if name not in self._filed})
        self._filed.update(self._met)
        self._met = {}

    def directory(self) -> Iterator[dict[str, str]]:
        """Each page's texts by pseudonym, the latest month first."""
        return (self._entries(page) for pages in self._months() for page in pages.all().values())

    def forget(self, pseudonyms: set[str]) -> None:
        for pages in self._months():
            for key, page in pages.all().items():
                if pseudonyms.intersection(entries := self._entries(page)):
                    kept = {name: text for name, text in entries.items() if name not in pseudonyms}
                    pages.put(key, {**page, "entries": self._packed(kept)})

    def forget_months_before(self, moment: float) -> None:
        for pages in self._months(before=time.strftime("%Y-%m", time.gmtime(moment))):
            pages.delete(*pages.all())

    def encrypt(self, data: bytes) -> bytes:
        """With SHAKE-256 as a stream cipher. The store's checksums notice damage."""
        nonce = os.urandom(_NONCE_BYTES)
        return ENCRYPTED + nonce + self._with_keystream(nonce, data)

    def decrypt(self, data: bytes) -> bytes:
        """What is not encrypted is given back as it is."""
        if not data.startswith(ENCRYPTED):
            return data
        body = data.removeprefix(ENCRYPTED)
        return self._with_keystream(body[:_NONCE_BYTES], body[_NONCE_BYTES:])

    @cached_property
    def _key(self) -> bytes:
        return secret_of(self._keys, "key")

    def _with_keystream(self, nonce: bytes, data: bytes) -> bytes:
        stream = shake_256(self._key + nonce).digest(len(data))
        return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()

    def _months(self, before: str = "9999") -> list[Records]:
        months = {key.split("/")[1] for key in self._store.backend.keys("names/")}
        return [
            self._pages.part(month) for month in sorted(months, reverse=True) if month[0].isdigit() and month < before
        ]

    def _add(self, month: str, entries: Mapping[str, str]) -> None:
        pages: dict[int, dict[str, str]] = {}
        size = 0
        for name, text in entries.items():
            size += len(name) + len(text)
            pages.setdefault(size // _PAGE_CHARACTERS, {})[name] = text
        for page in pages.values():
            self._pages.part(month).put(os.urandom(12).hex(), {"entries": self._packed(page)})

    def _packed(self, entries: Mapping[str, str]) -> str:
        return base64.b64encode(self.encrypt(zlib.compress(json.dumps(entries).encode()))).decode()

    def _entries(self, page: Record) -> dict[str, str]:
        with suppress(zlib.error):
            return json.loads(zlib.decompress(self.decrypt(base64.b64decode(page["entries"]))))
        raise StoreError(f"The names in {self._store} were masked with another key; restore names/key from a backup.")


def secret_of(records: Records, name: str) -> bytes:
    """Made at its first use. Of several processes that race to make it, all get the same."""
    while not (record := records.get(name)):
        records.insert(name, {"secret": os.urandom(32).hex()})
    return bytes.fromhex(record["secret"])

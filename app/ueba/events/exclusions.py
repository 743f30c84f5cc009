"""The people who are left out of modelling. The erased among them are known only by salted digests."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from hashlib import blake2b

from ueba.events.mentions import Mentions, words_of
from ueba.events.pseudonyms import secret_of
from ueba.store.base import Store
from ueba.store.records import Record


class Exclusions:
    """Reads the store once. An entry has `id`, `user` (None if they were erased), `why`, `who` and `when`."""

    def __init__(self, store: Store) -> None:
        self._salts, self._records = store.records("settings").part("salt"), store.records("settings").part("excluded")
        self.entries = self._records.all()
        self._digest = lru_cache(maxsize=1 << 16)(self._digested)

    def __bool__(self) -> bool:
        return bool(self.entries)

    def entry_of(self, account: str) -> Record | None:
        return self._by_account.get(self._digest(account.lower())) if self.entries else None

    def mentions(self, others: Iterable[str] = ()) -> Mentions | None:
        """Finds the erased in text, if there are any."""
        erased = [entry for entry in self.entries.values() if entry["words"]]
        digests, longest = {each for entry in erased for each in entry["words"]}, [each["longest"] for each in erased]
        return Mentions(lambda name: self._digest(name) in digests, max(longest), others) if erased else None

    def add(self, user: str | None, accounts: Collection[str], erased: Collection[str], who: str, why: str) -> Record:
        """`accounts` are all of one person's. `erased` are the names that no value may hold any more."""
        digests, words = set(map(self._digest, accounts)), set(map(words_of, erased)) - {""}
        earlier = next(filter(None, map(self.entry_of, sorted(accounts))), {})
        entry = {
            "id": earlier.get("id", f"x{min(digests)[:10]}"),
            "user": None if earlier.get("words") else user,
            "accounts": sorted({*digests, *earlier.get("accounts", ())}),
            "words": sorted({*map(self._digest, words), *earlier.get("words", ())}),
            "longest": max([earlier.get("longest", 0), *(name.count(" ") + 1 for name in words)]),
            "why": why,
            "who": who,
            "when": time.time(),
        }
        self._records.put(entry["id"], entry)
        return entry

    def remove(self, entry: Record) -> None:
        self._records.delete(entry["id"])

    @cached_property
    def _by_account(self) -> dict[str, Record]:
        return {digest: entry for entry in self.entries.values() for digest in entry["accounts"]}

    @cached_property
    def _salt(self) -> bytes:
        return secret_of(self._salts, "salt")

    def _digested(self, name: str) -> str:
        return blake2b(name.encode(errors="surrogatepass"), key=self._salt, digest_size=12).hexdigest()

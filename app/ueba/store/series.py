"""The successive states of one model or checkpoint, each of which appears whole or not at all.

    PREFIX/files/SEQUENCE-WRITER-N   pieces of files, never changed once written
    PREFIX/manifests/SEQUENCE        names, pieces and checksums; the highest sequence is the current state
    PREFIX/head                      the last sequence committed, by which a missing manifest is noticed

A writer stores its pieces and then creates the next manifest. Only one writer can, so that step is the commit.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Callable, NamedTuple, Optional

from ueba.errors import ConflictError, ModelError, StoreError
from ueba.store.backend import MAX_VALUE_BYTES, Backend
from ueba.store.documents import checksum, seal, unseal

# How long a state stays readable after the next one replaced it, for searches that had already opened it.
GRACE_SECONDS = 180


class Bundle:
    """Named files that belong together, read lazily and checked as they are read.

    `version` counts from 1, `id` is unique to this content, and `created` is in epoch seconds.
    """

    def __init__(self, series: Series, sequence: int, manifest: dict[str, Any]) -> None:
        self._series = series
        self.sequence = sequence
        self.manifest = manifest
        self.model = series.model
        self.version: int = manifest["version"]
        self.id: str = manifest["id"]
        self.created: float = manifest["created"]
        self.info: dict[str, Any] = manifest["info"]
        self.names: tuple[str, ...] = tuple(sorted(manifest["files"]))

    def __contains__(self, name: str) -> bool:
        return name in self.manifest["files"]

    @property
    def size(self) -> int:
        """Of all files, in bytes."""
        return sum(file["size"] for file in self.manifest["files"].values())

    def checksum(self, name: str) -> str:
        """A file's SHA-256 without reading it, so that a cache can tell whether the file changed."""
        return self._file(name)["sha256"]

    def read(self, name: str) -> bytes:
        data = b"".join(self._series.piece(piece) or b"" for piece in self._file(name)["pieces"])
        if checksum(data) == self.checksum(name):
            return data
        if self.sequence not in self._series.sequences():
            raise ConflictError(f"The {self._series.what} was replaced while it was being read; run this again.")
        raise self._series.damaged(f"{name} in version {self.version} fails its checksum")

    def check(self) -> None:
        """Raises ModelError unless every file is whole."""
        for name in self.names:
            self.read(name)

    def _file(self, name: str) -> dict[str, Any]:
        if name not in self.manifest["files"]:
            raise self._series.damaged(f"it has no file {name}")
        return self.manifest["files"][name]


class Staged(NamedTuple):
    """The manifest's `entries` for files stored ahead of the commit that is to follow the sequence `after`."""

    after: int
    entries: dict[str, Any]


# By sequence, newest first. None stands for a damaged or missing manifest.
History = dict[int, Optional[Bundle]]


class Series:
    def __init__(self, backend: Backend, prefix: str, *, model: str, what: str, remedy: str) -> None:
        self.model = model
        self.what = what
        self._remedy = remedy
        self._backend = backend
        self._manifests = f"{prefix}manifests/"
        self._files = f"{prefix}files/"
        self._head = f"{prefix}head"

    def sequences(self) -> list[int]:
        """Oldest first. The last that was committed is among them even if its manifest is gone."""
        head = self._backend.get(self._head)  # Before the listing, since it is written after its manifest.
        listed = self._numbers(self._manifests)
        if head is None and not listed:
            # Released stores have no head. There, pieces show that the commit before theirs was made.
            committed = max(self._numbers(self._files), default=0) - 1
            listed = self._numbers(self._manifests) if committed > 0 else []  # A writer may have begun since.
        else:
            committed = (unseal(head or b"", self.what) or {"sequence": 0})["sequence"]
        return [*listed, committed] if committed > max(listed, default=0) else listed

    def at(self, sequence: int) -> Bundle | None:
        """None if the manifest is gone or damaged."""
        manifest = unseal(self._backend.get(self._key(sequence)) or b"", self.what)
        return None if manifest is None else Bundle(self, sequence, manifest)

    def history(self) -> History:
        return {sequence: self.at(sequence) for sequence in reversed(self.sequences())}

    def current(self) -> Bundle | None:
        sequences = self.sequences()
        if not sequences:
            return None
        if bundle := self.at(sequences[-1]):
            return bundle
        if sequences[-1] in self.sequences():
            raise self.damaged("its manifest is missing or fails its checksum")
        return self.current()

    def piece(self, name: str) -> bytes | None:
        return self._backend.get(self._files + name)

    def damaged(self, cause: str) -> ModelError:
        return ModelError(f"The {self.what} is damaged ({cause}); {self._remedy}.")

    def conflict(self) -> ConflictError:
        return ConflictError(f"Another run changed the {self.what} first; run this again, one at a time.")

    def stage(self, after: int, files: Mapping[str, bytes]) -> Staged:
        """Lets other processes write part of a commit. If it is never made, the next one's collection removes them."""
        entries, pieces = self._split(after + 1, files)
        self._backend.put(pieces)
        return Staged(after, entries)

    def entries_of(self, staged: Staged | None, after: int) -> dict[str, Any]:
        """For the manifest that follows `after`, once it is sure that their pieces are there."""
        if not staged:
            return {}
        if staged.after != after:
            raise self.conflict()
        present = set(self._backend.keys(self._files))
        if not all(self._files + piece in present for entry in staged.entries.values() for piece in entry["pieces"]):
            raise StoreError(
                f"Files written for the {self.what} are not in {self._backend}; use a store that all machines share."
            )
        return staged.entries

    def append(self, after: int, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> Bundle:
        """Commits `manifest`, with `files` added to those it lists, if `after` is still the newest sequence."""
        sequence = after + 1
        entries, pieces = self._split(sequence, files)
        content = {**manifest, "committed": time.time(), "files": {**manifest["files"], **entries}}
        document = seal(content, self.what)
        try:
            self._backend.put(pieces)
            if max(self.sequences(), default=0) != after:
                raise self.conflict()
        except BaseException:
            self._discard(pieces)
            raise
        if not self._claim(self._key(sequence), document):
            self._discard(pieces)
            raise self.conflict()
        with suppress(StoreError):  # The commit stands, and the next one moves the head.
            self._move_head(sequence)
        # Through JSON, so that the writer sees what any reader will.
        return Bundle(self, sequence, json.loads(json.dumps(content)))

    def replace(self, sequence: int, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        """Rewrites an earlier state in its place. The pieces that it had stay until the next collection."""
        entries = self.stage(max(self.sequences()), files).entries
        self._backend.put({self._key(sequence): seal({**manifest, "files": manifest["files"] | entries}, self.what)})

    def overdue(self) -> bool:
        """Whether enough has expired to be worth a collection, which reads every manifest."""
        successors = self.sequences()[1:]
        return bool(successors) and _age(self.at(successors[0])) >= 1.5 * GRACE_SECONDS

    def collect(
        self, keep: Callable[[History], list[Bundle]] = lambda _history: [], grace: float | None = None
    ) -> None:
        """Removes states that expired, other than those that `keep` picks, and the pieces that no state needs."""
        grace = GRACE_SECONDS if grace is None else grace
        pieces = self._backend.keys(self._files)
        history = self.history()
        newest = max(history, default=0)
        if not history.get(newest):
            return  # Nothing says which pieces the current state needs.
        just_replaced = {sequence - 1 for sequence, bundle in history.items() if _age(bundle) < grace}
        kept = {newest, *just_replaced, *(bundle.sequence for bundle in keep(history))}
        needed = {
            self._files + piece
            for sequence, bundle in history.items()
            if bundle and sequence in kept
            for file in bundle.manifest["files"].values()
            for piece in file["pieces"]
        }
        self._backend.delete([self._key(sequence) for sequence in sorted(history.keys() - kept)])
        # A piece meant for a later sequence may belong to a writer that is still at work.
        later = f"{self._files}{newest + 1:012d}"
        self._backend.delete([piece for piece in pieces if piece < later and piece not in needed])

    def delete(self) -> None:
        self._move_head(0)
        # The current state goes last, so an interruption never brings back an older one.
        for sequence in self.sequences():
            self._backend.delete([self._key(sequence)])
        self._backend.delete(self._backend.keys(self._files))
        self._backend.delete([self._head])

    def _move_head(self, sequence: int) -> None:
        self._backend.put({self._head: seal({"sequence": sequence}, self.what)})

    def _numbers(self, prefix: str) -> list[int]:
        """The sequences that begin the names under a prefix."""
        starts = (key.removeprefix(prefix).partition("-")[0] for key in self._backend.keys(prefix))
        return [int(start) for start in starts if start.isdecimal()]

    def _key(self, sequence: int) -> str:
        return f"{self._manifests}{sequence:012d}"

    def _split(self, sequence: int, files: Mapping[str, bytes]) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Returns the manifest's entries by name, and the pieces by key."""
        writer = f"{sequence:012d}-{os.urandom(6).hex()}"
        entries, pieces = {}, {}
        for number, (name, data) in enumerate(files.items()):
            parts = {
                f"{writer}-{number}-{start // MAX_VALUE_BYTES}": bytes(data[start : start + MAX_VALUE_BYTES])
                for start in range(0, len(data), MAX_VALUE_BYTES)
            }
            entries[name] = {"size": len(data), "sha256": checksum(data), "pieces": list(parts)}
            pieces.update({self._files + piece: part for piece, part in parts.items()})
        return entries, pieces

    def _claim(self, key: str, document: bytes) -> bool:
        """A server may have stored the manifest although its answer was lost, so what is there decides."""
        try:
            return self._backend.create(key, document) or self._backend.get(key) == document
        except StoreError:
            with suppress(StoreError):
                if self._backend.get(key) == document:
                    return True
            raise

    def _discard(self, pieces: Iterable[str]) -> None:
        with suppress(StoreError):  # A later collection finds them.
            self._backend.delete(list(pieces))


def new_manifest(version: int, info: Mapping[str, Any], files: Mapping[str, Any]) -> dict[str, Any]:
    """`files` holds the entries carried over from an earlier manifest."""
    return {"version": version, "id": os.urandom(16).hex(), "created": time.time(), "info": dict(info), "files": files}


def _age(bundle: Bundle | None) -> float:
    # Absolute, so that a clock that was once years ahead cannot keep a state for ever.
    return abs(time.time() - bundle.manifest["committed"]) if bundle else float("inf")

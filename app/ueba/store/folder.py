"""A store in a folder, on POSIX and Windows. It takes no locks, so a killed process blocks nobody."""

from __future__ import annotations

import errno
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Callable, TypeVar
from urllib.parse import unquote

from ueba.errors import StoreError
from ueba.store.backend import Backend

T = TypeVar("T")

WINDOWS = os.name == "nt"
ABANDONED_SECONDS = 3600
# Windows and macOS ignore case, and Windows keeps some names for devices.
_UNPORTABLE = re.compile(r"[^a-z0-9_/-]|(?<![^/])(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:/|$)).")
_OURS = re.compile(r"[a-z0-9_%-]+")


class FolderBackend(Backend):
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().absolute()
        self._drafts = self.root / ".drafts"

    def __str__(self) -> str:
        return str(self.root)

    def get(self, key: str) -> bytes | None:
        with self._trying("read"), suppress(FileNotFoundError):
            return _patiently(self._path(key).read_bytes)
        return None

    def put(self, values: Mapping[str, bytes]) -> None:
        self._write(values, os.replace)

    def create(self, key: str, value: bytes) -> bool:
        # Each of these refuses to replace a file.
        return self._write({key: value}, os.rename if WINDOWS else os.link)

    def delete(self, keys: Sequence[str]) -> None:
        with self._trying("written"):
            for key in keys:
                _patiently(partial(self._path(key).unlink, missing_ok=True))

    def keys(self, prefix: str) -> list[str]:
        with self._trying("read"):
            return sorted(prefix + unquote(name) for name in _walk(self._path(prefix)))

    def _path(self, key: str) -> Path:
        return self.root / _UNPORTABLE.sub(lambda match: "%" + match[0].encode().hex("%"), key)

    def _write(self, values: Mapping[str, bytes], place: Callable[[Path, Path], None]) -> bool:
        """Drafts each value, then moves it into place. Returns False if `place` found a key taken."""
        targets = {self._path(key): value for key, value in values.items()}
        folders = {target.parent for target in targets}
        with self._trying("written"):
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)  # It describes people.
            for folder in (self._drafts, *folders):
                _make_folder(folder)
            self._discard_abandoned_drafts()
            for target, value in targets.items():
                with self._draft(value) as draft:
                    try:
                        _patiently(place, draft, target)
                    except FileExistsError:
                        return False
            for folder in folders:
                _sync_folder(folder)
        return True

    @contextmanager
    def _draft(self, value: bytes) -> Iterator[Path]:
        draft = self._drafts / os.urandom(12).hex()
        try:
            with draft.open("wb") as file:
                file.write(value)
                file.flush()
                os.fsync(file.fileno())
            yield draft
        finally:
            with suppress(OSError):
                draft.unlink()

    def _discard_abandoned_drafts(self) -> None:
        for draft in self._drafts.iterdir():
            with suppress(OSError):
                if draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                    draft.unlink()

    @contextmanager
    def _trying(self, done: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = (
                "free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "check it and its permissions"
            )
            raise StoreError(
                f"The folder {self.root} cannot be {done} ({error.strerror}); {remedy}, or set UEBA_HOME to another."
            ) from None


def _walk(folder: Path) -> Iterator[str]:
    """Yields the relative paths of files, passing over what file managers leave behind, such as .DS_Store."""
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if not _OURS.fullmatch(entry.name):
                continue
            if entry.is_dir():
                yield from (f"{entry.name}/{name}" for name in _walk(folder / entry.name))
            else:
                yield entry.name


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    if not WINDOWS:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _patiently(action: Callable[..., T], *arguments: object) -> T:
    """Windows refuses to touch a file for the moment that another process, or a virus scanner, has it open."""
    for pause in (0.01, 0.05, 0.25, 1) if WINDOWS else ():
        with suppress(PermissionError):
            return action(*arguments)
        time.sleep(pause)
    return action(*arguments)

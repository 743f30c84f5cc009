"""Finds and opens inputs, and cuts their text into blocks of whole records."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import sys
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, Callable

import numpy as np
import pyarrow as pa

from ueba.errors import InputError
from ueba.files.columns import from_characters
from ueba.files.limits import MAX_LINE, MEGABYTE, check_expansion

BLOCK = 8 * MEGABYTE
_CODECS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}


class UnreadableFile(InputError):
    """A file of a kind that is not read. The others are read without it."""


class _Metered(io.RawIOBase):
    """Counts the bytes read, and stops a stream that outgrows the `packed` one that it comes from."""

    def __init__(self, stream: Any, name: str, packed: Callable[[], int] | None = None) -> None:
        self._stream, self._name, self._packed = stream, name, packed
        self.total = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._stream.readinto(buffer)
        except Exception as error:  # Each decompressor has errors of its own.
            raise OSError(getattr(error, "errno", None), getattr(error, "strerror", None)) from error
        self.total += size
        if self._packed:
            check_expansion(self._name, self.total, self._packed())
        return size


def find_files(paths: Iterable[str | Path]) -> list[str]:
    """Replaces each folder with the files under it, in order of name, leaving out hidden ones."""
    found = []
    for path in paths:
        if str(path) != "-" and Path(path).is_dir():
            inside = [str(file) for file in sorted(Path(path).rglob("*")) if _is_data(file, Path(path))]
            if not inside:
                raise InputError(f"The folder {path} holds no files; give a folder with events in it.")
            found += inside
        elif str(path) == "-" or Path(path).exists():
            found.append(str(path))
        else:
            raise InputError(f"There is no file {path}; check its name.")
    return found


def _is_data(file: Path, folder: Path) -> bool:
    return file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)


def open_unpacked(path: str) -> Iterator[tuple[str, io.BufferedReader]]:
    """Yields the name and bytes of a file, or of each member of a zip archive. The content tells the compression."""
    name = "Standard input" if path == "-" else path
    with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
        yield from _unpack(name, file)


def _unpack(name: str, file: IO[bytes], size_in_zip: int | None = None) -> Iterator[tuple[str, io.BufferedReader]]:
    """A zip archive's member may be compressed again, and is then held to its size in the archive."""
    packed = _Metered(file, name)
    stream: io.BufferedReader = io.BufferedReader(packed)
    start = stream.peek(6)
    if start.startswith(b"PK\x03\x04") and size_in_zip is None:
        yield from _zip_members(name, stream.read())
    elif unpacked := _decompress(start, stream):
        yield name, io.BufferedReader(_Metered(unpacked, name, lambda: size_in_zip or packed.total))
    else:
        yield name, stream


def _decompress(start: bytes, stream: io.BufferedReader) -> Any:
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if start.startswith(b"\xfd7zXZ\x00"):
        import lzma  # Some Pythons are built without it.

        return lzma.LZMAFile(stream)
    codec = "bz2" if start[:3] == b"BZh" and start[4:6] == b"1A" else _CODECS.get(start[:4])
    return codec and pa.CompressedInputStream(stream, codec)


def _zip_members(name: str, content: bytes) -> Iterator[tuple[str, io.BufferedReader]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise UnreadableFile(f"{name} is an office document; save the sheet as CSV UTF-8.")
        check_expansion(name, sum(member.file_size for member in archive.infolist()), len(content))
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise UnreadableFile(f"{name} is encrypted; unpack it first.")
            if not member.is_dir() and not Path(member.filename).name.startswith("."):
                yield from _unpack(f"{name}/{member.filename}", archive.open(member), member.compress_size)


class Text:
    """A file's text. Bytes that are not UTF-8 (or UTF-16, with its mark) become U+FFFD, and count as `garbled`."""

    def __init__(self, name: str, stream: io.BufferedReader) -> None:
        self.name, self.garbled = name, 0
        self._pieces = filter(None, self._decoded(stream))
        self.head = next(self._pieces, "")

    def _decoded(self, stream: io.BufferedReader) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(json.detect_encoding(stream.peek(4)))()
        for content in chain(iter(partial(stream.read, BLOCK), b""), [b""]):
            state = decoder.getstate()
            try:
                piece = decoder.decode(content, final=not content)
            except UnicodeDecodeError:
                decoder.setstate(state)
                decoder.errors = "replace"
                piece = decoder.decode(content, final=not content)
            self.garbled += piece.count("\ufffd") if decoder.errors == "replace" else 0
            yield piece

    def blocks(self, cut: Callable[[str], int], skip: int = 0) -> Iterator[str]:
        """Yields the text after `skip`. `cut` gives the end of the last whole record in some text, or 0."""
        pending = self.head[skip:]
        for more in self._pieces:
            if end := cut(pending):
                yield self._checked(pending[:end])
            elif len(pending) > MAX_LINE:
                raise self._too_long()
            pending = pending[end:] + more
        if pending:
            yield self._checked(pending)

    def _checked(self, block: str) -> str:
        if len(block) > MAX_LINE and max(map(len, block.splitlines())) > MAX_LINE:
            raise self._too_long()
        return block

    def _too_long(self) -> InputError:
        return InputError(
            f"{self.name} has a record over {MAX_LINE // MEGABYTE} MB; check that it is a log or a table."
        )

    def whole(self, limit: int) -> str | None:
        """Returns all the text, or None if there is more than `limit`."""
        parts = [self.head]
        for more in self._pieces:
            parts.append(more)
            if len(parts) * BLOCK > limit:
                return None
        return "".join(parts)


def split_lines(block: str) -> pa.Array:
    """Returns the lines, each with its line feed, which spares a copy."""
    content = block.encode()
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
    return from_characters(content, np.concatenate([[0], ends, [] if block.endswith("\n") else [len(content)]]))


def after_last_line(text: str, end: int = sys.maxsize) -> int:
    return (text.rfind("\n", 0, end) + 1) or (text.rfind("\r", 0, end) + 1)

"""One version of a model as one ZIP file, which moves between the CLI, Graylog and Splunk.

It holds `manifest.json` and `files/NAME`. An archive is not trusted: nothing in it is ever unpacked to a path.
"""

from __future__ import annotations

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from ueba import __version__
from ueba.errors import InputError, ModelError, StoreError
from ueba.files.writing import atomic_write
from ueba.store.backend import MAX_VALUE_BYTES
from ueba.store.base import Bundle, Store
from ueba.store.documents import checksum, seal, unseal
from ueba.store.memory import MemoryBackend

MANIFEST = "manifest.json"
MAX_BYTES = 2 * 2**30
MAX_FILES = 20_000
_OUTSIDE = re.compile(r"^/|\\|^\w:|(^|/)\.\.(/|$)")


def export_model(bundle: Bundle, path: Path | str) -> None:
    manifest = {
        "model": bundle.model,
        "version": bundle.version,
        "release": __version__,
        "info": bundle.info,
        "files": {name: bundle.checksum(name) for name in bundle.names},
    }
    with (
        atomic_write(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(MANIFEST, seal(manifest, "manifest"))
        for name in bundle.names:
            archive.writestr(f"files/{name}", bundle.read(name))


def import_model(store: Store, path: Path | str, name: str | None = None) -> Bundle:
    """Publishes the archive's model as a new version, under its own name or `name`, once every check has passed."""
    path = Path(path)
    try:
        manifest, files = _read(path)
        name = name or manifest["model"]
        _verify(Store(MemoryBackend()).publish(name, files, manifest["info"]))
    except OSError as error:
        raise InputError(f"The archive {path} cannot be read ({error.strerror}); check its path.") from None
    except (ModelError, StoreError) as error:
        cause = str(error).rpartition("; ")[0] or str(error)
        raise ModelError(
            f"The archive {path.name} is refused, since {cause[0].lower()}{cause[1:]};"
            " export the model again, from a release of ueba no newer than this one."
        ) from None
    return store.publish(name, files, manifest["info"])


def _read(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    if path.stat().st_size > MAX_BYTES:
        raise ModelError(f"it is larger than {MAX_BYTES >> 30} GB")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_entries(archive.infolist())
            manifest = _manifest(archive)
            files = {name: _entry(archive, f"files/{name}") for name in manifest["files"]}
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError):
        raise ModelError("it is cut short, damaged or not a model") from None
    for name, data in files.items():
        if checksum(data) != manifest["files"][name]:
            raise ModelError(f"its file {name[:80]!r} fails its checksum")
    return manifest, files


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_FILES or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise ModelError(f"it unpacks to more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GB")
    for entry in entries:
        if _OUTSIDE.search(entry.filename):
            raise ModelError(f"its path {entry.filename[:80]!r} leads outside it")
        # Python puts no bound on what the other methods unpack at once.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.header_offset < 0:
            raise ValueError(entry.filename)


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if archive.getinfo(MANIFEST).file_size > MAX_VALUE_BYTES:
        raise ModelError(f"its manifest is larger than {MAX_VALUE_BYTES >> 20} MB")
    manifest = unseal(_entry(archive, MANIFEST), "manifest")
    if not manifest or [type(manifest[field]) for field in ("model", "info", "files")] != [str, dict, dict]:
        raise ValueError(MANIFEST)
    return manifest


def _entry(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpacks no more than the entry declares, whatever its data would expand to."""
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size)


def _verify(bundle: Bundle) -> None:
    from ueba.model.graphs import check_graph
    from ueba.model.stored import Model

    # First, because loading a graph is what would open the files that it refers to.
    for name in bundle.names:
        if name.endswith(".onnx"):
            check_graph(bundle.read(name), name)
    try:
        Model(bundle).verify()
    except KeyError as missing:
        raise ModelError(f"its manifest lacks {missing}") from None

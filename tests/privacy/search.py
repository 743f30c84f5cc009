"""Searches text and whole stores for names. It knows nothing of how erasure works, and opens whatever it can."""

import base64
import json
import re
import zlib
from contextlib import suppress

import pyarrow as pa

from ueba.arrays.frames import unpack
from ueba.arrays.hashing import hashed
from ueba.events.pseudonyms import ENCRYPTED, Pseudonyms


def names_in(text, names):
    return {name for name in names if name in text.lower()}


def traces_in(store, names, *, with_key=True):
    """The keys of the store that hold one of these names or its hash, in any layer of any value."""
    numbers = hashed(names).tolist()
    wanted = [name.encode() for name in names]
    wanted += [form for each in numbers for form in (each.to_bytes(8, "little"), b"%d" % each, b"%x" % each)]
    decrypt = Pseudonyms(store).decrypt if with_key else None
    found = set()
    for area in store.backend.areas():
        for key, value in store.backend.values(f"{area}/").items():
            if any(each in layer or each in layer.lower() for layer in layers(value, decrypt) for each in wanted):
                found.add(key)
    return found


def layers(data, decrypt):
    yield data
    for inner in _opened(data, decrypt):
        yield from layers(inner, decrypt)


def _opened(data, decrypt):
    if decrypt and data.startswith(ENCRYPTED):
        yield decrypt(data)
    with suppress(zlib.error):
        yield zlib.decompress(data)
    if re.match(rb"\[\d+, \{", data):
        yield from (array.tobytes() for array in unpack(data).values())
    elif data.startswith(b"\xff\xff\xff\xff"):
        with suppress(pa.ArrowException, OSError):
            for chunk in (chunk for column in pa.ipc.open_stream(data).read_all().columns for chunk in column.chunks):
                buffers = [*chunk.buffers(), *(chunk.dictionary.buffers() if hasattr(chunk, "dictionary") else ())]
                yield b"|" + b"|".join(buffer.to_pybytes() for buffer in buffers if buffer)
    elif data.startswith((b"{", b"[")):
        with suppress(ValueError):
            for text in _texts(json.loads(data)):
                yield b"|" + text.encode()
                with suppress(ValueError):
                    yield base64.b64decode(text, validate=True)


def _texts(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        yield from (text for each in value for text in _texts(each))
    elif isinstance(value, str):
        yield value

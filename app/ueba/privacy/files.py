"""Takes people out of the files of a model or checkpoint, in any format, by what each file is made of."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array, coded, columns_of, texts
from ueba.arrays.frames import Frame, array_to_table, pack, table_to_array, unpack
from ueba.baselines.history import USER
from ueba.events.pseudonyms import ENCRYPTED, Pseudonyms
from ueba.features.protection import without_mentions
from ueba.privacy import documents
from ueba.privacy.traces import Traces

_ARROW = b"\xff\xff\xff\xff"
_WHOSE = ("user", "party", "name")  # the columns that say whose a row is
_OF_HOLDERS = ("place", "party")
# Arrays that describe a whole summary, though they may happen to be as long as its entries.
_OF_THE_WHOLE = ("most", "open_from", "closed_days", "closed_uses")


def file_without(name: str, data: bytes, traces: Traces, pseudonyms: Pseudonyms) -> bytes | None:
    """The same object if the file holds nothing of theirs, and None if it is all theirs."""
    if PurePosixPath(name).stem in traces.numbers:
        return None
    if data.startswith(ENCRYPTED):
        kept = file_without(name, plain := pseudonyms.decrypt(data), traces, pseudonyms)
        return data if kept is plain else kept and pseudonyms.encrypt(kept)
    if is_packed(data):
        arrays = unpack(data)
        kept_arrays = _arrays(arrays, traces)
        return data if all(kept_arrays.get(key) is each for key, each in arrays.items()) else pack(kept_arrays)
    return _plain(data, traces)


def is_packed(data: bytes) -> bool:
    return data.startswith(b"[") and data.partition(b"\n")[0].endswith(b"}]") and b"\n" in data


def _plain(data: bytes, traces: Traces) -> bytes:
    """An Arrow table or JSON. Anything else, such as a graph, holds only numbers."""
    if data.startswith(_ARROW):
        table = array_to_table(np.frombuffer(data, np.uint8))
        return data if (kept := _table(table, traces)) is table else table_to_array(kept).tobytes()
    if data.startswith((b"{", b"[")):
        with suppress(ValueError):
            kept = documents.without(document := json.loads(data), traces)
            return data if json.dumps(kept) == json.dumps(document) else json.dumps(kept).encode()
    return data


def _table(table: pa.Table, traces: Traces) -> pa.Table:
    theirs = (
        np.isin(table[USER].to_numpy(), traces.hashes) if USER in table.column_names else np.zeros(len(table), bool)
    )
    for name in _WHOSE:
        codes, users = coded(texts(table, name))
        traces.met.users.update(users if name == "user" else ())
        theirs |= np.array([*map(traces.is_account, users), False])[codes]
    kept = without_mentions(table.filter(~theirs) if theirs.any() else table, traces.erase_value)
    if (kept := hosts_without(kept, traces.erase_value)) is table:
        return table
    # A dictionary would still have the values of the rows that went.
    dictionaries = (field.name for field in table.schema if pa.types.is_dictionary(field.type))
    encoded = {name: as_array(kept[name].cast(pa.string())).dictionary_encode() for name in dictionaries}
    return pa.table({**columns_of(kept), **encoded})


def hosts_without(table: pa.Table, erase: Callable[[str], str]) -> pa.Table:
    """For a table of who held which host, whose columns are no fields. The same object if nothing is erased."""
    for name in _OF_HOLDERS if set(_OF_HOLDERS) <= set(table.column_names) else ():
        codes, values = coded(texts(table, name))
        if (kept := list(map(erase, values))) != list(values):
            column = pa.array([*kept, None], pa.string()).take(codes % (len(kept) + 1))
            table = table.set_column(table.column_names.index(name), name, column)
    return table


def _arrays(arrays: Frame, traces: Traces) -> Frame:
    frames: dict[str, Frame] = {}
    for key, array in arrays.items():
        owner, dot, column = key.rpartition(".")
        frames.setdefault(owner + dot, {})[column] = array
    return {owner + column: each for owner, frame in frames.items() for column, each in _frame(frame, traces).items()}


def _frame(frame: Frame, traces: Traces) -> Frame:
    theirs = {
        name: np.isin(column, traces.hashes)
        for name, column in frame.items()
        if column.dtype == np.uint64 and column.ndim == 1
    }
    if "names" in frame:
        return _census(frame, theirs["user"], traces) if "user" in frame else _vocabulary(frame, traces)
    if not any(each.any() for each in theirs.values()):
        return {name: _embedded(column, traces) for name, column in frame.items()}
    if "likelihood" in frame:  # The habits, by value and by label.
        values, labels = ~theirs["thing"], ~theirs["label"]
        likelihood = frame["likelihood"][values][:, labels]
        return {**frame, "thing": frame["thing"][values], "label": frame["label"][labels], "likelihood": likelihood}
    if "bounds" in frame:
        return _neighbours(frame, ~theirs["labels"])
    kept = ~np.logical_or.reduce(list(theirs.values()))
    return {name: column if name in _OF_THE_WHOLE else column[kept] for name, column in frame.items()}


def _embedded(column: np.ndarray, traces: Traces) -> np.ndarray:
    if column.dtype != np.uint8 or column.ndim != 1:
        return column
    kept = _plain(data := column.tobytes(), traces)
    return column if kept is data else np.frombuffer(kept, np.uint8)


def _neighbours(index: Frame, kept: np.ndarray) -> Frame:
    sizes = np.diff(index["bounds"])
    by_label: Frame = {name: index[name][kept] for name in ("labels", "centres") if name in index}
    return {
        **index,
        **by_label,
        "samples": index["samples"][kept.repeat(sizes)],
        "bounds": np.cumsum([0, *sizes[kept]]),
    }


def _vocabulary(frame: Frame, traces: Traces) -> Frame:
    """The programs' vectors."""
    names = json.loads(frame["names"].tobytes())
    kept = np.array([traces.erase_value(name) == name for name in names], bool)
    return frame if kept.all() else {**frame, "names": _listed(names, kept), "vectors": frame["vectors"][kept]}


def _census(census: Frame, theirs: np.ndarray, traces: Traces) -> Frame:
    """Format 1's list of people. Its part on values and their owners is no longer read, and goes whole."""
    names = json.loads(census["names"].tobytes())
    traces.met.users.update(names)
    if not theirs.any():
        return census
    people: Frame = {name: census[name][~theirs] for name in ("user", "hours", "group") if name in census}
    return {**people, "names": _listed(names, ~theirs), "group_hours": census["group_hours"]}


def _listed(names: list[str], kept: np.ndarray) -> np.ndarray:
    return np.frombuffer(json.dumps([name for name, stays in zip(names, kept) if stays]).encode(), np.uint8)

"""What the service remembers. It is kept in the engine's checkpoint, so that both move in one commit."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa

from ueba.errors import ModelError
from ueba.events.policy import Privacy
from ueba.store.base import Bundle

FORMAT = 1
FOLDER = "adapter/graylog/"
FACTS = f"{FOLDER}facts.json"


class State:
    """JSON `facts` and named tables. Changes stay in memory until the caller commits `changes()`."""

    def __init__(self, saved: Bundle | None, privacy: Privacy | None = None) -> None:
        """The tables hold events under their real names, so with masking they are encrypted."""
        self.saved, self._privacy = saved, privacy
        self.facts: dict[str, Any] = json.loads(saved.read(FACTS)) if saved and FACTS in saved.names else {}
        self._changed: dict[str, pa.Table | None] = {}
        if self.facts.setdefault("format", FORMAT) > FORMAT:
            raise ModelError("The checkpoint was written by a later release of ueba; upgrade this installation.")

    def get(self, name: str) -> pa.Table | None:
        file = FOLDER + name
        if file in self._changed:
            return self._changed[file]
        if self.saved and file in self.saved.names:
            data = self.saved.read(file)
            return pa.ipc.open_stream(self._privacy.pseudonyms.decrypt(data) if self._privacy else data).read_all()
        return None

    def put(self, name: str, table: pa.Table | None) -> None:
        """None removes the table."""
        self._changed[FOLDER + name] = table

    def append(self, name: str, table: pa.Table) -> None:
        earlier = self.get(name)
        self.put(name, table if earlier is None else pa.concat_tables([earlier, table], promote_options="permissive"))

    def clear(self) -> None:
        self.facts = {"format": FORMAT}
        self._changed = {file: None for file in (self.saved.names if self.saved else ()) if file.startswith(FOLDER)}

    def changes(self) -> dict[str, bytes | None]:
        tables = {file: None if table is None else _serialised(table) for file, table in self._changed.items()}
        if self._privacy and self._privacy.masks:
            tables = {file: data and self._privacy.pseudonyms.encrypt(data) for file, data in tables.items()}
        return {**tables, FACTS: json.dumps(self.facts).encode()}

    def committed(self, saved: Bundle | None) -> None:
        self.saved, self._changed = saved, {}


def _serialised(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue().to_pybytes()

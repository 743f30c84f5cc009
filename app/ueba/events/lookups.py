"""Reads the columns of a table that a site keeps by hand or exports from another system."""

from __future__ import annotations

import re

import pyarrow as pa
import pyarrow.compute as pc

from ueba.errors import InputError
from ueba.files.columns import as_text, listed


class LookupTable:
    """Column names are matched by their letters and digits alone, so `startDate` is `Start date`."""

    def __init__(self, table: pa.Table, what: str) -> None:
        self.what, self._table = what, table
        self._names = {_letters(name): name for name in reversed(table.column_names)}

    def columns(self, *names: str) -> list[pa.Array]:
        """Returns those of the named columns that exist, as trimmed text."""
        found = [self._names[key] for key in map(_letters, names) if key in self._names]
        texts = [as_text(pc.utf8_trim_whitespace(as_text(self._table[name]))) for name in found]
        for text in texts:
            if len(garbled := text.filter(pc.match_substring(text, "\ufffd"))):
                raise InputError(
                    f"The {self.what} table is not UTF-8 (see {listed([garbled[0].as_py()])}); save it as CSV UTF-8."
                )
        return texts

    def require(self, *names: str) -> None:
        """Raises InputError unless the table has one of the named columns."""
        if not any(_letters(name) in self._names for name in names):
            seen = listed(self._table.column_names)
            raise InputError(f"The {self.what} table has no column {names[0]} (it has {seen}); add or rename one.")

    def first(self, *names: str, required: bool = False) -> pa.Array:
        """Returns, for each row, the value in the first of the named columns that has one."""
        if required:
            self.require(*names)
        return pc.coalesce(*self.columns(*names), pa.nulls(self._table.num_rows, pa.string()))

    def lists(self, *names: str, at_commas: bool = True) -> list[list[str]]:
        """Returns, for each row, all the values that the named columns list."""
        rows: list[list[str]] = [[] for _ in range(self._table.num_rows)]
        for column in self.columns(*names):
            for values, cell in zip(rows, column.fill_null("").to_pylist()):
                # A distinguished name, such as CN=Ann,DC=corp, has commas of its own.
                parts = re.split(r"[|;,\n]" if at_commas and "=" not in cell else r"[|;\n]", cell)
                values += filter(None, map(str.strip, parts))
        return rows


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())

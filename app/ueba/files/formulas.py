"""Keeps spreadsheets from running a CSV cell as a formula, in a way that reading undoes exactly."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from ueba.files.columns import may_hold

# In much of the world a spreadsheet also starts a new cell at a semicolon. Text that already looks guarded
# gets one more apostrophe, so that removing one always restores it.
_CELL_START = r"(^|;)"
_FORMULA = r"""('*(?:[\s"]*[=+\-@]|[\t\r]))"""
_HARMLESS = r"^(?:-|[+-]?\d+\.?\d*(?:[eE][+-]?\d+)?(?:\n[+-]?\d+\.?\d*(?:[eE][+-]?\d+)?)*)$"


def guard(text: pa.Array) -> pa.Array:
    """Puts an apostrophe before whatever could start a formula. Plain numbers are left alone."""
    if not pc.any(pc.match_substring_regex(text, _CELL_START + _FORMULA)).as_py():
        return text
    guarded = pc.replace_substring_regex(text, _CELL_START + _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(text, _HARMLESS), text, guarded)


def unguard(text: pa.Array) -> pa.Array:
    if not may_hold(text, b"'"):
        return text
    return pc.replace_substring_regex(text, _CELL_START + "'" + _FORMULA, r"\1\2")

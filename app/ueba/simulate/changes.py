"""Harmless changes that reach much of the company at once, and stay."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ueba.simulate.journal import NO_TEXT, Columns, Names
from ueba.simulate.staff import Staff

Change = Callable[[Columns, Staff, Names], list[Columns]]  # rewrites a block of ordinary events


def new_gateway(block: Columns, staff: Staff, names: Names) -> list[Columns]:
    """Everybody who works from home now comes through one VPN address."""
    if "src" not in block:
        return [block]
    return [{**block, "src": np.where(np.isin(block["src"], staff.desk_address), block["src"], names("10.200.0.1"))}]


def dhcp_reshuffle(block: Columns, staff: Staff, names: Names) -> list[Columns]:
    """Every desk gets the address that another had."""
    if "src" not in block:
        return [block]
    moved = np.roll(staff.desk_address, staff.size // 3)[block["user"]]
    return [{**block, "src": np.where(np.isin(block["src"], staff.desk_address), moved, block["src"])}]


def new_source(block: Columns, _staff: Staff, names: Names) -> list[Columns]:
    """A sign-on service is onboarded, which logs each visit to a server again."""
    again: dict[str, Any] = {
        **block,
        "activity": np.broadcast_to(names("logon"), len(block["user"])),
        "command": NO_TEXT,
    }
    again.update(dest=np.broadcast_to(names("sso"), len(block["user"])), sensitivity=np.nan, bytes=np.nan)
    copy = {name: np.broadcast_to(values, len(block["user"])) for name, values in again.items()}
    return [block, copy] if _is(block, "access", names) else [block]


def rollout(block: Columns, _staff: Staff, names: Names) -> list[Columns]:
    """A new agent runs at the end of everybody's day."""
    if not _is(block, "logoff", names):
        return [block]
    activity, process = (np.broadcast_to(code, len(block["user"])) for code in names("process new-agent.exe"))
    return [block, {**block, "activity": activity, "process": process}]


def migration(block: Columns, _staff: Staff, names: Names) -> list[Columns]:
    """The shared files move to several new servers, by user."""
    if "dest" not in block:
        return [block]
    servers = names(f"nas-{number:02}" for number in range(20))
    moved = servers[block["user"] % len(servers)]
    return [{**block, "dest": np.where(np.isin(block["dest"], names("files-shared wiki")), moved, block["dest"])}]


def _is(block: Columns, activity: str, names: Names) -> bool:
    return bool((block["activity"][:1] == names(activity)).any())


CHANGES: dict[str, Change] = {
    each.__name__: each for each in (new_gateway, dhcp_reshuffle, new_source, rollout, migration)
}

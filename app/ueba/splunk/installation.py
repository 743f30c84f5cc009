"""What must hold of the Splunk around the app: the indexers answer, rows reach the index, and few can read them."""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterable
from datetime import datetime, timezone
from fnmatch import fnmatchcase
from typing import Any

from ueba.errors import OptionError, ServiceError
from ueba.options import HOUR
from ueba.splunk.search import JUDGE, AccessError, Search

INDEX_MACRO = "ueba_index"
INDEXING_ATTEMPTS, PAUSE_SECONDS = 40, 3
_TRUSTED = {"admin_all_objects", JUDGE.name}


def require_indexers(search: Search) -> None:
    """A search leaves out an indexer that is already down, with only a warning. A cluster has other copies."""
    peers = search.rest.entries("search", "distributed", "peers").items()
    alone = {name: peer for name, peer in peers if not peer.get("disabled") and not peer.get("cluster_label")}
    if down := sorted(name for name, peer in alone.items() if peer.get("status") == "Down"):
        raise ServiceError(
            f"The indexer {', '.join(down)} is down, so nothing was stored; "
            "start it, or remove it from the search peers, and the next run will catch up."
        )


def require_index(search: Search) -> None:
    """collect drops rows for an index that does not exist, and does not fail."""
    if not search.rest.search("| eventcount summarize=false `ueba_index`", 0, search.now):
        raise OptionError(
            "No indexer has the UEBA index, or you may not search it; "
            "create it on the indexers, or name another with | uebasetup index=NAME."
        )


def try_index(search: Search) -> None:
    """Writes a row and reads it back, since the search head may have an index that its indexers lack."""
    require_index(search)
    source, now = f"ueba:trial:{secrets.token_hex(8)}", search.now
    raw = f'{{\\"ueba_date\\":\\"{datetime.fromtimestamp(now, timezone.utc).isoformat()}\\"}}'
    search.rest.search(
        f'| makeresults | eval _raw="{raw}" | collect `ueba_index` source={source} addtime=false', 0, now
    )
    for _ in range(INDEXING_ATTEMPTS):
        if search.rest.search(f"search `ueba_index` source={source} | table _time", now - HOUR, now + HOUR):
            return
        time.sleep(PAUSE_SECONDS)
    raise ServiceError(
        "A row that was written to the UEBA index did not come back; "
        "create the index on the indexers too, and check that this search head forwards its data to them."
    )


def require_privacy(search: Search, intended: Iterable[str]) -> None:
    index = search.rest.content("configs", "conf-macros", INDEX_MACRO)["definition"].partition("=")[2].strip('" ')
    readers = sorted(
        name
        for name, role in search.rest.entries("authorization", "roles").items()
        if _covers(role, "srchIndexesAllowed", index)
        and not _covers(role, "srchIndexesDisallowed", index)
        and not _TRUSTED.intersection(_with_imported(role, "capabilities"))
    )
    # Barring the index would not do: the admins' roles and ours import user, and would inherit the bar.
    if set(readers) - set(intended):
        raise AccessError(
            f"The roles {', '.join(readers)} can search the index {index}, and so read everyone's scores; "
            "under Settings > Roles > Indexes, include the indexes that each needs in place of * and that one, "
            f"or add readers={','.join(readers)} if this is intended."
        )


def _covers(role: dict[str, Any], setting: str, index: str) -> bool:
    return any(fnmatchcase(index, pattern) for pattern in _with_imported(role, setting))


def _with_imported(role: dict[str, Any], setting: str) -> list[str]:
    return [*(role.get(setting) or ()), *(role.get(f"imported_{setting}") or ())]

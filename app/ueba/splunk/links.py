"""Makes each row's `ueba_search` find the person's events under every name that they have."""

from __future__ import annotations

from functools import cache

import pyarrow as pa

from ueba.arrays.columns import texts, with_columns
from ueba.events.pseudonyms import is_masked
from ueba.explain.spl import name_terms, quote
from ueba.splunk.search import Search
from ueba.splunk.site import is_masking, load_site
from ueba.timeline import names_of


def under_every_name(explained: pa.Table, search: Search) -> pa.Table:
    """A masked row must not hold the names, so its search looks them up when it is run."""
    site = cache(lambda: None if is_masking(search) else load_site(search))

    def widened(link: str, user: str, row: str | None) -> str:
        if is_masked(user):
            terms = f"[| uebascope user={quote(user)} why={quote(f'The events of the row {row}')} | require]"
        else:
            terms = name_terms([user, *names_of(known, user)] if (known := site()) else [user])
        return link.removesuffix(name_terms([user])) + terms

    cells = zip(*(texts(explained, name).to_pylist() for name in ("ueba_search", "user", "ueba_id")))
    links = [link and widened(link, user, row) for link, user, row in cells]
    return with_columns(explained, {"ueba_search": pa.array(links, pa.string())})

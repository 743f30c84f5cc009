"""The columns that say who a row's user is."""

from __future__ import annotations

import pyarrow as pa

from ueba.events.site import Site


def people_columns(site: Site, users: pa.ChunkedArray) -> dict[str, pa.ChunkedArray]:
    encoded = users.dictionary_encode().combine_chunks()
    people = site.describe(encoded.dictionary).take(encoded.indices)
    return dict(zip(people.column_names, people.columns))

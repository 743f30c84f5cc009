"""Which rows a store's models may take."""

from __future__ import annotations

import pyarrow as pa

from ueba.errors import InputError
from ueba.events.policy import Policy
from ueba.features.protection import UNMASKED, are_masked, without_excluded
from ueba.model.stored import Model
from ueba.notes import Notes
from ueba.store.base import Store


def admitted(store: Store, rows: pa.Table, notes: Notes, model: Model | None = None) -> pa.Table:
    """The rows that may train a model in the store, or be scored by `model`."""
    given = len(rows)
    rows = without_excluded(rows, store, notes)
    if not model and given and not len(rows):
        raise InputError("Every row is of a person who is excluded; give other rows, or see `ueba exclude`.")
    if not len(rows) or "user" not in rows.column_names:
        return rows
    masked = are_masked(rows)
    # To a model of the other kind, everyone would be a stranger.
    if model and masked != are_masked(model.observer.company.people[:1]):
        name = model.bundle.model
        raise InputError(
            f"The rows are masked and the model {name} is not; train it again with --mask."
            if masked
            else f"The model {name} is masked and the rows are not; add --mask, or the setting mask."
        )
    if not masked and Policy.of(store).masked:
        if not model:
            raise InputError(f"{UNMASKED}, or end masking with `ueba privacy --masking off`.")
        notes.say(UNMASKED, warning=True)
    return rows

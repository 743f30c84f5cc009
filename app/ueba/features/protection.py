"""What privacy asks of rows before anything is done with them: the excluded left out, and the names masked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import coded, texts, with_columns
from ueba.errors import InputError, OptionError
from ueba.events.declarations import Declarations
from ueba.events.distinct import encode, translate
from ueba.events.exclusions import Exclusions
from ueba.events.fields import LEVELS, Field
from ueba.events.names import spell
from ueba.events.pseudonyms import USER, Pseudonyms, is_masked
from ueba.events.selectors import Selector
from ueba.events.site import Site
from ueba.features.masking import Mask
from ueba.features.values import rewritten
from ueba.files.columns import name_key
from ueba.notes import Notes
from ueba.store.base import Store

UNMASKED = "This store is used with masking, and these names are not masked; add --mask"


def finished(rows: pa.Table, site: Site, notes: Notes) -> pa.Table:
    """For rows that have just been made. Left in the order of the real names, masked ones would give those away."""
    rows = protected(rows, site, notes)
    return rows.sort_by([("_time", "ascending"), ("user", "ascending")]) if site.masks else rows


def protected(rows: pa.Table, site: Site, notes: Notes, tested: Sequence[Selector] = ()) -> pa.Table:
    """For rows with real names. `tested` are a model's selectors, where the site does not declare its signals."""
    if not site.privacy:
        return rows
    rows = without_excluded(rows, site.privacy.store, notes, site.declared.fields)
    if site.masks:
        events = (each for *_, each in site.declared.selectors("event"))
        if "hour" in rows.column_names and any("user" in each.fields for each in (*events, *tested)):
            raise OptionError("A signal tests the user's name in event rows, which masking hides; use a rule instead.")
        return mask_of(site, tested).rows(rows)
    if site.privacy.policy.masked:
        notes.say(UNMASKED, warning=True)
    return rows


def protected_again(rows: pa.Table, site: Site, notes: Notes, tested: Sequence[Selector] = ()) -> pa.Table:
    """For rows from an earlier step, which may have been masked there."""
    if site.privacy and are_masked(rows):
        return without_excluded(rows, site.privacy.store, notes)
    if site.masks and "ueba_score" in rows.column_names and len(rows):
        raise InputError(
            "The rows were scored without masking, so their reasons hold names; train and score again with --mask."
        )
    return protected(rows, site, notes, tested)


def mask_of(site: Site, tested: Sequence[Selector] = ()) -> Mask:
    assert site.privacy
    declared = site.declared
    selectors = [*(each for level in LEVELS for *_, each in declared.selectors(level)), *tested]
    selectors += [field.selector for field in declared.fields.values()]
    return Mask(site.privacy, declared.fields, selectors, site.directory)


def with_pseudonyms(table: pa.Table, store: Store) -> pa.Table:
    """For a list of users, such as labels, that is to be matched with masked rows."""
    column, pseudonyms = next(name for name in table.column_names if name_key(name) == "user"), Pseudonyms(store)
    users = translate(
        translate(encode(table[column]), spell), lambda name: name if is_masked(name) else pseudonyms(USER, name)
    )
    return with_columns(table, {column: users.cast(pa.string())})


def are_masked(rows: pa.Table) -> bool:
    kinds = set(map(is_masked, texts(rows, "user").unique().drop_null().to_pylist()))
    if len(kinds) > 1:
        raise InputError("Some of the rows are masked and some are not; make them all again with --mask.")
    return kinds == {True}


def without_excluded(rows: pa.Table, store: Store, notes: Notes, fields: Mapping[str, Field] | None = None) -> pa.Table:
    """Without the rows of excluded people, and without the names of erased ones in the rows of others."""
    if not (exclusions := Exclusions(store)) or "user" not in rows.column_names:
        return rows
    codes, users = coded(texts(rows, "user"))
    is_excluded = np.array([*(bool(exclusions.entry_of(user)) for user in users), False])
    notes.count("Rows left out because their user is excluded", is_excluded[codes].sum(), warning=False)
    rows = rows.filter(~is_excluded[codes])
    mentions = exclusions.mentions(user for user, is_out in zip(users, is_excluded) if not is_out)
    return without_mentions(rows, mentions.erase, fields) if mentions else rows


def without_mentions(
    rows: pa.Table, erase: Callable[[str], str], fields: Mapping[str, Field] | None = None
) -> pa.Table:
    def erased(field: Field, text: str) -> str:
        return text if field.name in ("user", "effect") else erase(text)

    return rewritten(rows, fields or _shipped_fields(), erased)


@cache
def _shipped_fields() -> Mapping[str, Field]:
    return Declarations().fields

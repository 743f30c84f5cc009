"""From files and tables to the rows and the engine that a step needs."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Callable

from ueba.console.wording import counted
from ueba.errors import InputError
from ueba.events.options import SITE_OPTIONS
from ueba.notes import Notes
from ueba.options import FEATURES

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.engine import Engine
    from ueba.events.site import Site
    from ueba.model.stored import Model

EVENT_OPTIONS = (*FEATURES, *SITE_OPTIONS)
# Columns that tell window rows, and event rows, from events.
_ROW_MARKS = ({"span", "num_logins"}, {"hour", "is_weekend", "target_system_sensitivity_score"})


def read_events(paths: Sequence[str], notes: Notes) -> Iterator[pa.Table]:
    from ueba.files.reading import read_batches

    return with_progress(read_batches(paths, notes), notes)


def with_progress(batches: Iterable[pa.Table], notes: Notes) -> Iterator[pa.Table]:
    events = 0
    for batch in batches:
        yield batch
        events += len(batch)
        notes.progress(f"Read {counted(events, 'event')}")


def read_rows(paths: Sequence[str], notes: Notes, signals: str | None = None, model: Model | None = None) -> pa.Table:
    return protection(notes.masked, signals, model)(read_plain(paths, notes), notes)


def protection(
    mask: bool, signals: str | None = None, model: Model | None = None
) -> Callable[[pa.Table, Notes], pa.Table]:
    """Leaves the excluded out of rows, and masks them. A site's own fields are known from `signals` or the `model`."""
    from ueba.events.site import Site
    from ueba.features.protection import protected_again

    site, tested = Site.from_files(mask=mask, signals=signals), []
    if model and site.masks:
        site.declared.fields.update(model.observer.signals.fields)
        tested = [selector for signal in model.observer.signals for selector in signal.selectors.values()]
    return lambda rows, notes: protected_again(rows, site, notes, tested)


def read_plain(paths: Sequence[str], notes: Notes) -> pa.Table:
    from ueba.files.reading import read_table

    notes.progress(f"Reading {', '.join(paths)}")
    rows = read_table(paths, notes)
    if not rows.num_columns:
        raise InputError(f"There is nothing in {', '.join(paths)}; check the step that wrote it.")
    return rows


def site_of(settings: Mapping[str, Any]) -> Site:
    from ueba.events.site import Site

    site = Site.from_files(**{option.name: settings[option.name] for option in SITE_OPTIONS})
    if settings["signals"]:
        from ueba.signals.choice import check_signals

        check_signals(site.declared)
    return site


def rows_from(
    batches: Iterable[pa.Table],
    settings: Mapping[str, Any],
    given: Iterable[str],
    notes: Notes,
    fields: Sequence[str] | None = None,
) -> pa.Table:
    """Makes rows from events. Feature rows, or a table with the `fields` to train on, are taken as they are.

    `settings` has the values of EVENT_OPTIONS, and `given` names the options that the user set.
    """
    from ueba.features.builder import FeatureBuilder
    from ueba.features.protection import protected_again
    from ueba.files.columns import stack

    site = site_of(settings)
    builder = FeatureBuilder(site, notes, settings["level"], settings["span"])
    ready, events = [], 0
    for batch in batches:
        if are_rows(batch.column_names, fields):
            ready.append(batch)
        else:
            builder.add(batch)
            events += len(batch)
        if ready and events:
            raise InputError("The input mixes events with feature rows; give one or the other.")
    if not ready:
        notes.progress(f"Making rows of {counted(events, 'event')}")
        return builder.finish()
    note_taken_as_rows(given, notes)
    return protected_again(stack(ready), site, notes)


def are_rows(names: list[str], fields: Sequence[str] | None) -> bool:
    return any(marks <= set(names) for marks in _ROW_MARKS) or any(fnmatch.filter(names, each) for each in fields or ())


def note_taken_as_rows(given: Iterable[str], notes: Notes) -> None:
    named = set(given) - {"signals", "mask"}  # Those bear on rows too.
    unused = [option.name for option in EVENT_OPTIONS if option.name in named]
    without = f", without --{' or --'.join(unused)}" if unused else ""
    notes.say(f"The input holds rows and not events, so it was taken as it is{without}", warning=bool(unused))


def engine(notes: Notes, model: str | None = None) -> Engine:
    """On the user's store. A `model` that is missing is refused here, before any rows are read."""
    from ueba.engine import Engine
    from ueba.store.locations import default_store

    store = default_store()
    if model:
        store.open(model)
    return Engine(store, notes)

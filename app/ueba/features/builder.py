"""Events in, feature rows out. docs/features.md lists the columns."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from ueba.errors import InputError
from ueba.features.access import EventRows
from ueba.features.windows import WindowRows
from ueba.notes import Notes
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.events.normalise import Normaliser
    from ueba.events.site import Site


class FeatureBuilder:
    """Takes events in batches of any size and order, and gives the same rows however they came."""

    def __init__(self, site: Site, notes: Notes, level: str = "window", span: int = DAY) -> None:
        self._site, self._notes = site, notes
        self._rows = WindowRows(site, notes, span) if level == "window" else EventRows(site, notes)
        self._events = 0

    @cached_property
    def _normaliser(self) -> Normaliser:
        from ueba.events.normalise import Normaliser

        return Normaliser(self._site, self._notes)

    def add(self, raw: pa.Table) -> None:
        self.add_canonical(self._normaliser(raw))

    def add_canonical(self, events: pa.Table) -> None:
        if len(events):
            self._events += len(events)
            self._rows.add(events)

    def finish(self) -> pa.Table:
        """The rows, sorted by `_time` and `user`. Call it once."""
        renames = self._normaliser.finish() if "_normaliser" in vars(self) else {}
        if not self._events:
            raise InputError("There are no events; widen the search or check the files.")
        return self._rows.finish(renames)

"""Events in, feature rows out. docs/features.md lists the columns."""

from __future__ import annotations

import pyarrow as pa

from ueba.errors import InputError, NoEventsError
from ueba.events.ledger import Ledger
from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.features.access import EventRows
from ueba.features.windows import WindowRows
from ueba.notes import Notes
from ueba.options import DAY

# A batch costs milliseconds however small it is, and splunkd may send a few rows at a time.
_GATHERED_BYTES, _GATHERED_BATCHES = 8_000_000, 500


def no_events(ledger: Ledger) -> InputError:
    if not ledger.lost:
        return InputError("There are no events; widen the search or check the files.")
    source, reason, example = ledger.main_loss()
    return NoEventsError(
        f"There are no events to model: rows of {source} were {reason.outcome} because {reason.text} "
        f"({example}); widen the search, or see what `ueba inspect` (uebainspect) says."
    )


class FeatureBuilder:
    """Takes events in batches of any size and order, and gives the same rows however they came."""

    def __init__(self, site: Site, notes: Notes, level: str = "window", span: int = DAY) -> None:
        self._normaliser = Normaliser(site, notes)
        self._rows = WindowRows(site, notes, span) if level == "window" else EventRows(site, notes)
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = self._events = 0

    def add(self, raw: pa.Table) -> None:
        self._waiting.append(raw)
        self._waiting_bytes += raw.get_total_buffer_size()
        if self._waiting_bytes >= _GATHERED_BYTES or len(self._waiting) >= _GATHERED_BATCHES:
            self._normalise_waiting()

    def add_canonical(self, events: pa.Table) -> None:
        """Takes what a `Normaliser` gives."""
        if len(events):
            self._events += len(events)
            self._rows.add(events)

    def finish(self) -> pa.Table:
        """The rows, sorted by `_time` and `user`. Call it once."""
        self._normalise_waiting()
        renames = self._normaliser.finish()
        for events in self._normaliser.held_back():
            self.add_canonical(events)
        if not self._events:
            raise no_events(self._normaliser.ledger)
        return self._rows.finish(renames)

    def _normalise_waiting(self) -> None:
        alike: dict[tuple, list[pa.Table]] = {}
        for raw in self._waiting:
            alike.setdefault((*raw.schema.names, *raw.schema.types), []).append(raw)
        self._waiting, self._waiting_bytes = [], 0
        for batches in alike.values():
            self.add_canonical(self._normaliser(pa.concat_tables(batches, promote_options="default")))

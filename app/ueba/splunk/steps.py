"""Training, scoring, explaining and inspecting as search commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ueba import options
from ueba.errors import InputError, OptionError
from ueba.splunk.command import Buffered, Command
from ueba.splunk.launch import has_ctypes
from ueba.splunk.produced import record_alerts
from ueba.splunk.schedule import READ
from ueba.splunk.search import MANAGE, is_demo_model
from ueba.splunk.site import load_site

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.events.site import Site

SCHEDULED_CHECKPOINT = "scheduled"
NO_CTYPES = (
    "This Python has no ctypes, which some detectors need for training; install the Python for Scientific Computing "
    "add-on (4.2 for Python 3.9, 4.3 for 3.13), or set UEBA_TRAINING_PYTHON"
)


def say_nothing_came(command: Command, what: str) -> None:
    """A quiet five minutes is no fault in a scheduled run."""
    sentence = f"The search gave no {what}; widen its time range or loosen its filters"
    command.notes.say(sentence, warning=not command.search.is_scheduled)


class Train(Buffered):
    """Trains a model on feature rows, publishes it as a new version, and reports on it.

    It needs the role ueba_admin. The last three versions are kept.
    """

    OPTIONS = options.TRAIN
    EXAMPLE = "`ueba_features` | uebatrain model=trial budget=2"

    def start(self) -> None:
        self.search.keep_demo_apart(self.options["model"])
        self.search.require(MANAGE, "publish a model")
        if not has_ctypes():
            self.notes.say(NO_CTYPES, warning=True)

    def finish(self) -> pa.Table:
        from ueba.model.training import report_rows

        if not self.has_rows:
            raise InputError("The search gave no rows to train on; widen its time range or loosen its filters.")
        site = load_site(self.search, signals=self.options["signals"])
        return report_rows(self.engine.train(lambda: self._rows(site), **{**self.options, "signals": site.declared}))

    def _rows(self, site: Site) -> pa.Table:
        """After masking has begun or ended, the index has the backfill's days in both forms."""
        import numpy as np

        from ueba.arrays.columns import coded, texts
        from ueba.events.pseudonyms import is_masked
        from ueba.features.protection import protected_again
        from ueba.splunk.packing import newest

        rows = newest(self.take_rows())
        codes, users = coded(texts(rows, "user"))
        fits = np.array([*(is_masked(user) == site.masks for user in users), False])[codes]
        if len(set(map(is_masked, users))) > 1:
            self.notes.count("Rows left out because masking has changed since", (~fits).sum(), warning=False)
            rows = rows.filter(fits)
        return protected_again(rows, site, self.notes) if site.masks else rows


class Score(Buffered):
    """Scores feature rows from 0 to 1 by how rare they are, and marks those that should reach an analyst.

    Every row and field comes back, in the same order. Any search may continue from checkpoint=scheduled, and only
    the scheduler's searches save it. Saving another checkpoint needs the role ueba_admin.
    """

    OPTIONS = options.SCORE
    EXAMPLE = "`ueba_events` | uebafeatures | uebascore model=windows checkpoint=scheduled"
    TYPE = "events"

    @property
    def _saves(self) -> bool:
        name = self.options["checkpoint"]
        may_move = self.search.is_scheduled or (name or "").lower() != SCHEDULED_CHECKPOINT
        return bool(name) and may_move and not self.search.is_preview

    def start(self) -> None:
        if (self.options["checkpoint"] or "").lower() == READ:
            raise OptionError(f"The checkpoint {READ} holds what the schedule has read; choose another name.")
        if self._saves:
            self.search.keep_demo_apart(self.options["model"])
            self.search.require(MANAGE, "move a checkpoint")
        elif self.options["checkpoint"]:
            self.notes.say(f"The checkpoint {self.options['checkpoint']} was read and not saved")

    def process(self, rows: pa.Table) -> pa.Table:
        scored = self.engine.score(rows, **self.options)
        if self._saves:
            scored.commit()
        if self.search.is_scheduled and not self.search.is_preview and self.search.may(MANAGE):
            self._record(scored.rows)
        return scored.rows

    def _record(self, rows: pa.Table) -> None:
        from ueba.arrays.columns import numbers
        from ueba.splunk.links import under_every_name

        model, alerts = self.options["model"], rows.filter(numbers(rows, "ueba_alert") == 1)
        if len(alerts) and not is_demo_model(model):
            record_alerts(self.search, under_every_name(self.engine.explain(alerts, model), self.search))

    def process_nothing(self) -> None:
        self.search.store.open(self.options["model"])
        say_nothing_came(self, "rows to score")


class Explain(Buffered):
    """Says in plain sentences why rows scored as they did, with the contributors in real units.

    It takes scored rows, even filtered ones or ones read back from the index. Unscored rows it scores first.
    """

    OPTIONS = options.EXPLAIN
    EXAMPLE = "`ueba_events` | uebafeatures | uebascore model=windows | where ueba_alert=1 | uebaexplain model=windows"
    TYPE = "events"

    def process(self, rows: pa.Table) -> pa.Table:
        from ueba.splunk.links import under_every_name

        explained = self.engine.explain(rows, **self.options)
        return explained if is_demo_model(self.options["model"]) else under_every_name(explained, self.search)

    def process_nothing(self) -> None:
        self.search.store.open(self.options["model"])
        say_nothing_came(self, "rows to explain")


class Inspect(Command):
    """Says, for each source, how many events were recognised, unattributed or dropped, and why."""

    EXAMPLE = "`ueba_events` | head 100000 | uebainspect"

    def start(self) -> None:
        from ueba.features.inspection import Inspection

        self._inspection = Inspection(load_site(self.search), self.notes)

    def add(self, rows: pa.Table) -> None:
        self._inspection.add(rows)

    def finish(self) -> pa.Table:
        return self._inspection.finish()

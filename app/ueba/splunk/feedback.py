"""Analysts' verdicts and declared incidents."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

from ueba.errors import InputError, OptionError
from ueba.options import COUNT, NAMES, TEXT, Option, one_of
from ueba.splunk.command import Buffered, table_of
from ueba.splunk.once import ONCE, write_once
from ueba.splunk.search import JUDGE
from ueba.splunk.site import name_in_rows

if TYPE_CHECKING:
    import pyarrow as pa


class Verdicts(Buffered):
    """Records a verdict on an alert, or declares an incident; lists and undoes both.

    action=give takes the alert from the search's rows, and every other action starts the search. Writing needs the
    role ueba_analyst, and is recorded under the name that the caller signed in with.
    """

    OPTIONS = (
        Option("action", one_of("give", "undo", "list", "declare", "incidents"), "What to do.", "give"),
        Option("id", TEXT, "The ueba_id of the alert to judge, or the id of what to undo."),
        Option(
            "verdict", one_of("true_positive", "fp_behaviour_change", "fp_known_exception", "benign"), "The verdict."
        ),
        Option("notes", TEXT, "Why.", ""),
        Option("days", COUNT, "How long a known exception lasts, from now.", "30"),
        Option("name", TEXT, "The incident's name."),
        Option("responders", NAMES, "The users whose odd behaviour the incident explains."),
        Option("start", TEXT, "The incident's start, as epoch seconds or an ISO time."),
        Option("end", TEXT, "The incident's end."),
        ONCE,
        Option("data", one_of("live", "demo"), "Whose feedback. A verdict follows its alert.", "live"),
    )
    EXAMPLE = '`ueba_alerts(live)` | uebafeedback id=u5d41402abc4b2a76 verdict=fp_known_exception notes="Audit week"'

    @property
    def generates(self) -> bool:
        return self.options["action"] != "give"

    def start(self) -> None:
        if self.options["action"] not in ("list", "incidents"):
            self.search.require(JUDGE, "give feedback")

    def process(self, rows: pa.Table) -> pa.Table:
        """Naming the alert keeps a loose search from muting many at once."""
        import pyarrow.compute as pc

        wanted, verdict = self.given("id"), self.given("verdict")
        named = rows.filter(pc.equal(rows["ueba_id"], wanted)) if "ueba_id" in rows.column_names else rows[:0]
        if not len(named):
            raise self._no_such_alert()
        (row,) = named[:1].to_pylist()
        feedback = self.search.feedback(row.get("ueba_model") or "")
        give = partial(feedback.give, row, verdict, notes=self.options["notes"], days=self.options["days"])
        return write_once(self, give, "The verdict is recorded.")

    def process_nothing(self) -> None:
        raise self._no_such_alert()

    def generate(self) -> pa.Table:
        action, feedback = self.options["action"], self.search.feedback(self.options["data"])
        if action == "undo":
            return write_once(self, partial(feedback.undo, self.given("id")), "Undone.")
        if action == "declare":
            responders = [name_in_rows(self.search, name, self.options["data"]) for name in self.given("responders")]
            incident = (self.given("name"), responders, self._time("start"), self._time("end"))
            declare = partial(feedback.declare_incident, *incident, notes=self.options["notes"])
            return write_once(self, declare, "The incident is declared.")
        return table_of(feedback.verdicts() if action == "list" else feedback.incidents())

    def _no_such_alert(self) -> InputError:
        return InputError(
            f"No row has the ueba_id {self.given('id')!r}; "
            "start the search with `ueba_alerts(live)`, over a time range that holds the alert."
        )

    def _time(self, option: str) -> float:
        import pyarrow as pa

        from ueba.events.times import epoch_seconds

        (seconds,) = epoch_seconds(pa.array([self.given(option)]), None, self.notes)
        if math.isnan(seconds):
            raise OptionError(
                f"The option {option} cannot be {self.options[option]!r}; give a time such as 2026-03-01T09:00."
            )
        return float(seconds)

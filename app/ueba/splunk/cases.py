"""Cases: the queue with each one's story, the work on them, and the manager's summary."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from ueba.alerts.casework_options import CASE, FILTERS, UPDATE
from ueba.errors import InputError, OptionError
from ueba.options import Option, one_of
from ueba.splunk.command import Buffered, table_of
from ueba.splunk.once import ONCE, write_once
from ueba.splunk.search import JUDGE
from ueba.splunk.site import load_declarations

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.alerts.casework import Casework
    from ueba.alerts.listing import Listed

_READING = ("list", "history", "summary")
_WHICH = (
    replace(CASE, required=False),
    Option("data", one_of("live", "demo"), "Whose case work. A list follows its rows.", "live"),
)
_OF_THE_LEAD = ("user", "group", "span", "ueba_model", "ueba_reason", "ueba_threat")
_CHANGES = {option.name: option for option in UPDATE}


class CaseQueue(Buffered):
    """Lists the cases among scored rows, worst first, with status, owner and story. It writes nothing.

    list and summary take scored rows from the search. history starts the search, and tells who did what to a case.
    """

    OPTIONS: ClassVar[Sequence[Option]] = (
        Option("action", one_of(*_READING), "What to give.", "list"),
        *_WHICH,
        *FILTERS,
    )
    EXAMPLE = "`ueba_case_rows(live)` | uebaqueue status=open"

    @property
    def generates(self) -> bool:
        return self.options["action"] not in ("list", "summary")

    def required_fields(self) -> list[str]:
        return ["*", "_indextime"]

    def start(self) -> None:
        self.search.require(JUDGE, "work on cases")

    def process(self, rows: pa.Table) -> pa.Table:
        from ueba.alerts.listing import list_cases, matching, with_states
        from ueba.arrays.columns import texts
        from ueba.evaluation.days import require_scores
        from ueba.explain.rows import explain_rows

        require_scores(rows, "ueba_score", "ueba_alert")
        states = self._casework(texts(rows, "ueba_model")[0].as_py() or self.options["data"]).states()
        rows = explain_rows(rows, 3, False, lambda unscored: unscored, self.notes)
        every, wanted = with_states(list_cases(rows), states), self.options["case"]
        if not (cases := [case for case in every if wanted in (None, case.id)]) and wanted:
            raise InputError(f"The rows have no alert of the case {wanted!r}; widen the search's time range.")
        cases = matching(cases, **{option.name: self.options[option.name] for option in FILTERS})
        return table_of(
            _figures(rows, cases) if self.options["action"] == "summary" else self._told(rows, cases, every)
        )

    def generate(self) -> pa.Table:
        return table_of(
            {"_time": each.when, "who": each.who, "did": each.words, "notes": each.notes}
            for each in self._casework(self.options["data"]).history(self._known_case())
        )

    def _known_case(self) -> str:
        from ueba.splunk.index import rows_of_case

        case = self.given("case")
        if self.search.has_splunkd and case not in self._casework(self.options["data"]).states():
            rows_of_case(self.search, self.options["data"], case)
        return case

    def _casework(self, model: str) -> Casework:
        from ueba.alerts.casework import Casework

        return Casework(self.search.store_for(model))

    def _told(self, rows: pa.Table, cases: list[Listed], every: list[Listed]) -> Iterator[dict[str, Any]]:
        """`_time` and `ueba_id` are those of the alert to give a verdict on."""
        from ueba.explain.story import story_of

        declared = load_declarations(self.search)
        for case in cases:
            lead, latest = rows.take([case.lead, case.latest]).to_pylist()
            story, state = story_of(rows, case, declared, every), case.state
            yield {
                "_time": latest.get("_time"),
                "ueba_case": case.id,
                "ueba_id": latest.get("ueba_id"),
                "ueba_score": case.score,
                "ueba_severity": case.severity,
                **{name: lead.get(name) for name in _OF_THE_LEAD},
                "members": len(case.users),
                "alerts": len(case.alerts),
                "status": state.status,
                "owner": state.owner,
                "verdict": state.verdict and state.verdict["verdict"],
                "notes": state.notes[-1] if state.notes else None,
                "origin": story.origin,
                "outcome": story.outcome,
                "others": story.others,
                "techniques": dict(story.parts()).get("Techniques"),
                "checks": " ".join(story.checks),
            }


def _figures(rows: pa.Table, cases: list[Listed]) -> Iterator[dict[str, Any]]:
    from ueba.alerts.summary import summarise

    summary = summarise(rows, cases)
    sections: dict[str, Mapping[str, Any]] = {
        "cases": {"all": summary.cases, "high": summary.high, **summary.statuses},
        "outcomes": summary.outcomes,
        "seconds_to_close": {"median": summary.median_to_close, "longest": summary.longest_to_close},
    }
    for section, figures in sections.items():
        yield from ({"section": section, "name": name, "value": value} for name, value in figures.items())
    for signal, count, harmless, real in summary.signals:
        yield {"section": "signals", "name": signal, "value": count, "harmless": harmless, "real": real}


class Cases(CaseQueue):
    """Lists the cases among scored rows with status, owner and story; changes a case, tells its history, or sums up.

    list and summary take scored rows from the search. update and history start the search. It needs the role
    ueba_analyst, and a change is recorded under the name that the caller signed in with.
    """

    OPTIONS = (
        Option("action", one_of(*_READING, "update"), "What to do.", "list"),
        *_WHICH,
        *(
            replace(each, help=f"{each.help} With update: {_CHANGES[each.name].help}")
            if each.name in _CHANGES
            else each
            for each in FILTERS
        ),
        _CHANGES["notes"],
        ONCE,
    )
    EXAMPLE = '| uebacases action=update case=c5d41402abc4b2a76 status=in_progress owner=bo notes="Over to you"'

    def start(self) -> None:
        super().start()
        if self.options["notes"] and self.options["action"] != "update":
            raise OptionError("Only an update takes notes; start the search with | uebacases action=update.")

    def generate(self) -> pa.Table:
        if self.options["action"] != "update":
            return super().generate()
        return write_once(self, self._update, "The case is updated.")

    def _update(self, who: str) -> dict[str, Any]:
        case, changes = self._known_case(), {name: self.options[name] for name in _CHANGES}
        state = self._casework(self.options["data"]).update(case, who, **changes)
        return {"ueba_case": case, "status": state.status, "owner": state.owner}

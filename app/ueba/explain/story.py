"""A case as a short story, from its scored rows alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.alerts.listing import Listed, list_cases
from ueba.alerts.risk import EPISODE_GAP
from ueba.alerts.stored import read_evidence
from ueba.arrays.columns import texts
from ueba.events.declarations import Declarations
from ueba.explain.behind import Counted, behind, counted_by
from ueba.explain.format1 import upgraded
from ueba.signals.sentences import counted, listed

_NAMED = 5
_TELLING_SHARE = 0.15
_NOVEL = ("new_", "unheard_of_", "foreign_")
_UNCHECKED = "Read the timeline, and ask the user or their manager whether this was expected."


@dataclass(frozen=True)
class Story:
    """Sentences, which are empty where the rows do not tell. A technique is its ATT&CK id and its name."""

    happened: str
    origin: str
    outcome: str
    others: str
    techniques: list[tuple[str, str]]
    checks: list[str]

    def parts(self) -> list[tuple[str, str]]:
        """Each heading that has anything under it, and that."""
        parts = {
            "What happened": self.happened,
            "From where": self.origin,
            "Did it succeed": self.outcome,
            "Who else": self.others,
            "Techniques": ", ".join(f"{name} ({id})" if name else id for id, name in self.techniques),
            "Check next": " ".join(self.checks),
        }
        return [(heading, text) for heading, text in parts.items() if text]


def story_of(explained: pa.Table, case: Listed, declared: Declarations, cases: Sequence[Listed] | None = None) -> Story:
    """`case` is one of the `cases` that `list_cases` finds in the `explained` rows."""
    rows = explained.take(np.array([case.lead, *(row for row in case.rows if row != case.lead)]))
    evidence = [upgraded(each) for each in map(read_evidence, texts(rows, "ueba_evidence").to_pylist()) if each]
    told = [each for one in evidence for each in one.get("contributors", ())]
    telling = [each for each in told if "specific" in each or each["share"] >= _TELLING_SHARE]
    values = _unusual_values(evidence, telling)
    field, events = behind(rows, telling, values)
    kinds = {each.kind for each in events}
    sourced = [each for each in counted_by(rows, "src") if each.kind in kinds] if field == "dest" else events
    sources = {each.value for each in events} & {*values.get("src", ())} if field == "src" else set()
    elsewhere = _got_in_elsewhere(explained, case, list_cases(explained) if cases is None else cases, sources)
    techniques = dict.fromkeys(each["technique"] for each in telling if each.get("technique"))
    return Story(
        happened=texts(rows, "ueba_reason")[0].as_py() or "",
        origin=_origin(sourced, values, declared),
        outcome=_outcome(events, field, len(case.users) > 1, declared) + elsewhere,
        others=_others(case.users, texts(rows, "user")[0].as_py(), values),
        techniques=[(id, declared.techniques.get(id, {}).get("name", "")) for id in techniques],
        checks=list(dict.fromkeys(each["check"] for each in telling if "check" in each))[:_NAMED] or [_UNCHECKED],
    )


def _unusual_values(evidence: Iterable[Mapping[str, Any]], telling: Iterable[Mapping[str, Any]]) -> dict[str, list]:
    """By field: those that were new, and those that a telling signal blames. A busy value may be an old one."""
    blamed = [(each.get("field"), each.get("values", ())) for each in telling if each["operator"] != "busiest"]
    judged = (each for one in evidence for each in one.get("unusual", {}).items())
    novel = [(field, values) for signal, (_, field, *values) in judged if signal.startswith(_NOVEL)]
    found: dict[str, list] = {}
    for field, values in (*blamed, *novel):
        if field and values:
            found[field] = list(dict.fromkeys([*found.get(field, ()), *values]))
    return found


def _origin(events: Sequence[Counted], values: Mapping[str, list], declared: Declarations) -> str:
    places = [(field, values[name]) for name, field in declared.fields.items() if field.locates and name in values]
    unusual = "; ".join(f"{field.noun} {_some(names)}" for field, names in places)
    busiest = sorted(events, key=lambda each: -each.number)
    sources = [] if "src" in values else list(dict.fromkeys(each.value for each in busiest if each.value))
    return (f"From {_some(sources)}. " * bool(sources) + f"Unusual for them: {unusual}." * bool(unusual)).strip()


def _outcome(events: Sequence[Counted], field: str | None, several: bool, declared: Declarations) -> str:
    """An alert, or a mail that was received, neither succeeds nor fails."""
    events = [each for each in events if not declared.activities.get(each.kind, {}).get("passive")]
    passed = [each for each in events if not each.is_stopped]
    stopped = [each for each in events if each.is_stopped]
    names = _some(dict.fromkeys(each.value or "" for each in passed or stopped))
    where = {"src": f" from {names}", "dest": f" at {names}"}.get(field or "", "")
    if not passed:
        return f"Not in this case, which has only {_tally(stopped, declared)}{where}." if stopped else ""
    whose = f", as {_some(dict.fromkeys(each.user for each in passed))}" * several
    beside = f", beside {_tally(stopped, declared)}" if stopped else ""
    # A success from a usual place may be the user's own, so it proves nothing about the failures.
    answer = "Yes. " if field or not stopped else ""
    return f"{answer}{_tally(passed, declared)}{where} went through{whose}{beside}."


def _got_in_elsewhere(explained: pa.Table, case: Listed, cases: Iterable[Listed], sources: Collection) -> str:
    """An account that a spray gets into has a case of its own."""
    near = (each for each in cases if each.id != case.id and abs(each.time - case.time) <= EPISODE_GAP)
    rows = [row for each in near if any(source in each.text for source in sources) for row in each.rows]
    events = counted_by(explained.take(rows), "src") if rows else ()
    users = dict.fromkeys(each.user for each in events if each.value in sources and not each.is_stopped)
    return f" In another case, the same address got in as {_some(users)}." if users else ""


def _tally(events: Iterable[Counted], declared: Declarations) -> str:
    counts: Counter = Counter()
    for each in events:
        counts[declared.activities.get(each.kind, {}).get("noun", f"{each.kind.replace('_', ' ')} event")] += (
            each.number
        )
    *most, last = (counted(count, noun) for noun, count in counts.most_common())
    return f"{', '.join(most)} and {last}" if most else last


def _others(users: Sequence[str], lead: str, values: Mapping[str, list]) -> str:
    touched = {
        "Also in this case": [user for user in users if user != lead],
        "Accounts acted on": values.get("target_user"),
        "Unusual destinations": values.get("dest"),
    }
    return " ".join(f"{what}: {_some(names)}." for what, names in touched.items() if names) or "Nobody in these rows."


def _some(names: Collection[str]) -> str:
    return listed(list(names)[:_NAMED], len(names))

"""A case as a short story, from its scored rows alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.alerts.listing import Listed
from ueba.alerts.stored import read_evidence
from ueba.arrays.columns import numbers, texts
from ueba.events.declarations import Declarations
from ueba.explain.format1 import upgraded
from ueba.features import tallies
from ueba.features.columns import OTHERS, activity_and_action, count_column, kind_of, kinds_in, values_column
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


class _Events(NamedTuple):
    user: str
    kind: str
    value: str | None
    number: int


def story_of(explained: pa.Table, case: Listed, declared: Declarations) -> Story:
    """`case` is one of those that `list_cases` found in the `explained` rows."""
    rows = explained.take(np.array([case.lead, *(row for row in case.rows if row != case.lead)]))
    evidence = [upgraded(each) for each in map(read_evidence, texts(rows, "ueba_evidence").to_pylist()) if each]
    told = [each for one in evidence for each in one.get("contributors", ())]
    telling = [each for each in told if "specific" in each or each["share"] >= _TELLING_SHARE]
    values = _unusual_values(evidence, telling)
    field, behind = _behind(rows, telling, values)
    techniques = dict.fromkeys(each["technique"] for each in telling if each.get("technique"))
    return Story(
        happened=texts(rows, "ueba_reason")[0].as_py() or "",
        origin=_origin(rows, values, {each.kind for each in behind}, declared),
        outcome=_outcome(behind, field, len(case.users) > 1, declared),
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


def _behind(
    rows: pa.Table, telling: Sequence[Mapping[str, Any]], values: Mapping[str, list]
) -> tuple[str | None, list[_Events]]:
    """The events that the case is about, and the field by whose unusual values they were picked, if any."""
    events = list(_events(rows, "src"))
    named = {*(each["family"] for each in telling), *(each["feature"] for each in telling)}
    kinds = {each.kind for each in events if named & {each.kind, count_column(each.kind)}}
    # Of several new addresses, one may be the user's own, and its success is not the attacker's.
    blamed = {value for each in telling if each.get("field") == "src" for value in each.get("values", ())}
    unusual = set(values.get("src", ()))
    if sources := unusual & {*blamed, *(each.value for each in events if each.kind in kinds)} or unusual:
        return "src", [each for each in events if each.value in sources]
    if kinds:
        return None, [each for each in events if _activity(each.kind) in map(_activity, kinds)]
    return "dest", [each for each in _events(rows, "dest") if each.value in values.get("dest", ())]


def _events(rows: pa.Table, field: str) -> Iterator[_Events]:
    """What window rows tally, and what event rows are, with their value of a field."""
    users = texts(rows, "user").to_pylist()
    for kind in kinds_in(rows.column_names):
        rest = np.nan_to_num(numbers(rows, count_column(kind))).astype(int)
        met = tallies.parse(texts(rows, values_column(kind, field)))
        for row, code, count in zip(met.row, met.code, met.count.tolist()):
            if met.names[code] != OTHERS:
                rest[row] -= count
                yield _Events(users[row], kind, met.names[code], count)
        yield from (_Events(users[row], kind, None, int(rest[row])) for row in np.flatnonzero(rest > 0))
    cells = (texts(rows, name).to_pylist() for name in ("activity", "action", field))
    for user, count, activity, action, value in zip(users, np.nan_to_num(numbers(rows, "count"), nan=1), *cells):
        if activity:
            yield _Events(user, kind_of(activity, action), value, int(count))


def _activity(kind: str) -> str:
    return activity_and_action(kind)["activity"]


def _origin(rows: pa.Table, values: Mapping[str, list], kinds: Collection[str], declared: Declarations) -> str:
    places = [(field, values[name]) for name, field in declared.fields.items() if field.locates and name in values]
    unusual = "; ".join(f"{field.noun} {_some(names)}" for field, names in places)
    busiest = sorted((each for each in _events(rows, "src") if each.kind in kinds), key=lambda each: -each.number)
    sources = [] if "src" in values else list(dict.fromkeys(each.value for each in busiest if each.value))
    return (f"From {_some(sources)}. " * bool(sources) + f"Unusual for them: {unusual}." * bool(unusual)).strip()


def _outcome(events: Sequence[_Events], field: str | None, several: bool, declared: Declarations) -> str:
    """An alert, or a mail that was received, neither succeeds nor fails."""
    events = [each for each in events if not declared.activities.get(each.kind, {}).get("passive")]
    passed = [each for each in events if each.kind == _activity(each.kind)]
    stopped = [each for each in events if each.kind != _activity(each.kind)]
    names = _some(dict.fromkeys(each.value or "" for each in passed or stopped))
    where = {"src": f" from {names}", "dest": f" at {names}"}.get(field or "", "")
    if not passed:
        return f"No. There was nothing{where} but {_tally(stopped, declared)}." if stopped else ""
    whose = f", as {_some(dict.fromkeys(each.user for each in passed))}" * several
    beside = f", beside {_tally(stopped, declared)}" if stopped else ""
    # A success from a usual place may be the user's own, so it proves nothing about the failures.
    answer = "Yes. " if field or not stopped else ""
    return f"{answer}{_tally(passed, declared)}{where} went through{whose}{beside}."


def _tally(events: Iterable[_Events], declared: Declarations) -> str:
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

"""Adds the reasons to scored rows."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.alerts.stored import EVIDENCE_FROM, read_evidence
from ueba.arrays.columns import numbers, texts, with_columns
from ueba.events.times import epoch_seconds
from ueba.explain.format1 import upgraded
from ueba.explain.spl import events_search
from ueba.notes import Notes
from ueba.options import HOUR
from ueba.scoring.calibration import MEDIUM

EXPLANATION = pa.schema(
    {
        "ueba_reason": pa.string(),
        "ueba_feature": pa.list_(pa.string()),
        "ueba_observed": pa.list_(pa.float64()),
        "ueba_expected": pa.list_(pa.float64()),
        "ueba_share": pa.list_(pa.float64()),
        "ueba_peers": pa.list_(pa.string()),
        "ueba_counterfactual": pa.string(),
        "ueba_technique": pa.string(),
        "ueba_check": pa.string(),
        "ueba_search": pa.string(),
    }
)
_ORDINARY, _NO_SCORE = "Nothing unusual.", "Not scored; see ueba_status."
_DIFFUSE = "The row as a whole is a little unusual, and no one feature accounts for it."
_LOST = "No reason can be given, as ueba_evidence is missing or cut short; keep that field, or score the row again."
_READ = ("ueba_evidence", "user", "ueba_resembles", "ueba_threat")
_PARALLEL = ("feature", "observed", "expected", "share", "peers")
_OF_VALUES = ("first_seen", "foreign", "likelihood", "outside_peers")
_TELLING_SHARE = 0.15
_NAMED_VALUES = 5


class _Row(NamedTuple):
    evidence: str | None
    user: str | None
    resembles: str | None
    threat: str | None
    time: float
    score: float


def explain_rows(
    rows: pa.Table, top: int, alerts_only: bool, score: Callable[[pa.Table], pa.Table], notes: Notes
) -> pa.Table:
    rows = _all_scored(rows, score)
    scores = numbers(rows, "ueba_score")
    wanted = numbers(rows, "ueba_alert") == 1 if alerts_only else scores >= EVIDENCE_FROM
    chosen = np.flatnonzero(wanted)
    time = epoch_seconds(rows["_time"].take(chosen)) if "_time" in rows.column_names else np.full(len(chosen), np.nan)
    cells = (texts(rows, name).take(chosen).to_pylist() for name in _READ)
    explained = [_explained(_Row(*row), top) for row in zip(*cells, time, scores[chosen])]
    notes.count("Rows with no usable ueba_evidence", sum(row["ueba_reason"] == _LOST for row in explained))

    fixed = [{"ueba_reason": reason} for reason in (None if alerts_only else _ORDINARY, _NO_SCORE)]
    place = np.where(wanted, np.cumsum(wanted) - 1, len(chosen) + np.isnan(scores))
    table = pa.Table.from_pylist(explained + fixed, EXPLANATION).take(place)
    return with_columns(rows, dict(zip(table.column_names, table.columns)))


def _all_scored(rows: pa.Table, score: Callable[[pa.Table], pa.Table]) -> pa.Table:
    no_status = texts(rows, "ueba_status").is_null().to_numpy(zero_copy_only=False)
    unscored = no_status & np.isnan(numbers(rows, "ueba_score"))
    if unscored.all():
        return score(rows)
    if not unscored.any():
        return rows
    fresh = score(rows.filter(unscored))
    place = np.where(unscored, len(rows) + np.cumsum(unscored) - 1, np.arange(len(rows)))
    outputs = [name for name in fresh.column_names if name.startswith("ueba_") and name not in EXPLANATION.names]
    merged = {name: pa.concat_arrays([texts(rows, name), texts(fresh, name)]).take(place) for name in outputs}
    return with_columns(rows, {name: column.cast(fresh[name].type) for name, column in merged.items()})


def _explained(row: _Row, top: int) -> dict[str, Any]:
    evidence = read_evidence(row.evidence)
    try:
        return _worded(row, upgraded(evidence), top) if evidence else {"ueba_reason": _LOST}
    except (AttributeError, KeyError, TypeError, ValueError):  # The cell has been through other hands.
        return {"ueba_reason": _LOST}


def _worded(row: _Row, evidence: dict[str, Any], top: int) -> dict[str, Any]:
    _, user, resembles, threat, time, score = row
    contributors = evidence["contributors"]
    named = contributors[:top]
    specific = [each for each in contributors if "specific" in each][:top]
    told = [*specific, *(each for each in named if each not in specific)]
    sentences = without_repeats(told) or [_DIFFUSE]
    is_impostor = (threat or "").startswith("someone else") and any(each["operator"] == "likelihood" for each in named)
    if is_impostor and resembles and resembles not in ((user or "").lower(), evidence["group"]):
        sentences.append(f"The pattern looks most like that of {resembles}.")
    if watch := evidence.get("watch"):
        sentences.append(f"Watched more closely: {watch.rstrip('.')}.")
    telling = [*specific, *(each for each in contributors if each["share"] >= _TELLING_SHARE)]
    techniques = (each.get("technique") for each in telling if score >= MEDIUM)
    return {
        "ueba_reason": " ".join(filter(None, [evidence.get("story"), *sentences])),
        **{f"ueba_{name}": [each[name] for each in named] for name in _PARALLEL},
        "ueba_counterfactual": "; ".join(f"{name}={value}" for name, value in evidence.get("counterfactual", ()))
        or None,
        "ueba_technique": next(filter(None, techniques), None),
        "ueba_check": " ".join(dict.fromkeys(each["check"] for each in told if "check" in each)) or None,
        "ueba_search": _search(user, time, evidence["span"]) if user and not math.isnan(time) else None,
    }


def without_repeats(contributors: list[dict[str, Any]]) -> list[str]:
    """Where several tell only how unusual the same values are, the most definite speaks."""

    def definiteness(contributor: dict[str, Any]) -> tuple[bool, bool, bool]:
        operator = contributor["operator"]
        return contributor["feature"].startswith("unheard_of_"), operator == "foreign", operator == "first_seen"

    # A likelihood that blames no value has nothing to add to another reason.
    speaking = [each for each in contributors if each["operator"] != "likelihood" or each.get("values")]
    speaker = dict(enumerate(speaking or contributors[:1]))
    told: dict[tuple[str | None, str], dict[str, Any]] = {}
    for place, each in sorted(speaker.items(), key=lambda item: definiteness(item[1]), reverse=True):
        values = [(each.get("field"), value) for value in each.get("values", ())[:_NAMED_VALUES]]
        if each["operator"] in _OF_VALUES and values:
            speaker[place] = told[values[0]] if told.keys() >= set(values) else each
            told = {**dict.fromkeys(values, each), **told}
    return list(dict.fromkeys(each["reason"] for each in speaker.values()))


def _search(user: str, time: float, span: int | None) -> str:
    """A window's events, or the hour up to one event."""
    return events_search([user], *((time, time + span) if span else (time - HOUR, time + 1)))

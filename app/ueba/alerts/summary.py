"""Cases as a manager sees them: how many, how they ended, how long that took, and which signals waste time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ueba.alerts.casework_options import CLOSED, STATUSES
from ueba.alerts.listing import Listed
from ueba.alerts.stored import read_evidence
from ueba.alerts.verdicts import VERDICTS
from ueba.arrays.columns import texts

NO_VERDICT = "no_verdict"


class Noise(NamedTuple):
    """The `cases` that a signal led, and how many of them were judged `harmless` and `real`."""

    signal: str
    cases: int
    harmless: int
    real: int


@dataclass(frozen=True)
class Summary:
    """`outcomes` counts the closed cases by verdict. Times are seconds from a case's first alert, or None."""

    cases: int
    high: int
    statuses: dict[str, int]
    outcomes: dict[str, int]
    median_to_close: float | None
    longest_to_close: float | None
    signals: list[Noise]


def summarise(rows: pa.Table, cases: Sequence[Listed]) -> Summary:
    """`cases` are those of the rows, `with_states`. The noisiest signal comes first."""
    ended = [_outcome(case) for case in cases]
    waits = [max(case.state.closed - case.opened, 0) for case in cases if case.state.closed is not None]
    leads = texts(rows, "ueba_evidence").take(np.array([case.lead for case in cases], int)).to_pylist()
    by_signal: dict[str, Counter] = {}
    for stored, outcome in zip(leads, ended):
        for contributor in (read_evidence(stored) or {}).get("contributors", [])[:1]:
            by_signal.setdefault(contributor["feature"], Counter())[outcome] += 1
    signals = [
        Noise(signal, sum(n.values()), sum(n[each] for each in VERDICTS) - n["true_positive"], n["true_positive"])
        for signal, n in by_signal.items()
    ]
    return Summary(
        cases=len(cases),
        high=sum(case.severity == "high" for case in cases),
        statuses={status: sum(case.state.status == status for case in cases) for status in STATUSES},
        outcomes={outcome: ended.count(outcome) for outcome in (*VERDICTS, NO_VERDICT)},
        median_to_close=float(np.median(waits)) if waits else None,
        longest_to_close=max(waits, default=None),
        signals=sorted(signals, key=lambda each: (-each.harmless, each.real - each.cases, each.signal)),
    )


def _outcome(case: Listed) -> str | None:
    if case.state.status != CLOSED:
        return None
    return case.state.verdict["verdict"] if case.state.verdict else NO_VERDICT

"""The manager's summary as tables, for the terminal and the console alike."""

from __future__ import annotations

from typing import Any

from ueba.alerts.summary import Summary
from ueba.alerts.verdicts import VERDICTS
from ueba.console.wording import duration, label

Table = tuple[str, list[str], list[list[Any]]]  # a title, headers, and lines of cells
NOISIEST = 10


def tables_of(summary: Summary) -> list[Table]:
    statuses = [[label(status), count] for status, count in summary.statuses.items()]
    outcomes = [
        [VERDICTS[name].title if name in VERDICTS else "Closed without a verdict", count]
        for name, count in summary.outcomes.items()
    ]
    waits = {"Median": summary.median_to_close, "Longest": summary.longest_to_close}
    noisiest = [list(each) for each in summary.signals[:NOISIEST]]
    return [
        ("Cases", ["Status", "Cases"], [*statuses, ["In all", summary.cases], ["Of high severity", summary.high]]),
        ("Outcomes", ["Verdict", "Cases"], outcomes),
        (
            "Time to close",
            ["From the first alert", "Time"],
            [[name, "none is closed" if wait is None else duration(wait)] for name, wait in waits.items()],
        ),
        ("Noisiest signals", ["Leading signal", "Cases", "Judged harmless", "Judged real"], noisiest),
    ]

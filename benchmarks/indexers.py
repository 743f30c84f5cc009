"""How many rows the shipped stats and tstats searches keep from the search head, and that the features are the same.

    python -m benchmarks.indexers [DATA]

The searches run as written in the splunkd double. Row counts depend only on the events, so they hold for a real
Splunk; its speed is not measured.
"""

from __future__ import annotations

import sys
from pathlib import Path

import pyarrow.compute as pc

from tests.splunk.company import as_cim, as_rows, as_windows
from tests.splunk.double.splunkd import Splunkd
from ueba.files.reading import read_table
from ueba.notes import Notes
from ueba.options import DAY
from ueba.simulate.company import Company

DAYS = 7
# A browser fetches a page in many requests, which a proxy logs one by one. The simulator logs one per page.
REQUESTS_PER_PAGE = 20

Rows = list[dict[str, str]]


def measure(data: Path | None) -> list[tuple[str, str]]:
    simulated = as_rows(Company(people=100, days=DAYS, attacks=False).events())
    chatty = [event for event in simulated for _ in range(REQUESTS_PER_PAGE if event["activity"] == "web" else 1)]
    cases = [
        ("stats, simulated Windows events", "stats", as_windows(simulated)),
        ("stats, simulated CIM events", "stats", as_cim(simulated)),
        ("tstats, simulated CIM events", "tstats", as_cim(simulated)),
        (f"tstats, the same with {REQUESTS_PER_PAGE} requests a page", "tstats", as_cim(chatty)),
    ]
    if data:
        cases += [(f"stats, a week of {name.upper()}", "stats", _first_week(data / name)) for name in ("cert", "sea")]
    return [(f"Rows kept from the search head: {label}", _reduce(macro, events)) for label, macro, events in cases]


def _first_week(folder: Path) -> Rows:
    events = read_table(str(folder / "events.csv.gz"), Notes())
    times = events["_time"].cast("float64")
    return as_rows(events.filter(pc.less(times, pc.min(times).as_py() + DAYS * DAY)))


def _reduce(macro: str, events: Rows) -> str:
    with Splunkd(now=max(float(event["_time"]) for event in events) + 4 * DAY) as splunkd:
        splunkd.configure("macros", "ueba_sources", {"definition": "index=main"})
        splunkd.indexes.add("main", events)
        splunkd.search("| uebasite domains=CORP,corp.example")
        splunkd.run_saved("UEBA - Learn merging", now=min(float(event["_time"]) for event in events) + DAY)
        reducing = f"| `ueba_{macro}(backfill)`"
        rows = len(splunkd.search(reducing, latest="now"))
        raw, reduced = (splunkd.search(f"{spl} | uebafeatures", latest="now") for spl in ("`ueba_events`", reducing))
    verdict = "the same features" if raw == reduced else "DIFFERENT FEATURES"
    return f"{1 - rows / len(events):.0%} ({len(events):,} events, {rows:,} rows, {verdict})"


if __name__ == "__main__":
    for label, figure in measure(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(f"{label}: {figure}")

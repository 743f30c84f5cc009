"""Detection on real people's logs with planted attacks, beside simple alternatives, and with each detector left out.

    python -m benchmarks.real DATA

DATA/real holds a folder for each log, with events.csv.gz, a file train_until with a date, and perhaps people.csv.
"""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.detection import JUDGED, WITHOUT_EACH, epoch, features_of, trained
from benchmarks.planted import Log
from ueba.arrays.columns import numbers
from ueba.evaluation.days import between
from ueba.evaluation.figures import Judge
from ueba.options import DAY

SEEDS = range(3)


def simple_scores(events: pd.DataFrame) -> Iterator[tuple[str, pa.Table]]:
    """Each user-day against that user's earlier days: a z-score of the log count, and the number of new things."""
    events = events.assign(_time=events["_time"] // DAY * DAY).sort_values("_time", kind="stable")
    thing = "process" if "process" in events else "dest"
    events["new"] = ~events.duplicated(["user", thing]) & events[thing].notna()
    days = events.groupby(["user", "_time"], as_index=False).agg(events=("new", "size"), new=("new", "sum"))
    size = np.log1p(days["events"])
    before = size.groupby(days["user"]).shift().groupby(days["user"]).expanding()
    mean, variance = (each.reset_index(level=0, drop=True) for each in (before.mean(), before.var()))
    z = ((size - mean) / np.sqrt(variance + 0.1)).fillna(0)
    for name, score in (("z-score per user", z), ("first seen", days["new"])):
        yield name, pa.table([days["user"].tolist(), days["_time"].to_numpy(), score.to_numpy(float)], JUDGED)


def measure(data: Path | None) -> Iterator[tuple[str, str]]:
    if not data:
        yield "Detection on real logs", "not measured, as no folder of data was given"
        return
    caught: dict[str, Counter[str]] = defaultdict(Counter)
    for folder in sorted((data / "real").iterdir()):
        start = epoch((folder / "train_until").read_text().strip())
        clean = pd.read_csv(folder / "events.csv.gz", dtype={"user": str}, low_memory=False)
        rows = features_of([pa.Table.from_pandas(clean, preserve_index=False)], folder)
        engines = {name: trained(between(rows, end=start), **each) for name, each in WITHOUT_EACH.items()}
        alerts = numbers(engines["ueba"].score(between(rows, start), "m").rows, "ueba_alert")
        yield f"{folder.name}, untouched: alerts per 1,000 user-days", f"{1000 * alerts.mean():.2f}"
        for seed in SEEDS:
            events, labels = Log(clean, start, seed).with_attacks()
            later = between(features_of([pa.Table.from_pandas(events, preserve_index=False)], folder), start)
            judge = Judge(later, pa.Table.from_pandas(labels))
            ours = ((name, engine.score(later, "m").rows) for name, engine in engines.items())
            for method, scored in (*ours, *simple_scores(events)):
                figures = judge.figures(scored)
                for log in (folder.name, "All logs"):
                    caught[f"{log}, {method}"].update(
                        {key: figures[key] for key in ("caught_at_1", "caught_at_5", "incidents")}
                    )
    for label, figures in sorted(caught.items(), key=lambda each: each[0].partition(",")[0]):
        yield (
            label,
            "{caught_at_1} and {caught_at_5} of {incidents} incidents at 1 and 5 false per 1,000".format(**figures),
        )


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1])):
        print(*line, sep=": ", flush=True)

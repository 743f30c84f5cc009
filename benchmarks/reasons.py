"""Are reasons faithful? Each alert is scored again, in its history, with some features changed.

python -m benchmarks.reasons [DATA]
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.simulated import LEVELS, MODEL, Trial
from ueba.arrays.columns import coded, numbers, texts, with_columns
from ueba.engine import Engine
from ueba.scoring.calibration import MEDIUM
from ueba.simulate.company import Company


class Faithfulness(NamedTuple):
    """The share of alerts that each kind of change takes under 0.70."""

    alerts: int
    named: float
    random: float
    counterfactual: float


def faithfulness(engine: Engine, model: str, rows: pa.Table, most: int = 10_000) -> Faithfulness:
    """Random features are put to zero, which is at least as calming as their expected value."""
    explained, random = engine.explain(rows, model, alerts_only=True), np.random.default_rng(0)
    features = [signal.name for signal in engine.model(model).observer.signals if signal.family]
    places = np.flatnonzero(numbers(explained, "ueba_alert") == 1)[:most]
    alerts = explained.take(places).to_pylist()
    named = [dict(zip(alert["ueba_feature"], alert["ueba_expected"])) for alert in alerts]
    drawn = [dict.fromkeys(random.choice(features, len(each), replace=False).tolist(), 0) for each in named]
    counterfactuals = [
        {name: float(value) for name, value in (part.split("=") for part in text.split("; ") if part)}
        for text in (alert["ueba_counterfactual"] or "" for alert in alerts)
    ]
    shares = (_share_calmed(engine, model, rows, places, changes) for changes in (named, drawn, counterfactuals))
    return Faithfulness(len(places), *shares)


def _share_calmed(engine: Engine, model: str, rows: pa.Table, places: np.ndarray, changes: list[dict]) -> float:
    """One alert of each user is changed at a time, so that no change becomes another alert's history."""
    user, calmed = coded(texts(rows, "user"))[0][places], 0
    # How many alerts of its user come before each alert.
    turn = np.array([np.count_nonzero(user[:place] == user[place]) for place in range(len(user))])
    for chosen in (np.flatnonzero(turn == each) for each in range(turn.max() + 1)):
        columns = {name: numbers(rows, name).copy() for each in chosen for name in changes[each]}
        for each in chosen:
            for name, value in changes[each].items():
                columns[name][places[each]] = value
        given = {name: pa.array(values, mask=np.isnan(values)) for name, values in columns.items()}
        scores = numbers(engine.score(with_columns(rows, given), model).rows, "ueba_score")
        calmed += int(np.sum(scores[places[chosen]] < MEDIUM))
    return calmed / len(places)


def measure(data: Path | None) -> list[tuple[str, str]]:
    trials = {f"simulated {level} rows": Trial(Company(1000, 120), level) for level in LEVELS}
    found = {name: faithfulness(trial.engine, MODEL, trial.later) for name, trial in trials.items()}
    return [
        (
            f"Alerts taken under 0.70 by their named features, by random ones and by their counterfactual, {name}",
            f"{each.named:.0%}, {each.random:.0%} and {each.counterfactual:.0%} of {each.alerts}",
        )
        for name, each in found.items()
    ]


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(*line, sep=": ")

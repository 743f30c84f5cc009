"""Training, scoring and explaining, against scikit-learn's Isolation Forest and shap.

    python -m benchmarks speed [--data FOLDER]

The rows are a simulated company's and, given the data, CERT's.
Commands run as splunkd runs them, and are timed in CPU seconds with their start-up. The baselines are in bin/.
"""

from __future__ import annotations

import pickle
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pyarrow as pa
import shap
from sklearn.ensemble import IsolationForest

from benchmarks.detection import read_features
from benchmarks.processes import search
from benchmarks.simulated import MODEL, Figures, Trial
from ueba.arrays.columns import coded, numbers, texts
from ueba.engine import Engine
from ueba.evaluation.days import between
from ueba.explain.evidence import Explainer
from ueba.features.columns import PUBLISHED_NUMERIC
from ueba.notes import Notes
from ueba.options import DAY
from ueba.scoring.calibration import MEDIUM
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.locations import open_store

USERS, TRAIN_DAYS, ROWS, ALERTS, EVENTS = 1000, 90, 100_000, 1000, 200
FITTED_USERS = 100  # Forests cost alike, and a thousand take minutes.
GENEROUS_BUDGET = 25  # so that the rows hold enough alerts
BASELINES, FIELDS = Path(__file__).parent, " ".join(PUBLISHED_NUMERIC)


def figures(data: Path | None = None) -> Figures:
    company = Company(USERS, TRAIN_DAYS + 170, train_days=TRAIN_DAYS)
    yield from _commands("Simulated", feature_rows(company), company.train_until)
    if data:
        rows = read_features(data / "cert")
        yield from _commands("CERT", rows, numbers(rows, "_time").min() + TRAIN_DAYS * DAY)
    yield from _one_event()


def measure(data: Path | None) -> list[tuple[str, str]]:
    return list(figures(data))


def _commands(name: str, rows: pa.Table, train_until: float) -> Figures:
    history, later = between(rows, end=train_until), between(rows, train_until).sort_by("_time")[:ROWS]
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for label, figure in chain(_train(home, history), _score(home, later), _explain(home, history, later)):
            yield f"{name}. {label}", figure


def _train(home: Path, history: pa.Table) -> Figures:
    """Leaves a model and some forests in `home`."""
    (home / "fitted").mkdir()
    x, (user, names) = _inputs(history), coded(texts(history, "user"))
    theirs = 0.0
    for number in range(FITTED_USERS):
        forest = _forest()
        theirs += _seconds(forest.fit, x[user == number]) * len(names) / FITTED_USERS
        (home / "fitted" / str(number)).write_bytes(pickle.dumps(forest))
    search(home, "uebatrain model=warm_up", history[: len(history) // 5])
    ours = search(home, f"uebatrain model={MODEL}", history).seconds
    label = f"uebatrain, {len(names):,} users and {len(history):,} rows, against only fitting a forest for each"
    yield f"{label} (timed on {FITTED_USERS})", _ratio(ours, theirs)


def _score(home: Path, rows: pa.Table) -> Figures:
    (home / "forests").mkdir()
    for number, user in enumerate(texts(rows, "user").unique().to_pylist()):
        (home / "forests" / user).symlink_to(home / "fitted" / str(number % FITTED_USERS))
    ours, theirs = _race(home, f"uebascore model={MODEL}", f"forestscore forests={home / 'forests'} {FIELDS}", rows)
    yield (
        f"uebascore, {len(rows):,} rows, against an SDK command with pandas and a forest per user",
        _ratio(ours, theirs),
    )


def _explain(home: Path, history: pa.Table, rows: pa.Table) -> Figures:
    """Contributors are found while scoring, so that work is timed too."""
    engine = Engine(open_store(home), Notes())
    _, whole, finding = _score_timing_contributors(engine, rows)
    yield "Share of scoring that finds contributors", f"{finding / whole:.0%} ({finding:.2f} of {whole:.2f} s)"

    scored, _, finding = _score_timing_contributors(engine, rows, GENEROUS_BUDGET, lowest=MEDIUM)
    alerts = scored.filter(numbers(scored, "ueba_alert") == 1)[:ALERTS]
    finding *= len(alerts) / np.count_nonzero(numbers(scored, "ueba_score") >= MEDIUM)
    forest = _forest().fit(_inputs(history))
    (home / "forest").write_bytes(pickle.dumps(forest))
    ours, theirs = _race(home, f"uebaexplain model={MODEL}", f"forestexplain forest={home / 'forest'} {FIELDS}", alerts)
    label = f"uebaexplain, {len(alerts):,} scored alerts, against shap on one forest"
    yield label, _ratio(ours, theirs)
    yield f"{label}, with the time that scoring took to find their contributors", _ratio(ours + finding, theirs)
    ours = finding + _seconds(engine.explain, alerts, MODEL)
    theirs = _seconds(lambda: shap.TreeExplainer(forest).shap_values(_inputs(alerts)))
    yield f"{label}, with that time and with no start-up on either side", _ratio(ours, theirs)


def _one_event() -> Figures:
    """The two take turns, so that neither has the processor's cache to itself."""
    trial = Trial(Company(USERS, 32, attacks=False, train_days=30), "event")
    x = np.random.default_rng(0).normal(size=(300, 15))
    forest = _forest().fit(x)
    ways: dict[str, Callable[[pa.Table], Any]] = {
        "": trial.score,
        " and saving its checkpoint in memory": lambda event: trial.engine.score(event, MODEL, "c").commit(),
    }
    for way, score in ways.items():
        rounds = [
            (_seconds(score, trial.later[place : place + 1]), _seconds(forest.decision_function, x[place, None]))
            for place in range(EVENTS)
        ]
        ours, theirs = (1000 * statistics.median(each) for each in zip(*rounds))
        yield f"Scoring one new event in a warm engine{way}, against one call to a forest", _ratio(ours, theirs, "ms")


def _score_timing_contributors(
    engine: Engine, rows: pa.Table, budget: float | None = None, lowest: float = 0
) -> tuple[pa.Table, float, float]:
    """The scored rows, the time for all, and the time for the contributors of the rows that score `lowest` or more."""
    gather, spent = Explainer.gather, []

    def timed(explainer: Explainer, step: Any, places: np.ndarray, score: np.ndarray) -> Any:
        began = time.process_time()
        found = list(gather(explainer, step, places, score * (score >= lowest)))
        spent.append(time.process_time() - began)
        return found

    began = time.process_time()
    with mock.patch.object(Explainer, "gather", timed):
        scored = engine.score(rows, MODEL, budget=budget).rows
    return scored, time.process_time() - began, sum(spent)


def _race(home: Path, ours: str, theirs: str, rows: pa.Table) -> tuple[float, float]:
    """A first run on one row leaves the compiled files in place."""
    runs = partial(search, home, ours), partial(search, home, theirs, root=BASELINES)
    for run in runs:
        run(rows[:1])
    return runs[0](rows).seconds, runs[1](rows).seconds


def _forest() -> IsolationForest:
    return IsolationForest(n_estimators=200, random_state=42)


def _inputs(rows: pa.Table) -> np.ndarray:
    return np.nan_to_num(np.column_stack([numbers(rows, name) for name in PUBLISHED_NUMERIC]))


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def _ratio(ours: float, theirs: float, unit: str = "s") -> str:
    return f"{theirs / ours:.1f}x ({ours:.2f} {unit}, against {theirs:.2f} {unit})"


if __name__ == "__main__":
    for line in figures():
        print(*line, sep=": ", flush=True)

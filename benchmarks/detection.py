"""The product beside the alternatives and the published recipes, and with each of its detectors left out.

    python -m benchmarks.detection DATA [cert] [sea] [keystrokes]

Every method learns from the same period, sees no labels, and is judged on the same user-days.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timezone
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import alternatives
from benchmarks.simulated import Figures
from ueba.arrays.columns import numbers, texts, with_columns
from ueba.engine import Engine
from ueba.evaluation.days import between
from ueba.evaluation.figures import Judge
from ueba.events.site import Site
from ueba.explain.evidence import Explainer
from ueba.features.builder import FeatureBuilder
from ueba.files.reading import read_batches, read_table
from ueba.model.recipe import shipped_recipes
from ueba.notes import Notes
from ueba.options import DETECTORS
from ueba.scoring.calibration import MEDIUM
from ueba.store.base import Store
from ueba.store.memory import MemoryBackend

RHYTHM = ("H_*", "DD_*", "UD_*")
SAMPLES = 5
JUDGED = ["user", "_time", "ueba_score"]
WITHOUT_EACH: dict[str, dict[str, Any]] = {
    "ueba": {},
    **{f"without {name}": {"detectors": [each for each in DETECTORS if each != name]} for name in DETECTORS},
    "without the three ONNX detectors": {"detectors": ["profile", "identity"]},
}
WARM_UP_SHARE = 0.1  # of history, which the alternatives skip since everything in it is seen for the first time


class DataSet(NamedTuple):
    name: str
    start: str
    end: str
    wording: str


CERT = DataSet(
    "CERT",
    "2010-06-01",
    "2010-10-01",
    "{caught_at_1} and {caught_at_5} of {incidents} incidents at 1 and 5 false per 1,000; "
    "AUC {auc:.3f}; AP {average_precision:.3f}",
)
SEA = DataSet("SEA", "2024-02-20", "2025-01-01", "{hits:.1%} hits at 1.7% false; AUC {auc:.3f}")
ALERTS = "; alerts catch {caught_by_alerts} with {false_alerts_per_1000:.2f} false per 1,000"


def compared(data_set: DataSet, data: Path) -> Figures:
    folder, (start, end) = data / data_set.name.lower(), map(epoch, (data_set.start, data_set.end))
    rows = between(read_features(folder), end=end)
    judge = Judge(rows, read_table([folder / "labels.csv"], Notes()), start, end)
    for method, scored in chain(_ours(between(rows, end=start), between(rows, start)), _theirs(folder, start, end)):
        figures = judge.figures(scored)
        wording = data_set.wording + ALERTS * ("caught_by_alerts" in figures)
        yield f"{data_set.name}, {method}", wording.format(**figures, hits=figures["hits_at_1.7%_false"])


def _ours(history: pa.Table, later: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    variants: dict[str, dict[str, Any]] = {
        **WITHOUT_EACH,
        **{name: {"recipe": name} for name in shipped_recipes() if name.startswith("published-")},
    }
    for name, training in variants.items():
        engine = trained(history, **training)
        scored, weights = _scored(engine, later), engine.model("m").report["weights"]
        weighed = ", ".join(f"{detector} {weight:g}" for detector, weight in weights.items() if weight)
        yield f"{name} (weights: {weighed})" if len(weights) > 1 else name, scored.select([*JUDGED, "ueba_alert"])


def _theirs(folder: Path, start: float, end: float) -> Iterator[tuple[str, pa.Table]]:
    events = alternatives.read_events(folder / "events.csv.gz")
    events = events[events["_time"] < end]
    counts = alternatives.daily_counts(events)
    time = counts.index.get_level_values("_time").to_numpy()
    scores = {}
    if "process" in events:
        scores["naive Bayes on commands"] = alternatives.command_likelihood(events, time < start), counts.index
    counts = counts[time >= time.min() + WARM_UP_SHARE * (start - time.min())]
    history = counts.index.get_level_values("_time") < start
    for name, method in alternatives.METHODS.items():
        scores[f"{name} on {counts.shape[1]} daily counts"] = method(counts, history), counts.index
    for name, (score, days) in scores.items():
        yield name, pa.table([*zip(*days), score], JUDGED)


def keystrokes(data: Path) -> Figures:
    train, test = (pyarrow.csv.read_csv(data / "keystroke" / f"{part}.csv.gz") for part in ("train", "test"))
    test = test.sort_by([("user", "ascending"), ("_time", "ascending")])
    typist = test["user"].to_numpy().reshape(-1, SAMPLES)
    for recipe in (None, "published-neighbours"):
        engine = trained(train, fields=RHYTHM, recipe=recipe, detectors=["identity"])
        named = np.reshape(texts(engine.score(test, "m").rows, "ueba_resembles").to_pylist(), typist.shape)
        voted = np.array([Counter(five).most_common(1)[0][0] for five in named])
        one, vote, claim = (
            np.mean(names.reshape(len(typist), -1) == typist)
            for names in (named, voted, _likeliest_claims(engine, test, named))
        )
        figure = f"{one:.1%} from one sample; from five, {vote:.1%} by their vote and {claim:.1%} by their scores"
        yield f"Keystrokes, right person, {recipe or 'ueba'}", figure


def _likeliest_claims(engine: Engine, rows: pa.Table, named: np.ndarray) -> np.ndarray:
    """Each five samples are scored as the work of everyone whom one resembles, and the least surprising name wins."""
    five, claim = map(np.array, zip(*sorted({(five, name) for five, names in enumerate(named) for name in names})))
    samples = rows.take((five[:, None] * SAMPLES + np.arange(SAMPLES)).ravel())
    scored = engine.score(with_columns(samples, {"user": claim.repeat(SAMPLES)}), "m").rows
    surprise = -np.log(numbers(scored, "ueba_rate")).reshape(-1, SAMPLES).sum(axis=1)
    return claim[np.lexsort((surprise, five))[np.searchsorted(five, np.arange(len(named)))]]


def _scored(engine: Engine, rows: pa.Table) -> pa.Table:
    """Reasons cost most of the time where many rows alert, and no figure here needs them."""

    def no_evidence(_explainer: Explainer, _step: Any, _rows: np.ndarray, score: np.ndarray) -> Any:
        return ((place, {"contributors": []}) for place in np.flatnonzero(score >= MEDIUM).tolist())

    with mock.patch.object(Explainer, "gather", no_evidence):
        return engine.score(rows, "m").rows


def trained(rows: pa.Table, **training: Any) -> Engine:
    engine = Engine(Store(MemoryBackend()), Notes())
    engine.train(rows, "m", **training)
    return engine


def read_features(folder: Path) -> pa.Table:
    return features_of(read_batches([folder / "events.csv.gz"], Notes()), folder)


def features_of(batches: Iterable[pa.Table], folder: Path) -> pa.Table:
    people = folder / "people.csv"
    builder = FeatureBuilder(Site.from_files(people=str(people)) if people.exists() else Site(), Notes())
    for events in batches:
        builder.add(events)
    return builder.finish()


def epoch(day: str) -> float:
    return datetime.fromisoformat(day).replace(tzinfo=timezone.utc).timestamp()


SUBJECTS: dict[str, Callable[[Path], Figures]] = {
    "cert": partial(compared, CERT),
    "sea": partial(compared, SEA),
    "keystrokes": keystrokes,
}


def measure(data: Path | None) -> list[tuple[str, str]]:
    if not data:
        return [("Detection on CERT, SEA and keystrokes", "not measured, as no folder of data was given")]
    return [figure for subject in SUBJECTS.values() for figure in subject(data)]


if __name__ == "__main__":
    for name in sys.argv[2:] or SUBJECTS:
        for label, figure in SUBJECTS[name](Path(sys.argv[1])):
            print(f"{label}: {figure}", flush=True)

"""Process embeddings against gensim's `infer_vector`, on one trained model.

python -m benchmarks.embeddings [DATA]
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

from ueba.detectors.learners import doc2vec
from ueba.detectors.learners.embedding import Embedder
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.features.columns import PROCESS_LIST
from ueba.features.tallies import parse
from ueba.files.reading import read_batches
from ueba.notes import Notes
from ueba.simulate.company import Company

TRAINING_LISTS, LATER_LISTS = 2500, 5000


def measure(data: Path | None) -> list[tuple[str, str]]:
    source, lists = "SEA" if data else "simulated lists", _process_lists(data)
    sample = doc2vec.sample_lists(parse(lists[:TRAINING_LISTS]), TRAINING_LISTS, 250_000, seed=42)
    model = doc2vec.train_doc2vec(sample, dimensions=64, epochs=20, seed=42)
    arrays, later = doc2vec.distil(model, sample), lists.slice(TRAINING_LISTS, LATER_LISTS)
    words = doc2vec.word_lists(parse(later))

    def infer() -> np.ndarray:
        return np.array([model.infer_vector(one) for one in words]) - model.dv.vectors.mean(axis=0)

    start = time.process_time()
    ours = Embedder(arrays)(parse(later), len(later))
    middle = time.process_time()
    theirs = infer()
    our_seconds, their_seconds = middle - start, time.process_time() - middle

    agreement = f"{_cosine(ours, theirs):.2f} (gensim's with its own second try: {_cosine(infer(), theirs):.2f})"
    speed = f"{their_seconds / our_seconds:.0f}x ({len(later) / our_seconds:,.0f} lists a second)"
    return [
        (f"Process embeddings on {source}, against gensim's infer_vector", speed),
        (f"Process embeddings on {source}, median cosine with gensim's", agreement),
    ]


def _cosine(ours: np.ndarray, theirs: np.ndarray) -> float:
    return np.median((ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1))


def _process_lists(data: Path | None) -> pa.ChunkedArray:
    builder = FeatureBuilder(Site(), Notes())
    for events in read_batches([data / "sea" / "events.csv.gz"], Notes()) if data else Company(200, 60).batches():
        builder.add(events)
    return builder.finish()[PROCESS_LIST].drop_null()


if __name__ == "__main__":
    for line in measure(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(*line, sep=": ")

"""Doc2Vec over lists of executables, trained by gensim. The defaults are the published settings.

gensim infers a new list's vector by random descent. Here inference is instead a linear map from the list's names'
trained output weights, fitted to give the vectors that training itself found for its lists.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np

from ueba.detectors.learners.embedding import mean_vectors
from ueba.features.tallies import Tallies

if TYPE_CHECKING:
    from gensim.models.doc2vec import Doc2Vec

MAX_VOCABULARY = 20_000
_MAX_REPEATS = 100  # of one name in one list
_RIDGE = 1e-3


def fit_doc2vec(
    tallies: Tallies,
    dimensions: int = 64,
    epochs: int = 20,
    seed: int = 42,
    *,
    max_lists: int = 5000,
    max_words: int = 250_000,
    ignore_unknown: bool = False,
) -> dict[str, np.ndarray]:
    """The arrays for an `Embedder`, from a seeded sample of at most `max_lists` lists with `max_words` words in all.

    An epoch costs about 15 microseconds a list and 0.2 a word, so the default bounds allow about 2 s.
    With `ignore_unknown`, a name that training never met adds nothing to a vector, as in gensim's own inference.
    """
    sample = sample_lists(tallies, max_lists, max_words, seed)
    if len(sample.row):
        arrays = distil(train_doc2vec(sample, dimensions, epochs, seed), sample)
    else:
        arrays = _arrays([], np.zeros((0, dimensions)), 1.0)
    return {**arrays, "unknown_length": np.zeros((), np.float32)} if ignore_unknown else arrays


def sample_lists(tallies: Tallies, max_lists: int, max_words: int, seed: int) -> Tallies:
    """Lists that are not empty, numbered from 0."""
    count = np.clip(tallies.count, 1, _MAX_REPEATS)
    words = np.bincount(tallies.row, count)
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(words))[:max_lists]
    chosen = np.sort(drawn[np.cumsum(words[drawn]) - words[drawn] < max_words])
    kept = np.isin(tallies.row, chosen)
    return Tallies(np.searchsorted(chosen, tallies.row[kept]), tallies.code[kept], count[kept], tallies.names)


def word_lists(tallies: Tallies, seed: int = 0) -> list[list[str]]:
    """Each row's names, repeated by their counts and shuffled, as gensim takes them."""
    words = np.array(tallies.names, object)[np.repeat(tallies.code, tallies.count)]
    ends = np.cumsum(np.bincount(tallies.row, tallies.count)).astype(int)
    random = np.random.default_rng(seed)
    return [random.permutation(row).tolist() for row in np.split(words, ends[:-1])]


def train_doc2vec(sample: Tallies, dimensions: int, epochs: int, seed: int) -> Doc2Vec:
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    documents = [TaggedDocument(words, [row]) for row, words in enumerate(word_lists(sample, seed))]
    return Doc2Vec(
        documents,
        dm=0,
        vector_size=dimensions,
        window=5,
        epochs=epochs,
        min_count=1,
        max_final_vocab=MAX_VOCABULARY,
        workers=1,  # more would race, and differ from run to run
        seed=seed,
    )


def distil(model: Doc2Vec, sample: Tallies) -> dict[str, np.ndarray]:
    """One vector per name, such that their weighted mean over a list is close to that list's trained vector."""
    place = np.array([model.wv.key_to_index.get(name, -1) for name in sample.names])
    known = place[sample.code] >= 0
    lists = Tallies(sample.row[known], place[sample.code[known]], sample.count[known], model.wv.index_to_key)
    inputs = mean_vectors(lists, model.syn1neg, len(model.dv)).astype(float)
    centre, targets = inputs.mean(axis=0), model.dv.vectors - model.dv.vectors.mean(axis=0)
    inputs -= centre
    scatter = inputs.T @ inputs
    ridge = (_RIDGE * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    vectors = (model.syn1neg - centre) @ np.linalg.solve(scatter + ridge, inputs.T @ targets)
    longest = np.linalg.norm(vectors, axis=1).max(initial=1.0)
    return _arrays(lists.names, vectors, longest)


def _arrays(names: list[str], vectors: np.ndarray, unknown_length: float) -> dict[str, np.ndarray]:
    return {
        "names": np.frombuffer(json.dumps(names).encode(), np.uint8),
        "vectors": vectors.astype(np.float32),
        "unknown_length": np.array(unknown_length, np.float32),
    }

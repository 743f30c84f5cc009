"""Whose habits a row's commands, or other values, fit best: smoothed naive Bayes."""

from __future__ import annotations

import numpy as np

from ueba.arrays.frames import Frame, lookup
from ueba.arrays.hashing import hashed
from ueba.features.tallies import Tallies

_VOCABULARY = 1000
_SMOOTHING = 10  # the weight of everyone's habits in each label's
_BLOCK_ROWS = 4096


def fit_habits(values: Tallies, label: np.ndarray, field: str) -> Frame:
    """Each label's log-likelihood of the commonest values, in steps of a sixteenth."""
    weight, value = np.sqrt(values.count), hashed(values.names, field)[values.code]
    distinct, code = np.unique(value, return_inverse=True)
    common = np.sort(distinct[np.argsort(-np.bincount(code, weight), kind="stable")[:_VOCABULARY]])
    labels, who = np.unique(label, return_inverse=True)
    kept = np.isin(value, common)
    counts = np.zeros((len(common), len(labels)))
    np.add.at(counts, (np.searchsorted(common, value[kept]), who[values.row[kept]]), weight[kept])
    counts += _SMOOTHING * counts.sum(axis=1, keepdims=True) / max(counts.sum(), 1)
    likelihood = np.rint(16 * np.log(counts / counts.sum(axis=0))).astype(np.float32)
    return {"thing": common, "label": labels, "likelihood": likelihood}


def likeliest(habits: Frame, values: Tallies, field: str, rows: int) -> np.ndarray:
    """The label under whose habits each row's values are likeliest; 0 if none of them is known."""
    word = lookup(habits["thing"], np.arange(len(habits["thing"])), hashed(values.names, field), -1)[values.code]
    row, word, weight = values.row[word >= 0], word[word >= 0], np.sqrt(values.count[word >= 0])
    best = np.zeros(rows, np.uint64)
    for start in range(0, rows if len(row) else 0, _BLOCK_ROWS):
        part = slice(*np.searchsorted(row, [start, start + _BLOCK_ROWS]))
        (present, place), (words, column) = (np.unique(each[part], return_inverse=True) for each in (row, word))
        counts = np.zeros((len(present), len(words)), np.float32)
        counts[place, column] = np.rint(weight[part] * 4)  # Whole numbers sum alike in any batch.
        best[present] = habits["label"][(counts @ habits["likelihood"][words]).argmax(axis=1)]
    return best

"""Peer groups: those that the rows give, or clusters of people who behave alike."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import coded, numbers, texts
from ueba.arrays.runs import Runs
from ueba.baselines.history import USER
from ueba.detectors.learners import require_ctypes
from ueba.errors import ModelError
from ueba.signals.signal import SignalSet

_MOST_LEARNED = 24
_LEAST_DEVIATION = 0.1  # or a signal that hardly varies would part people by its noise
_HOURS_WEIGHT = 4


def given_groups(table: pa.Table) -> tuple[list[str], np.ndarray]:
    """The groups' names, sorted, and the place among them of each user's latest, or one past the end for none."""
    users = Runs.of(table[USER].to_numpy())
    codes, names = coded(texts(table, "group").take(users.starts + users.lengths - 1))
    places = {name: place for place, name in enumerate(sorted(names))}
    return list(places), np.array([*map(places.__getitem__, names), len(names)])[codes]


def learned_groups(means: np.ndarray, hours: np.ndarray) -> tuple[list[str], np.ndarray]:
    """As `given_groups`, by k-means on each user's mean signals and working hours."""
    try:
        require_ctypes()
        from sklearn.cluster import KMeans
    except ImportError as error:
        raise ModelError(f"Learning groups needs scikit-learn ({error}); install it, or use groups=given.") from None

    traits = _traits(means, hours)
    distinct = len(np.unique(traits, axis=0))
    count = int(np.clip(np.sqrt(len(traits) / 2), 1, min(_MOST_LEARNED, distinct)))
    group = KMeans(count, n_init=4, random_state=0).fit_predict(traits)
    return [f"peer group {place + 1:02}" for place in range(count)], group


def mean_signals(table: pa.Table, signals: SignalSet) -> np.ndarray:
    """(users, signals): the means of the signals that the rows give."""
    users = Runs.of(table[USER].to_numpy())
    names = [signal.name for signal in signals if signal.name in table.column_names]
    means = np.zeros((len(users.starts), len(names)))
    for column, name in enumerate(names):
        means[:, column] = users.reduce(np.add, np.arcsinh(np.nan_to_num(numbers(table, name)))) / users.lengths
    return means


def _traits(means: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """(users, traits): the standardised means, and the shares of each hour."""
    standardised = (means - means.mean(axis=0)) / np.maximum(means.std(axis=0), _LEAST_DEVIATION)
    shares = hours / np.maximum(hours.sum(axis=1, keepdims=True), 1)
    return np.hstack([standardised, _HOURS_WEIGHT * np.sqrt(shares)])

"""Whose behaviour a row is most like, by weighted nearest neighbours. Fitting and scoring need only numpy.

The published form votes among raw rows. The default rank-normalises, shortlists labels in a discriminant projection,
and scores each by its nearest samples and by its own spread. It trusts newer samples more, since people drift.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from statistics import NormalDist

import numpy as np

PUBLISHED_NEIGHBOURS = 6

_QUANTILES = 1024
_MAX_DIMENSIONS = 64
_SAMPLES_PER_LABEL = (8, 400)
_SHORTLIST, _NEIGHBOURS = 8, 3
_CENTRE_FADE, _SPREAD_FADE = 4.0, 1.5  # a label's oldest sample weighs exp(-fade) of its newest
_AGE_PENALTY = 0.15  # how much further away its oldest sample counts
_DRIFT_WEIGHT, _SHRINKAGE = 0.4, 0.07
_DEGREES_OF_FREEDOM = 8
_NEIGHBOUR_WEIGHT = 0.75
_BLOCK_VALUES = 1 << 18


def fit_projection(
    x: np.ndarray, labels: np.ndarray, *, published: bool = False, max_samples: int = 20_000
) -> dict[str, np.ndarray]:
    """The arrays for `Neighbours`, from rows `x` (n, d), each label's oldest first, and labels (text or integers).

    Labels share `max_samples` equally, with 8 to 400 each, spread evenly over their rows. Scoring a row costs about
    20 ns times d times the samples per label, plus 10 ns for each label.
    """
    labels = np.asarray(labels)
    names, label = np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)
    allowance = np.clip(max_samples // len(names), *_SAMPLES_PER_LABEL)
    kept = [rows[_evenly(len(rows), allowance)] for _, rows in _groups(label)]
    samples = np.asarray(x[np.concatenate(kept)], np.float32)
    arrays = {"labels": names, "bounds": np.cumsum([0, *map(len, kept)])}
    if published:
        return {**arrays, "samples": np.nan_to_num(samples)}

    quantiles = np.sort(np.nan_to_num(samples), axis=0)[_evenly(len(samples), _QUANTILES)]
    ranks = np.arange(1, 2 * len(quantiles) + 2) / (2 * len(quantiles) + 2)
    arrays.update(quantiles=quantiles, normal=np.array([NormalDist().inv_cdf(rank) for rank in ranks], np.float32))
    samples = _normal_scores(samples, arrays)
    return {**arrays, "samples": samples, **_discriminant(np.split(samples, arrays["bounds"][1:-1]))}


class Neighbours:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = dict(arrays)
        self._labels, self._samples, self._bounds = (self._arrays[name] for name in ("labels", "samples", "bounds"))

    def __call__(self, x: np.ndarray, claimed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's best label, and the margin of the best *other* label over the claimed one.

        The margin is positive when another label wins, and 0 if the claimed one is unknown or the only one. It is in
        natural logarithms of likelihood or, in the published form, in shares of the vote.
        """
        x, claimed = np.asarray(x, np.float32), np.asarray(claimed)
        claimed = claimed.astype(str) if self._labels.dtype.kind == "U" else claimed
        own = np.minimum(np.searchsorted(self._labels, claimed), len(self._labels) - 1)
        known = self._labels[own] == claimed
        rivals, scores = self._likelihoods(x, own) if "projection" in self._arrays else self._votes(x, own)
        # The last digits of a matrix product vary with the batch.
        scores = scores.round(5)
        best = rivals[np.arange(len(x)), scores[:, :-1].argmax(axis=1)]
        others = np.where(rivals == own[:, None], -np.inf, scores).max(axis=1)
        if len(self._labels) == 1:
            return self._labels[best], np.zeros(len(x))
        return self._labels[best], np.where(known, np.where(np.isinf(others), 0, others) - scores[:, -1], 0)

    def _votes(self, x: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Candidate labels (n, k + 1), the claimed one last, and the share of the vote for each."""
        x = np.nan_to_num(x).astype(float)
        nearest = _nearest(x, self._samples.astype(float), PUBLISHED_NEIGHBOURS)
        weight = 1 / (((x[:, None] - self._samples[nearest]) ** 2).sum(axis=2) + 1e-12)
        voters = np.searchsorted(self._bounds, nearest, side="right") - 1
        rivals = np.column_stack([voters, own])
        votes = ((rivals[:, :, None] == voters[:, None]) * weight[:, None]).sum(axis=2)
        return rivals, votes / weight.sum(axis=1, keepdims=True)

    def _likelihoods(self, x: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `_votes`. The claim has no part in the shortlist, and so none in the best label."""
        x = _normal_scores(x, self._arrays)
        projected = x @ self._arrays["projection"]
        rivals = np.column_stack([_nearest(projected, self._arrays["centres"], _SHORTLIST), own])
        scores = np.empty(rivals.size)
        for label, places in _groups(rivals.ravel()):
            rows, samples = places // rivals.shape[1], self._samples[self._bounds[label] : self._bounds[label + 1]]
            distance = _NEIGHBOUR_WEIGHT * projected.shape[1] * np.log(_neighbour_distance(x[rows], samples) + 0.1)
            scores[places] = self._log_density(projected[rows] - self._arrays["centres"][label], samples) - distance
        return rivals, scores.reshape(rivals.shape)

    def _log_density(self, offsets: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """A Student t with the label's own spread, as far as its samples can tell it, and otherwise everyone's."""
        dimensions = offsets.shape[1]
        own_share = len(samples) / (len(samples) + 5 * dimensions)
        difference = _spread(samples @ self._arrays["projection"]) - self._arrays["pooled"]
        root = np.linalg.cholesky(np.eye(dimensions) + own_share * difference)
        squared = ((offsets @ np.linalg.inv(root).T) ** 2).sum(axis=1)
        tail = (_DEGREES_OF_FREEDOM + dimensions) / 2 * np.log1p(squared / _DEGREES_OF_FREEDOM)
        return -np.log(np.diag(root)).sum() - tail


def _discriminant(by_label: list[np.ndarray]) -> dict[str, np.ndarray]:
    """A projection in which a label's variation is round and unit, and labels' centres differ most."""
    width = by_label[0].shape[1]
    centres = np.array([_weights(len(samples), _CENTRE_FADE) @ samples for samples in by_label])
    pooled, drift = np.zeros((2, width, width))
    for samples in by_label:
        pooled += _spread(samples) / len(by_label)
        moves = np.diff([part.mean(axis=0) for part in np.array_split(samples, min(4, len(samples)))], axis=0)
        drift += moves.T @ moves / (3 * len(by_label))
    within = pooled + _DRIFT_WEIGHT * drift + (_SHRINKAGE * np.trace(pooled) / width + 1e-3) * np.eye(width)
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    between = (centres - centres.mean(axis=0)) @ whitening
    projection = whitening @ np.linalg.eigh(between.T @ between)[1][:, -_MAX_DIMENSIONS:]
    return {"projection": projection, "centres": centres @ projection, "pooled": projection.T @ pooled @ projection}


def _normal_scores(x: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Each value's mid-rank in training, as a standard normal deviate. A missing value is the median."""
    ranks = [
        np.searchsorted(quantiles, values) + np.searchsorted(quantiles, values, side="right")
        for quantiles, values in zip(arrays["quantiles"].T, x.T)
    ]
    return np.where(np.isnan(x), np.float32(0), arrays["normal"][np.column_stack(ranks)])


def _neighbour_distance(x: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The mean distance to the nearest few samples. A logarithm per field keeps one wild value from deciding it."""
    penalty = 1 + _AGE_PENALTY * np.linspace(1, 0, len(samples))
    found = []
    for block in np.array_split(x, 1 + len(x) * samples.size // _BLOCK_VALUES):
        gaps = np.abs(block[:, :, None] - samples.T)
        gaps *= 2
        gaps += 1
        distances = np.log(gaps, out=gaps).sum(axis=1) * penalty
        found.append(np.sort(distances, axis=1)[:, :_NEIGHBOURS].mean(axis=1))
    return np.concatenate(found)


def _nearest(x: np.ndarray, points: np.ndarray, k: int) -> np.ndarray:
    """The indexes, in ascending order, of each row's k nearest points."""
    k, halves, found = min(k, len(points)), (points**2).sum(axis=1) / 2, []
    for block in np.array_split(x, 1 + len(x) * len(points) // _BLOCK_VALUES):
        found.append(np.argpartition((halves - block @ points.T).round(9), k - 1, axis=1)[:, :k].copy())
    return np.sort(np.concatenate(found), axis=1)


def _spread(samples: np.ndarray) -> np.ndarray:
    weights = _weights(len(samples), _SPREAD_FADE)
    centred = samples - weights @ samples
    return (centred.T * weights) @ centred


def _weights(count: int, fade: float) -> np.ndarray:
    weights = np.exp(fade * np.arange(count) / count)
    return weights / weights.sum()


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _groups(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key, ascending, with the places where it occurs."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]))

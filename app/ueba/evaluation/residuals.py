"""Views of what the autoencoder could not reconstruct. Both take the arrays of `Engine.residuals`."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ueba.errors import InputError

FEWEST_POINTS = 10
_EMBEDDING = re.compile(r"(process\w*?)_\d+")


def tsne(values: np.ndarray, score: np.ndarray, points: int = 600, seed: int = 0) -> pa.Table:
    """Lays out `values` (inputs or residuals) in a plane: `row`, `x` and `y` for at most `points` rows.

    A tenth are the highest-scoring rows and the rest a seeded sample, so inputs and residuals show the same rows.
    """
    from sklearn.manifold import TSNE

    usable = np.flatnonzero(np.isfinite(score))
    if len(usable) < FEWEST_POINTS:
        raise InputError(f"A map needs {FEWEST_POINTS} scored rows and there are {len(usable)}; give more rows.")
    rng = np.random.default_rng(seed)
    worst, others = np.split(usable[np.argsort(-score[usable], kind="stable")], [points // 10])
    rows = np.sort(np.concatenate([worst, rng.permutation(others)[: points - len(worst)]]))
    # The logarithm keeps one enormous value from flattening all others, and the jitter parts equal rows.
    chosen = np.arcsinh(values[rows].astype(float)) + rng.normal(0, 1e-6, (len(rows), values.shape[1]))
    layout = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, init="random", random_state=seed)
    x, y = layout.fit_transform(chosen).astype(float).T
    return pa.table({"row": rows, "x": x, "y": y})


def heat_map(features: Sequence[str], residuals: np.ndarray, labels: Sequence[str], columns: int = 16) -> pa.Table:
    """The median absolute `residual` per `label` and `feature`, given one label per row of `residuals`.

    Labels keep their order. An embedding is one feature, with its worst dimension's residual. The features shown are
    those that weigh most for some label, worst first.
    """
    merged = [match.group(1) if (match := _EMBEDDING.fullmatch(name)) else name for name in features]
    names, groups = list(dict.fromkeys(merged)), list(dict.fromkeys(labels))
    sizes = np.abs(np.nan_to_num(residuals))
    sizes = np.column_stack([sizes[:, part].max(axis=1) for part in np.equal.outer(names, merged)])
    medians = np.array([np.median(sizes[members], axis=0) for members in np.equal.outer(groups, list(labels))])
    shares = medians / medians.sum(axis=1, keepdims=True).clip(1e-12)
    shown = np.argsort(-shares.max(axis=0), kind="stable")[:columns]
    return pa.table(
        {
            "label": np.repeat(groups, len(shown)),
            "feature": np.tile(np.array(names)[shown], len(groups)),
            "residual": medians[:, shown].ravel(),
        }
    )

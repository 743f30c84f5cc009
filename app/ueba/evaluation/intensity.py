"""Detection against intensity: an ordinary row z is mixed with an attack a as (1 - λ)z + λa, and scored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import coded, texts
from ueba.evaluation.days import times_of
from ueba.evaluation.mixtures import Attack, Mixture

STEPS = 100
TRIALS = 300
_MOST_PER_WINDOW = 10


def plant(held_out: pa.Table, attacks: Sequence[Attack], trials: int = TRIALS, seed: int = 0) -> Mixture:
    """Gives each of up to `trials` users one of their held-out rows and one attack.

    With one row per user, and programs and hosts of its own, no trial becomes the history of another.
    """
    chosen: list[int] = []
    users, per_time = set(), Counter[float]()
    user, times = coded(texts(held_out, "user"))[0], times_of(held_out)
    for row in np.random.default_rng(seed).permutation(len(held_out))[: 100 * trials]:
        if len(chosen) < trials and user[row] not in users and per_time[times[row]] < _MOST_PER_WINDOW:
            users.add(user[row])
            per_time[times[row]] += 1
            chosen.append(row)
    rows = held_out.take(chosen)
    return Mixture(rows, [_with_own_names(attacks[trial % len(attacks)], trial) for trial in range(len(rows))])


def _with_own_names(attack: Attack, trial: int) -> Attack:
    things = {column: {f"{trial}-{name}": n for name, n in tally.items()} for column, tally in attack.things.items()}
    return replace(attack, things=things)


def detection_by_intensity(
    mixture: Mixture, score: Callable[[pa.Table], np.ndarray], threshold: float, steps: int = STEPS
) -> pa.Table:
    """The share `detected` (scoring at least `threshold`) per `intensity` and attack `kind`, and for the kind `all`."""
    intensities = np.arange(steps + 1) / steps
    detected = np.array([score(mixture.at(intensity)) >= threshold for intensity in intensities])
    kinds = np.array([attack.kind for attack in mixture.attacks])
    shares = {kind: detected[:, kinds == kind].mean(axis=1) for kind in dict.fromkeys(kinds.tolist())}
    shares["all"] = detected.mean(axis=1)
    return pa.table(
        {
            "kind": np.repeat(list(shares), len(intensities)),
            "intensity": np.tile(intensities, len(shares)),
            "detected": np.concatenate(list(shares.values())),
        }
    )


def intensity_needed(curves: pa.Table, share: float = 0.95) -> dict[str, float | None]:
    """Per kind, the intensity from which detection stays at `share` or above, or None if it ends below."""
    needed: dict[str, float | None] = {}
    for point in curves.to_pylist():
        if point["detected"] < share:
            needed[point["kind"]] = None
        elif needed.get(point["kind"]) is None:
            needed[point["kind"]] = point["intensity"]
    return needed

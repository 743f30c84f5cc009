"""Everything that `ueba evaluate` measures of one model, on rows that it was not trained on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers
from ueba.engine import Engine
from ueba.errors import InputError
from ueba.evaluation.budgets import BUDGETS, calendar_days
from ueba.evaluation.days import UserDays
from ueba.evaluation.figures import Judge
from ueba.evaluation.intensity import STEPS, detection_by_intensity, plant
from ueba.evaluation.mixtures import Mixture, attacks_for
from ueba.evaluation.residuals import FEWEST_POINTS, heat_map, tsne
from ueba.notes import Notes
from ueba.scoring.calibration import MEDIUM

ORDINARY = "ordinary"
_ATTACKS_ON_MAPS = 60


class ResidualViews(NamedTuple):
    """Two t-SNE maps (`x`, `y`, `kind`) and a heat map by attack."""

    inputs: pa.Table
    residuals: pa.Table
    heat: pa.Table


class Experiments:
    """Reads the model, and writes nothing."""

    def __init__(self, engine: Engine, model: str, held_out: pa.Table) -> None:
        scored = engine.score(held_out, model).rows
        self.model, self._name, self._progress = engine.model(model), model, engine.notes.progress
        # A row without a user or a time gets no score, so it would pass for an ordinary day or a missed attack.
        has_score = np.isfinite(numbers(scored, "ueba_score"))
        if not has_score.any():
            raise InputError("None of the held-out rows can be scored; give rows with a user and a _time.")
        self._rows, self.scored = held_out.filter(has_score), scored.filter(has_score)
        # What is worth saying of these rows has now been said once.
        self._engine = Engine(engine.store, Notes())

    @property
    def flag_rate(self) -> float:
        """The share of held-out rows that score 0.70 or more."""
        return float(np.mean(numbers(self.scored, "ueba_score") >= MEDIUM))

    def budgets(self, judge: Judge | None = None, budgets: Sequence[float] = BUDGETS) -> pa.Table:
        """Per `budget`: `user_days` that pass 0.70, their rate `per_1000`, `alerts` and `alerts_per_day`.

        Each is a replay, so repeats and exceptions are removed as they would have been. A judge adds its alert figures.
        """
        own, days, lines = self.model.report["budget"], UserDays(self.scored), []
        for budget in sorted({own, *budgets}):
            self._progress(f"Replaying with a budget of {budget:g}")
            scored = self.scored if budget == own else self._engine.score(self._rows, self._name, budget=budget).rows
            passing = int((days.highest(scored, numbers(scored, "ueba_score")) >= MEDIUM).sum())
            alerts = numbers(scored, "ueba_alert") == 1
            lines.append(
                {
                    "budget": float(budget),
                    "user_days": passing,
                    "per_1000": 1000 * passing / len(days),
                    "alerts": int(alerts.sum()),
                    "alerts_per_day": alerts.sum() / calendar_days(scored),
                    **(judge.alert_figures(scored, alerts) if judge else {}),
                }
            )
        return pa.Table.from_pylist(lines)

    @cached_property
    def mixture(self) -> Mixture | None:
        """None if no synthetic attack suits the rows."""
        fields = [signal.name for signal in self.model.observer.signals]
        attacks = attacks_for(self._rows, fields if self.model.level == "table" else ["bytes_transferred"])
        return plant(self._rows, attacks) if attacks else None

    def detection(self, flag_rate: float | None = None, steps: int = STEPS) -> pa.Table | None:
        """Detection against intensity: at 0.70, or at the threshold that flags this share of the held-out rows."""
        if not self.mixture:
            return None
        scores = numbers(self.scored, "ueba_score")
        threshold = MEDIUM if flag_rate is None else np.nextafter(np.nanquantile(scores, 1 - flag_rate), 1)
        done = count()

        def score(rows: pa.Table) -> np.ndarray:
            self._progress(f"Mixing attacks into ordinary rows, λ = {next(done) / steps:.2f}")
            return numbers(self._engine.score(rows, self._name).rows, "ueba_score")

        return detection_by_intensity(self.mixture, score, float(threshold), steps)

    def residual_views(self) -> ResidualViews | None:
        """The mixture's rows without and with their whole attacks. None without an autoencoder or enough users."""
        if not self.mixture or "autoencoder" not in self.model.scorer.detectors:
            return None
        if 2 * len(self.mixture.rows) < FEWEST_POINTS:
            return None
        self._progress("Mapping inputs and residuals")
        attacks = self.mixture.attacks
        before, after = (self._engine.residuals(self.mixture.at(intensity), self._name) for intensity in (0, 1))
        names = [ORDINARY] * len(attacks) + [attack.name for attack in attacks]
        heat = heat_map(before.features, np.vstack([before.residuals, after.residuals]), names)
        kinds = pa.array([ORDINARY] * len(attacks) + [attack.kind for attack in attacks[:_ATTACKS_ON_MAPS]])

        def layout(ordinary: np.ndarray, attacked: np.ndarray) -> pa.Table:
            points = tsne(np.vstack([ordinary, attacked[:_ATTACKS_ON_MAPS]]), np.zeros(len(kinds)))
            return points.append_column("kind", kinds.take(points["row"]))

        return ResidualViews(layout(before.inputs, after.inputs), layout(before.residuals, after.residuals), heat)

"""The page of `ueba evaluate`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.console.charts import Axis, Chart, around
from ueba.console.figures import Table
from ueba.console.pages import write_page
from ueba.evaluation.experiments import ORDINARY, Experiments
from ueba.evaluation.intensity import intensity_needed
from ueba.notes import Notes

QUARTERS = (0, 0.25, 0.5, 0.75, 1)


def write_evaluation(
    path: str, summary: str, budget: str, tables: Sequence[Table], experiments: Experiments, notes: Notes
) -> None:
    """`budget` says what a budget is, for the first of the `tables`."""
    curves, views = experiments.detection(), experiments.residual_views()
    values: dict[str, Any] = {"intensity": None, "maps": None}
    if curves and experiments.mixture:
        attacks = experiments.mixture.attacks
        kinds: dict[str, list[str]] = {}
        for name, kind in {attack.name: attack.kind for attack in attacks}.items():
            kinds.setdefault(kind, []).append(name)
        styles = {ORDINARY: "plain", **{kind: f"s{place}" for place, kind in enumerate(kinds)}, "all": "all"}
        values.update(
            intensity=_curves(curves, styles), needed=intensity_needed(curves), kinds=kinds, trials=len(attacks)
        )
        if views:
            maps = [_map("Inputs", views.inputs, styles), _map("Residuals", views.residuals, styles)]
            values.update(maps=maps, **_heat(views.heat))
    write_page(path, "evaluation.html", notes, summary=summary, budget=budget, tables=tables, **values)


def _by_kind(table: pa.Table, styles: dict[str, str], chart: Chart, draw: Any, x: str, y: str) -> Chart:
    kinds = np.array(table["kind"].to_pylist())
    for kind, style in styles.items():
        if kind in kinds:
            draw(table[x].to_numpy()[kinds == kind], table[y].to_numpy()[kinds == kind], style)
            chart.legend.append((style, kind))
    return chart


def _curves(curves: pa.Table, styles: dict[str, str]) -> Chart:
    x = Axis(0, 1, [(tick, f"λ = {tick:g}") for tick in QUARTERS])
    y = Axis(0, 1, [(tick, f"{tick:.0%}") for tick in QUARTERS])
    chart = Chart("Share of trials that score 0.70 or more", x, y, height=280)
    return _by_kind(curves, styles, chart, chart.line, "intensity", "detected")


def _map(title: str, points: pa.Table, styles: dict[str, str]) -> Chart:
    chart = Chart(title, around(points["x"].to_numpy()), around(points["y"].to_numpy()), height=360)
    return _by_kind(points, styles, chart, chart.dots, "x", "y")


def _heat(cells: pa.Table) -> dict[str, Any]:
    """Residuals span orders of magnitude, so the depth of colour follows their logarithm."""
    labels, features = (cells[name].unique().to_pylist() for name in ("label", "feature"))
    residuals = cells["residual"].to_numpy().reshape(len(labels), len(features))
    depths = np.log1p(residuals) / (np.log1p(residuals.max()) or 1)
    return {"features": features, "heat": [(label, zip(*row)) for label, *row in zip(labels, residuals, depths)]}

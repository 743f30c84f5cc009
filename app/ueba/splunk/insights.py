"""The dashboards' panels that plain SPL cannot work out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ueba.errors import InputError
from ueba.options import Option, one_of
from ueba.splunk.command import Buffered
from ueba.splunk.site import load_declarations

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from ueba.engine import Residuals

HEAT_ROWS = 10
HEAT_FEATURES = 8


class Insights(Buffered):
    """Summarises scored rows for the dashboards, and changes nothing.

    budgets counts what other budgets would have raised. firsts lists what each user met for the first time.
    map places the autoencoder's inputs and residuals by t-SNE. heat shows the residuals of the most unusual rows.
    """

    OPTIONS = (Option("view", one_of("budgets", "firsts", "map", "heat"), "The summary to give.", required=True),)
    EXAMPLE = "`ueba_scores(live)` | uebainsights view=budgets"

    def process(self, rows: pa.Table) -> pa.Table:
        views = {"budgets": self._budgets, "firsts": self._firsts, "map": self._map, "heat": self._heat}
        return views[self.options["view"]](rows)

    def _budgets(self, rows: pa.Table) -> pa.Table:
        from ueba.evaluation.budgets import passing_per_budget

        return passing_per_budget(rows)

    def _firsts(self, rows: pa.Table) -> pa.Table:
        from ueba.splunk.firsts import first_seen
        from ueba.splunk.packing import newest

        return first_seen(newest(rows), list(load_declarations(self.search).fields))

    def _map(self, rows: pa.Table) -> pa.Table:
        from ueba.evaluation.residuals import tsne

        scores, found = self._residuals(rows)
        inputs, residuals = tsne(found.inputs, scores), tsne(found.residuals, scores)
        points = rows.select(["_time", "user", "ueba_severity"]).take(inputs["row"])
        for name, places in (("input", inputs), ("residual", residuals)):
            points = points.append_column(f"{name}_x", places["x"]).append_column(f"{name}_y", places["y"])
        return points

    def _heat(self, rows: pa.Table) -> pa.Table:
        from ueba.evaluation.residuals import heat_map

        scores, found = self._residuals(rows)
        worst = (-scores).argsort(kind="stable")[:HEAT_ROWS]
        cells = heat_map(found.features, found.residuals[worst], worst.astype(str).tolist(), HEAT_FEATURES)
        sizes = cells["residual"].to_numpy().reshape(len(worst), -1).round(2)
        table = rows.select(["_time", "user"]).take(worst)
        for feature, column in zip(cells["feature"].to_pylist(), sizes.T):
            table = table.append_column(feature, [column])
        return table

    def _residuals(self, rows: pa.Table) -> tuple[np.ndarray, Residuals]:
        """The rows' stored scores, and their residuals under the version in use of the model that scored them."""
        from ueba.arrays.columns import coded, numbers, texts
        from ueba.engine import Engine
        from ueba.evaluation.days import require_scores

        require_scores(rows, "ueba_score", "ueba_severity", "ueba_model")
        _, versions = coded(texts(rows, "ueba_model"))
        models = sorted({version.partition(":")[0] for version in versions})
        if len(models) != 1:
            raise InputError(
                f"The rows were scored by {' and '.join(models) or 'no model'}; give the rows of one model."
            )
        engine = Engine(self.search.store_for(models[0]), self.notes)
        return numbers(rows, "ueba_score"), engine.residuals(rows, models[0])

"""The baseline for `uebaexplain`: an SDK command that names three features by shap's tree explainer."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import shap
from splunklib.searchcommands import Configuration, EventingCommand, Option, dispatch


@Configuration(required_fields=["*"])
class ForestExplain(EventingCommand):
    forest = Option(require=True)

    def transform(self, records: Iterable[dict]) -> Iterator[dict]:
        rows = list(records)
        x = np.array([[float(row[name] or 0) for name in self.fieldnames] for row in rows])
        values = shap.TreeExplainer(pickle.loads(Path(self.forest).read_bytes())).shap_values(x)
        for row, order in zip(rows, values.argsort()):  # They add up to a path length, and short paths are odd.
            yield {**row, "feature": [self.fieldnames[column] for column in order[:3]]}


dispatch(ForestExplain, module_name=__name__)

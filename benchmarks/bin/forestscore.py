"""The baseline for `uebascore`: an SDK command with pandas and one scikit-learn forest per user, batched by user."""

import pickle
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from splunklib.searchcommands import Configuration, EventingCommand, Option, dispatch


@Configuration(required_fields=["*"])
class ForestScore(EventingCommand):
    forests = Option(require=True)

    def prepare(self) -> None:
        self.waiting: list[dict] = []

    def transform(self, records: Iterable[dict]) -> Iterable[dict]:
        self.waiting += records
        if not self._finished:  # So that each forest is loaded and called once.
            return []
        rows = pd.DataFrame(self.waiting, columns=["user", *self.fieldnames])
        x = rows[self.fieldnames].replace("", "0").astype(float).to_numpy()
        for user, places in rows.groupby("user").indices.items():
            forest = pickle.loads(Path(self.forests, user).read_bytes())
            for place, score in zip(places, forest.decision_function(x[places]).tolist()):
                self.waiting[place]["score"] = 0.5 - score
        return self.waiting


dispatch(ForestScore, module_name=__name__)

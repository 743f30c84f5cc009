"""The models in the store, from the search bar."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ueba.errors import OptionError
from ueba.options import COUNT, NAME, TEXT, Option, one_of
from ueba.splunk import APP
from ueba.splunk.command import Generating, table_of
from ueba.splunk.search import MANAGE

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.store.base import Bundle


class Models(Generating):
    """Lists, inspects, rolls back, deletes, exports and imports models.

    All but the first two need the role ueba_admin. Changing a model takes the id of its version in use, so that a
    reloaded page changes nothing. Archives are NAME.zip in $SPLUNK_HOME/var/run/ueba.
    """

    OPTIONS = (
        Option("action", one_of("list", "inspect", "rollback", "delete", "export", "import"), "What to do.", "list"),
        Option("model", NAME, "The model's name."),
        Option("version", COUNT, "The version to inspect, export or go back to."),
        Option("id", TEXT, "The id of the version in use, as listed."),
        Option("checkpoint", NAME, "Delete only this checkpoint."),
        Option("archive", NAME, "The archive's name without .zip. The default is the model's."),
    )
    EXAMPLE = "| uebamodels action=inspect model=windows"

    def start(self) -> None:
        if (action := self.options["action"]) not in ("list", "inspect"):
            self.search.require(MANAGE, f"{action} a model".replace("rollback", "roll back"))

    def generate(self) -> pa.Table:
        if self.options["action"] == "list":
            return self._list()
        if self.options["action"] == "inspect":
            from ueba.model.training import report_rows

            return report_rows(self._chosen())
        actions = {"rollback": self._roll_back, "delete": self._delete, "export": self._export, "import": self._import}
        return table_of([{"model": self.given("model"), "message": actions[self.options["action"]]()}])

    def _list(self) -> pa.Table:
        from ueba.store.listing import version_rows

        return table_of(version_rows(self.search.store, self.options["model"]))

    def _roll_back(self) -> str:
        bundle = self.search.store.rollback(self._confirmed(), self.options["version"])
        return f"Version {bundle.version} is in use."

    def _delete(self) -> str:
        if checkpoint := self.options["checkpoint"]:
            self.search.store.delete_checkpoint(self._confirmed(), checkpoint)
            return f"Deleted the checkpoint {checkpoint}."
        self.search.store.delete(self._confirmed())
        return "Deleted every version and checkpoint."

    def _export(self) -> str:
        from ueba.model.archive import export_model

        bundle, archive = self._chosen(), self._archive()
        archive.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        export_model(bundle, archive)
        return f"Wrote version {bundle.version} to {archive}."

    def _import(self) -> str:
        from ueba.model.archive import import_model

        model = self.given("model")
        if model in self.search.store.models():
            self._confirmed()
        return f"Version {import_model(self.search.store, self._archive(), model).version} is in use."

    def _chosen(self) -> Bundle:
        return self.search.store.open(self.given("model"), self.options["version"])

    def _confirmed(self) -> str:
        from ueba.store.listing import version_rows

        model = self.given("model")
        # If the version in use is damaged, none is marked, and there is no id to ask for.
        in_use = [row["id"] for row in version_rows(self.search.store, model) if row["current"]]
        if in_use and in_use != [self.options["id"]]:
            raise OptionError(
                f"The id of the version of {model} in use was not given; to go ahead, add id={in_use[0]}."
            )
        return model

    def _archive(self) -> Path:
        """A search names no path, so it can neither read nor overwrite another file."""
        if not (home := os.environ.get("SPLUNK_HOME")):
            raise OptionError("SPLUNK_HOME is not set, so archives have no folder; use `ueba models` instead.")
        return Path(home, "var", "run", APP, f"{self.options['archive'] or self.given('model')}.zip")

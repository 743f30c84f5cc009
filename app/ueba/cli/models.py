"""`ueba models`: look at stored models, roll them back, delete them, and move them between stores."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from datetime import datetime, timezone
from typing import Any

from ueba.cli.arguments import Parser, Subparsers, add_command
from ueba.cli.tables import print_table
from ueba.errors import OptionError
from ueba.notes import Notes
from ueba.options import MODEL
from ueba.store.base import Bundle, Store
from ueba.store.listing import version_rows
from ueba.store.locations import default_store, open_store


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "models", "List, inspect, roll back, delete, export and import models.", _list)
    parser.set_defaults(model=None, store=None)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    def action(name: str, summary: str, run: Any, version: str | None = None) -> Parser:
        command = add_command(actions, name, summary, run)
        command.add_argument(
            "--store", help="A folder, s3://BUCKET/PREFIX or https://SPLUNK:8089, in place of UEBA_HOME."
        )
        if version:
            command.add_argument("model", metavar="MODEL", help=MODEL.help)
            command.add_argument("--version", type=int, help=version)
        return command

    other_version = "A kept version, in place of the one in use."
    listing = action("list", "List the kept versions of every model, or of one.", _list)
    listing.add_argument("model", metavar="MODEL", nargs="?", help="Only this model.")
    action("inspect", "Check a model's files, and print its report and checkpoints as JSON.", _inspect, other_version)
    action("rollback", "Put the previous version back in use.", _rollback, "Put this kept version in use instead.")
    delete = action("delete", "Delete a model with all its versions and checkpoints.", _delete)
    delete.add_argument("model", metavar="MODEL", help=MODEL.help)
    delete.add_argument("--checkpoint", help="Delete only this checkpoint.")
    export = action("export", "Write a model to one archive.", _export, other_version)
    export.add_argument("-o", "--out", required=True, help="The archive to write, such as daily.zip.")
    log = action("log", "Log a model to MLflow, and register it there.", _log, other_version)
    log.add_argument("--experiment", default="ueba", help="The MLflow experiment. Default: ueba.")
    imported = action("import", "Check a model from elsewhere, and publish it as a new version.", _import)
    imported.add_argument("source", metavar="SOURCE", help="An archive, or models:/NAME/VERSION in MLflow.")
    imported.add_argument("--model", help="The name to publish it under, in place of its own.")
    for command in (log, imported):
        command.add_argument("--tracking-uri", help="MLflow's address, in place of MLFLOW_TRACKING_URI.")


def _list(arguments: Namespace, notes: Notes) -> None:
    store = _store(arguments)
    rows = version_rows(store, arguments.model)
    if not rows:
        print(f"There are no models in {store}; make one with `ueba train`.")
        return
    print_table(["Model", "Version", "In use", "Published (UTC)", "Recipe", "Rows", "Users", "MB"], map(_cells, rows))


def _cells(row: dict[str, Any]) -> list[Any]:
    identity = row["model"], row["version"], "yes" if row["current"] else "", _time(row["created"])
    return [*identity, row["recipe"], row["rows"], row["users"], f"{row['bytes'] / 1e6:.1f}"]


def _inspect(arguments: Namespace, notes: Notes) -> None:
    store = _store(arguments)
    bundle = store.open(arguments.model, arguments.version)
    saved = {name: store.checkpoint(bundle.model, name) for name in store.checkpoints(bundle.model)}
    description = {
        "model": bundle.model,
        **_checked(bundle),
        "report": bundle.info.get("report"),
        "checkpoints": {name: _checked(checkpoint) for name, checkpoint in saved.items() if checkpoint},
    }
    print(json.dumps(description, indent=2))


def _rollback(arguments: Namespace, notes: Notes) -> None:
    bundle = _store(arguments).rollback(arguments.model, arguments.version)
    print(f"Version {bundle.version} of {bundle.model} is now in use.")


def _delete(arguments: Namespace, notes: Notes) -> None:
    if arguments.checkpoint is not None:
        _store(arguments).delete_checkpoint(arguments.model, arguments.checkpoint)
        print(f"Deleted the checkpoint {arguments.checkpoint} of {arguments.model}.")
    else:
        _store(arguments).delete(arguments.model)
        print(f"Deleted {arguments.model}, with its versions and checkpoints.")


def _export(arguments: Namespace, notes: Notes) -> None:
    from ueba.model.archive import export_model

    bundle = _store(arguments).open(arguments.model, arguments.version)
    export_model(bundle, arguments.out)
    print(f"Wrote version {bundle.version} of {bundle.model} to {arguments.out}.")


def _log(arguments: Namespace, notes: Notes) -> None:
    from ueba.model.tracking import log_model

    bundle = _store(arguments).open(arguments.model, arguments.version)
    address = log_model(bundle, _tracking_uri(arguments), arguments.experiment)
    print(f"Logged version {bundle.version} of {bundle.model} as {address}")


def _import(arguments: Namespace, notes: Notes) -> None:
    from ueba.model.archive import import_model
    from ueba.model.tracking import load_model

    if arguments.source.startswith("models:"):
        bundle = load_model(_store(arguments), arguments.source, _tracking_uri(arguments), arguments.model)
    else:
        bundle = import_model(_store(arguments), arguments.source, arguments.model)
    print(f"Imported as version {bundle.version} of {bundle.model}, which is now in use.")


def _store(arguments: Namespace) -> Store:
    return open_store(arguments.store) if arguments.store else default_store()


def _tracking_uri(arguments: Namespace) -> str:
    if address := arguments.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI"):
        return address
    raise OptionError("MLflow's address is missing; give --tracking-uri, or set MLFLOW_TRACKING_URI.")


def _checked(bundle: Bundle) -> dict[str, Any]:
    bundle.check()
    return {
        "version": bundle.version,
        "created": _time(bundle.created),
        "files": len(bundle.names),
        "bytes": bundle.size,
    }


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%d %H:%M")

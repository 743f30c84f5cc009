"""Logs a model to MLflow and loads one back. What travels is the archive, so a loaded model is checked like any."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ueba.errors import OptionError, ServiceError
from ueba.model.archive import export_model, import_model
from ueba.store.base import Bundle, Store
from ueba.store.listing import REPORTED

FOLDER, ARCHIVE = "model", "model.zip"


def log_model(bundle: Bundle, tracking_uri: str, experiment: str = "ueba") -> str:
    """Makes a run and a registered version, and returns the version's address, such as models:/daily/4."""
    report = bundle.info.get("report", {})
    with _connected(tracking_uri) as client, tempfile.TemporaryDirectory() as folder:
        export_model(bundle, Path(folder, ARCHIVE))
        existing = client.get_experiment_by_name(experiment)
        experiment_id = existing.experiment_id if existing else client.create_experiment(experiment)
        run = client.create_run(experiment_id, run_name=f"{bundle.model}:{bundle.version}").info
        status = "FAILED"
        try:
            for field in report.keys() & REPORTED:
                client.log_param(run.run_id, field, report[field])
            client.log_dict(run.run_id, report, "report.json")
            client.log_artifacts(run.run_id, folder, FOLDER)
            if not client.search_registered_models(f"name = '{bundle.model}'"):
                client.create_registered_model(bundle.model)
            version = client.create_model_version(bundle.model, f"{run.artifact_uri}/{FOLDER}", run.run_id)
            status = "FINISHED"
        finally:
            client.set_terminated(run.run_id, status)
    return f"models:/{bundle.model}/{version.version}"


def load_model(store: Store, address: str, tracking_uri: str, name: str | None = None) -> Bundle:
    """Imports `models:/NAME/VERSION` or `models:/NAME@ALIAS`."""
    match = re.fullmatch(r"models:/([^/@]+)(?:/(\d+)|@([\w-]+))", address)
    if not match:
        raise OptionError(f"MLflow has no address like {address!r}; give models:/NAME/VERSION or models:/NAME@ALIAS.")
    registered, number, alias = match.groups()
    with tempfile.TemporaryDirectory() as folder:
        with _connected(tracking_uri) as client:
            find = client.get_model_version if number else client.get_model_version_by_alias
            path = client.download_artifacts(find(registered, number or alias).run_id, f"{FOLDER}/{ARCHIVE}", folder)
        return import_model(store, path, name)


@contextmanager
def _connected(tracking_uri: str) -> Iterator[Any]:
    # MLflow reports to its makers, and its S3 client asks a metadata address, unless told otherwise beforehand.
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", AWS_EC2_METADATA_DISABLED="true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # Its own default retries for four minutes.
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    try:
        import mlflow
    except ImportError:
        raise OptionError("MLflow is not installed; run `pip install '.[mlflow]'` in a clone.") from None
    try:
        mlflow.set_tracking_uri(tracking_uri)
        yield mlflow.MlflowClient()
    except (mlflow.MlflowException, OSError) as error:
        # Its messages quote the address, which may hold a password.
        cause = getattr(error, "error_code", type(error).__name__)
        raise ServiceError(
            f"MLflow refused or did not answer ({cause}); check its address, your credentials and the model's name."
        ) from None

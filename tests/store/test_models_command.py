import json
import os
import sys

import pytest

from tests.store.company import score, scores, train
from tests.store.servers import free_port, program, running
from ueba.cli.main import main
from ueba.store.locations import default_store, open_store


@pytest.fixture
def models(capsys):
    def run(*arguments, status=0):
        assert main(["models", *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_list_inspect_rollback_and_delete(models):
    assert "no models" in models()
    for until in (25, 28):
        train(default_store(), until)
    score(default_store(), checkpoint="live").commit()
    assert "Version 1 of m is now in use" in models("rollback", "m")
    assert [line.split()[1] for line in models("list").splitlines() if "yes" in line] == ["1"]
    described = json.loads(models("inspect", "m", "--version", 2))
    assert (described["version"], described["report"]["users"] > 0, list(described["checkpoints"])) == (
        2,
        True,
        ["live"],
    )
    models("delete", "m", "--checkpoint", "", status=2)
    models("delete", "m", "--checkpoint", "live")
    assert (default_store().models(), default_store().checkpoints("m")) == (["m"], [])
    models("delete", "m")
    assert "no model m" in models("inspect", "m", status=1)


def test_export_and_import(models, tmp_path):
    train(default_store())
    models("export", "m", "-o", tmp_path / "m.zip")
    models("import", tmp_path / "m.zip", "--store", tmp_path / "other")
    assert scores(open_store(tmp_path / "other")) == scores(default_store())


def test_mlflow_needs_an_address_and_the_extra(models, monkeypatch):
    monkeypatch.setattr(os, "environ", {"UEBA_HOME": os.environ["UEBA_HOME"]})
    monkeypatch.setitem(sys.modules, "mlflow", None)
    assert "MLFLOW_TRACKING_URI" in models("import", "models:/m/1", status=2)
    assert ".[mlflow]" in models("import", "models:/m/1", "--tracking-uri", "unused", status=2)


@pytest.mark.slow
def test_a_round_trip_through_a_real_mlflow(models, tmp_path, monkeypatch):
    address = f"http://127.0.0.1:{(port := free_port())}"
    settings = {"DISABLE_TELEMETRY": "true", "SERVER_ENABLE_JOB_EXECUTION": "false", "TRACKING_URI": address}
    for name, value in settings.items():
        monkeypatch.setenv(f"MLFLOW_{name}", value)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    mlflow = pytest.importorskip("mlflow")
    options = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///runs.db".split()
    train(default_store())
    with running([program("mlflow", "pip install mlflow"), "server", *options], f"{address}/health", cwd=tmp_path):
        assert [models("log", "m").split()[-1] for _ in range(2)] == ["models:/m/1", "models:/m/2"]
        mlflow.MlflowClient().set_registered_model_alias("m", "live", "2")
        for source in ("models:/m/1", "models:/m@live"):
            models("import", source, "--store", tmp_path / "other")
            assert scores(open_store(tmp_path / "other")) == scores(default_store())
        assert "RESOURCE_DOES_NOT_EXIST" in models("import", "models:/m/9", status=1)
    assert "did not answer" in models("log", "m", status=1)

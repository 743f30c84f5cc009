import os
import shutil
from types import SimpleNamespace

import pytest

from tests.splunk.company import as_rows
from tests.splunk.double.process import run_command
from ueba.simulate.company import Company


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A `home` with the model m, the window rows of its `history`, `later` ones, and an `anomaly` among those."""
    company, home = Company(people=20, days=35, train_days=30, attacks=False), tmp_path_factory.mktemp("trained")
    env = {**os.environ, "UEBA_HOME": str(home)}
    events = [event for event in as_rows(company.events()) if event["activity"] in ("logon", "email_sent", "usb")]
    failure = {"_time": str(company.train_until + 36_000), "user": "sales001", "activity": "logon", "action": "failure"}
    rows = run_command("uebafeatures", rows=[*events, {**failure, "count": "900"}], env=env).rows
    history = [row for row in rows if float(row["_time"]) < company.train_until]
    run_command("uebatrain", ["model=m", "detectors=profile,forest"], history, env=env)
    later = rows[len(history) :]
    anomaly = max(later, key=lambda row: int(row["num_f_logins"]))
    return SimpleNamespace(home=home, history=history, later=later, anomaly=anomaly)


@pytest.fixture
def model(trained, tmp_path, monkeypatch):
    """The same, with a copy of the home as UEBA_HOME."""
    monkeypatch.setenv("UEBA_HOME", str(shutil.copytree(trained.home, tmp_path / "home")))
    return trained

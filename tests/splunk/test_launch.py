"""Starting under a Python that does not fit the package, or that lacks ctypes."""

import json
import os
import shutil
import sys

import pytest

from tests.splunk.double.conf import APP_ROOT
from tests.splunk.double.process import Script, run_command
from tests.splunk.double.syntax import SearchFailedError
from tests.splunk.test_commands import python_with
from ueba.splunk.launch import PLATFORM, PYTHON
from ueba.store.locations import default_store

WITHOUT_CTYPES = python_with("sys.modules.update(_ctypes=None)")


@pytest.mark.parametrize("build", [{"python": "2.7", "platform": PLATFORM}, {"python": PYTHON, "platform": "other"}])
def test_the_wrong_wheels_get_one_message_that_names_the_package(tmp_path, build):
    shutil.copytree(APP_ROOT / "bin", tmp_path / "bin")
    shutil.copytree(APP_ROOT / "app" / "ueba", tmp_path / "lib" / "ueba")
    (tmp_path / "lib" / "build.json").write_text(json.dumps(build))
    bare, remedy = (
        {"root": tmp_path, "python": [sys.executable, "-I", "-S"]},
        f"--python {PYTHON} --platform {PLATFORM}",
    )
    with pytest.raises(SearchFailedError, match=remedy):
        run_command("uebascore", ["model=m"], [], **bare)
    code, log = Script("ueba_slack", "--execute", **bare).end()
    assert (code, remedy in log) == (1, True)


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the add-on's Python is a shell script")
def test_training_moves_to_the_scientific_add_on_without_ctypes(trained, tmp_path, monkeypatch):
    add_on = tmp_path / "etc" / "apps" / f"Splunk_SA_Scientific_Python_{PLATFORM}" / "bin" / PLATFORM
    (add_on / "lib" / f"python{PYTHON}").mkdir(parents=True)
    (add_on / "bin").mkdir()
    # A checkout has no lib/, so the stand-in drops -I -S and finds the wheels in this environment.
    (add_on / "bin" / "python").write_text(
        f'#!/bin/sh\necho "$1 $2" > "{tmp_path}/ran"\nexec "{sys.executable}" "$3"\n'
    )
    (add_on / "bin" / "python").chmod(0o755)
    monkeypatch.setenv("SPLUNK_HOME", str(tmp_path))
    result = run_command("uebatrain", ["model=m", "detectors=profile"], trained.history, python=WITHOUT_CTYPES)
    assert (tmp_path / "ran").read_text() == "-I -S\n"
    assert default_store().models() == ["m"]
    assert not any("ctypes" in text for _, text in result.messages)


def test_with_no_other_python_it_trains_what_it_can_and_says_what_to_install(trained):
    result = run_command("uebatrain", ["model=m", "detectors=profile,forest"], trained.history, python=WITHOUT_CTYPES)
    assert default_store().models() == ["m"]
    assert any(level == "WARN" and "Python for Scientific Computing" in text for level, text in result.messages)


def test_a_configured_python_that_is_missing_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("UEBA_TRAINING_PYTHON", str(tmp_path / "gone"))
    with pytest.raises(SearchFailedError, match="gone, cannot start"):
        run_command("uebatrain", ["model=m"], [], python=WITHOUT_CTYPES)

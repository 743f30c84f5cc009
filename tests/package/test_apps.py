"""The built apps, under bare interpreters and under Splunk's vetting tool. Building needs a package index."""

import json
import os
import shutil
import subprocess
from functools import cache

import pytest

import package
from tests.splunk.double.process import run_command
from tests.store.company import COMPANY
from tests.store.servers import program
from ueba.store.locations import default_store

pytestmark = pytest.mark.slow

WITHOUT_OPTIONAL_MODULES = """
import runpy, sys
class Blocker:
    def find_spec(name, *_):
        if name.lstrip("_") in ("ctypes", "sqlite3", "lzma", "bz2"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Blocker)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    yield cache(lambda python, platform, wheels=True: package.build(python, platform, folder, wheels=wheels))
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=package.PYTHONS)
def app(request, built, tmp_path_factory):
    """Runs a command of the unpacked app, with no site-packages, and returns its rows."""
    python = program(f"python{request.param}", "python.org")
    if subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"{python} does not start")
    folder = tmp_path_factory.mktemp("apps")
    shutil.unpack_archive(built(request.param, "linux_x86_64"), folder)

    def run(name, arguments, rows, *start):
        settings = {"root": folder / "ueba", "env": {"UEBA_HOME": os.environ["UEBA_HOME"]}}
        return run_command(name, arguments.split(), rows, python=[python, "-S", *start], **settings).rows

    yield run
    shutil.rmtree(folder)


def test_the_four_commands_run_and_only_full_training_needs_ctypes(app):
    rows = app("uebafeatures", "", COMPANY.events().to_pylist())
    app("uebatrain", "model=m", rows)
    assert len(default_store().open("m").info["detectors"]) == 5
    rows[-1]["usb_count"] = "500"
    rows[-1]["_time"] = str(int(float(rows[-1]["_time"])) + 86400)
    scored = app("uebascore", "model=m", rows)
    explained = app("uebaexplain", "model=m", scored)
    assert all(0 <= float(row["ueba_score"]) <= 1 for row in scored)
    assert "500" in explained[-1]["ueba_reason"]

    bare = ("-c", WITHOUT_OPTIONAL_MODULES)
    assert app("uebafeatures", "", COMPANY.events()[:500].to_pylist(), *bare)
    assert app("uebascore", "model=m", rows, *bare) == scored
    assert app("uebaexplain", "model=m", scored, *bare) == explained
    app("uebatrain", "model=lean", rows, *bare)
    assert {"profile", "forest", "sequence"} & set(default_store().open("lean").info["detectors"]) == {"profile"}


def failures(archive, tmp_path, *tags):
    command = [program("splunk-appinspect", "pip install splunk-appinspect"), "inspect", archive, "--mode", "precert"]
    report = tmp_path / "report.json"
    subprocess.run([*command, *tags, "--skip-trusted-libraries-update", "--output-file", report], capture_output=True)
    checks = [check for group in json.loads(report.read_text())["reports"][0]["groups"] for check in group["checks"]]
    assert any(check["result"] == "success" for check in checks)
    return {check["name"]: check["messages"] for check in checks if check["result"] in ("failure", "error")}


@pytest.mark.parametrize("platform", package.PLATFORMS)
@pytest.mark.parametrize("python", package.PYTHONS)
def test_appinspect_cloud_checks(built, tmp_path, python, platform):
    """Splunk Cloud takes only the build for 3.13. The other must pass every check but that of its Python."""
    failed = failures(built(python, platform), tmp_path, "--included-tags", "cloud", "--excluded-tags", "ast")
    assert [name for name, messages in failed.items() if python == "3.13" or "3.13" not in str(messages)] == []


@pytest.mark.parametrize("tag", ["ast", "cloud"])
def test_appinspect_on_our_own_code(built, tmp_path, tag):
    assert failures(built("3.13", "linux_x86_64", False), tmp_path, "--included-tags", tag) == {}

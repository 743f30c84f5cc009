"""What package.py puts in the app, short of the libraries."""

import json
import re
import sys
import tarfile

import pytest

import package


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with tarfile.open(package.build("3.13", "linux_x86_64", tmp_path_factory.mktemp("dist"), wheels=False)) as archive:
        yield archive


def test_one_folder_of_plain_files(archive):
    names = set(archive.getnames())
    assert {name.split("/")[0] for name in names} == {"ueba"}
    assert {"ueba/bin/uebascore.py", "ueba/lib/ueba/engine.py", "ueba/lib/ueba/recipes/window.toml"} <= names
    assert {entry.mode for entry in archive if not entry.isdir()} == {0o644}
    assert not [name for name in names if re.search(r"/\.|\.pyc$|/local", name)]


def test_a_build_declares_only_its_own_python(archive):
    for conf in ("commands", "alert_actions"):
        text = archive.extractfile(f"ueba/default/{conf}.conf").read().decode()
        assert set(re.findall(r"python\.required = (.*)", text)) == {"3.13"}
    assert json.load(archive.extractfile("ueba/lib/build.json"))["python"] == "3.13"


@pytest.mark.skipif(sys.version_info < (3, 10), reason="needs sys.stdlib_module_names")
def test_everything_that_the_app_imports_is_bundled(archive):
    sources = (archive.extractfile(entry).read().decode() for entry in archive if entry.name.endswith(".py"))
    statement = re.compile(r"(?m)^ *(?:import (\w+)[\w.]*(?: as \w+)?(?: +#.*)?$|from (\w+)[\w.]* import )")
    imported = {plain or named for source in sources for plain, named in statement.findall(source)}
    outside_splunk = {"botocore", "evtx", "mlflow", "platformdirs"}
    renamed = {"google", "sklearn", "splunklib"}
    assert "numpy" in imported
    assert imported - sys.stdlib_module_names - outside_splunk - renamed <= {"ueba", *package.LIBRARIES}


def test_an_app_too_large_for_splunk_cloud_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(package, "MAX_BYTES", 1000)
    with pytest.raises(SystemExit, match="Splunk Cloud"):
        package.build("3.9", "linux_x86_64", tmp_path, wheels=False)
    assert list(tmp_path.iterdir()) == []

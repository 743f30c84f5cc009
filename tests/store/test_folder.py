import os
import re
from pathlib import Path

import pytest

from ueba.errors import OptionError, StoreError
from ueba.store import folder
from ueba.store.locations import default_store, open_store


def test_ueba_home_is_private_and_made_only_by_writing(tmp_path, monkeypatch):
    monkeypatch.setenv("UEBA_HOME", str(tmp_path / "home"))
    assert default_store().models() == list(tmp_path.iterdir()) == []
    default_store().publish("m", {}, {})
    assert (tmp_path / "home").stat().st_mode & 0o077 == 0


def test_other_schemes_are_not_taken_for_folders():
    with pytest.raises(OptionError, match="give a folder"):
        open_store("gs://bucket")


def test_a_file_in_place_of_the_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="UEBA_HOME"):
        open_store(tmp_path / "file").publish("m", {}, {})


def test_every_path_is_one_that_windows_allows_and_tells_apart(tmp_path):
    store = open_store(tmp_path)
    for name in ("m", "M", "con", "NUL", "com1"):
        store.save_checkpoint(name, name, None, {"a:b?": b"1"}, {})
    paths = list(tmp_path.rglob("*"))
    assert len({str(path).lower() for path in paths}) == len(paths)
    assert not [path for path in paths if re.search(r"(?i)[:?]|^(con|nul|com1)$", path.name)]


def test_windows_waits_for_a_file_that_is_open(tmp_path, monkeypatch):
    refusals, read = [PermissionError()] * 2, Path.read_bytes

    def busy_at_first(path):
        if refusals:
            raise refusals.pop()
        return read(path)

    records = open_store(tmp_path).records("settings")
    records.put("key", {"n": 1})
    monkeypatch.setattr(folder, "WINDOWS", True)
    monkeypatch.setattr(Path, "read_bytes", busy_at_first)
    assert records.get("key") == {"n": 1}


def test_strays_are_ignored_and_abandoned_drafts_removed(tmp_path):
    store = open_store(tmp_path)
    store.publish("m", {}, {})
    for stray in ("models/m/manifests/.DS_Store", "models/m/manifests/backup", ".drafts/old", ".drafts/new"):
        (tmp_path / stray).touch()
    os.utime(tmp_path / ".drafts/old", (0, 0))
    assert store.publish("m", {}, {}).version == 2
    assert [path.name for path in (tmp_path / ".drafts").iterdir()] == ["new"]

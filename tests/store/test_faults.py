"""Failing places, rival processes and damage, through the real engine. Kills are in test_kills."""

import errno
import itertools
import os
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.store.company import days, score, scores, train
from ueba.engine import Engine
from ueba.errors import ConflictError, ModelError, OptionError, StoreError
from ueba.notes import Notes
from ueba.store.base import Store
from ueba.store.kv import KVBackend
from ueba.store.locations import open_store

WRITES = {
    "train": lambda store: train(store, 35, ["profile"]),
    "checkpoint": lambda store: score(store, 35, 38, "live").commit(),
}
# A model is trained once for each of its files.
EACH_WRITE = pytest.mark.parametrize("write", [pytest.param("train", marks=pytest.mark.slow), "checkpoint"])


def prepared(store):
    train(store)
    score(store, 28, 35, "live").commit()
    return store


def state(store):
    return store.open("m").id, store.checkpoint("m", "live").id, scores(store, 38, 40, "live")


@EACH_WRITE
def test_a_disk_that_fills_at_any_file(tmp_path, monkeypatch, write):
    store, sync = prepared(open_store(tmp_path)), os.fsync
    before, files, space_given_back = state(store), sorted(tmp_path.rglob("*")), []

    def sync_until_full(descriptor):
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and next(no_room):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", sync_until_full)
    for room in itertools.count():
        no_room = itertools.chain([False] * room, itertools.repeat(True))
        try:
            WRITES[write](store)
            break
        except StoreError as error:
            assert "free some space" in str(error)
            assert state(store) == before
            space_given_back.append(sorted(tmp_path.rglob("*")) == files)
    assert room > 2 and state(store) != before
    assert all(space_given_back[:-1]), "only a failure at the manifest leaves its files for a later commit"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_read_only_folder_scores_and_refuses_writes():
    with tempfile.TemporaryDirectory() as folder:
        store = prepared(open_store(folder))
        before, user = state(store), os.geteuid()
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o555)
        pending = score(store, 35, 38, "live")
        os.seteuid(user or 65534)  # Permissions do not bind root.
        try:
            assert state(store) == before
            for write in (pending.commit, lambda: store.publish("m", {"a": b"1"}, {}), lambda: store.delete("m")):
                with pytest.raises(StoreError, match=r"cannot be written.*permissions"):
                    write()
        finally:
            os.seteuid(user)
        assert state(store) == before


@EACH_WRITE
def test_a_kv_store_that_fails_after_any_document(kv, write):
    store = prepared(Store(KVBackend(kv.service())))
    before = state(store)
    for saves in itertools.count():
        kv.kv.saves_until_down = saves
        try:
            WRITES[write](store)
            break
        except StoreError as error:
            assert "HTTP 503" in str(error)
        finally:
            kv.kv.saves_until_down = None
        assert state(store) == before
    assert saves > 2 and state(store) != before


def test_two_trainers_leave_two_whole_versions(connect, store):
    with ThreadPoolExecutor(2) as pool:
        bundles = list(pool.map(lambda until: train(connect(), until), (25, 28)))
    assert sorted(bundle.version for bundle in bundles) == [1, 2]
    for bundle in bundles:
        assert store.rollback("m", bundle.version).id == bundle.id
        assert None not in scores(store)


def test_the_second_of_two_scorers_keeps_nothing_and_recovers(connect, store):
    prepared(store)
    expected = scores(store, 35, 42, "live")[-len(days(40, 42)) :]
    first, second = score(connect(), 35, 38, "live"), score(connect(), 38, 40, "live")
    first.commit()
    committed = state(store)
    with pytest.raises(ConflictError, match="checkpoint live"):
        second.commit()
    assert state(store) == committed
    score(store, 38, 40, "live").commit()
    assert scores(store, 40, 42, "live") == expected


@pytest.mark.parametrize("change", [lambda store: train(store, 35), lambda store: store.rollback("m")])
def test_a_scorer_keeps_its_version_through_a_publish_or_rollback(connect, store, monkeypatch, change):
    train(store, 25)
    expected = score(prepared(store), checkpoint="live").rows
    changes, read = [change], store.backend.get

    def change_before_the_first_file(key):
        if "/files/" in key and changes:
            changes.pop()(connect())
        return read(key)

    monkeypatch.setattr(store.backend, "get", change_before_the_first_file)
    engine = Engine(store, Notes())
    scored = engine.score(days(35, 38), "m", "live")
    assert not changes and scored.rows.equals(expected)
    scored.commit()
    assert engine.score(days(38, 40), "m", "live").rows["ueba_model"][0] != expected["ueba_model"][0]


def test_damage_to_any_file_gives_an_error_or_the_same_scores(tmp_path):
    store = prepared(open_store(tmp_path))
    expected, refused = scores(store, checkpoint="live"), 0
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        whole = path.read_bytes()
        middle = len(whole) // 2
        for damaged in (whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
            path.write_bytes(damaged)
            try:
                assert scores(store, checkpoint="live") == expected
            except ModelError as error:
                assert "is damaged" in str(error)
                refused += 1
        path.write_bytes(whole)
    assert refused >= 16


def test_training_again_mends_a_wholly_damaged_model(tmp_path):
    store = open_store(tmp_path)
    train(store)
    expected = scores(store)
    for path in tmp_path.rglob("0*"):
        path.write_bytes(b"")
    assert (train(store).version, scores(store)) == (2, expected)


def test_a_model_name_cannot_lead_outside(tmp_path):
    with pytest.raises(OptionError, match=r"\.\./x"):
        Engine(open_store(tmp_path / "home"), Notes()).train(days(0, 28), "../x", detectors=("profile",))
    assert list(tmp_path.iterdir()) == []

"""What every store does, whatever its backend."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

from ueba.errors import ConflictError, ModelError, OptionError, StoreError
from ueba.store import documents, series
from ueba.store.backend import MAX_VALUE_BYTES


def contents(bundle):
    return {name: bundle.read(name) for name in bundle.names}


def publish(store, times, model="m"):
    return [store.publish(model, {"a": b"%d" % n, "b": b"same"}, {}) for n in range(1, times + 1)]


def versions(store):
    return [bundle.version for bundle in store.versions("m")]


def test_a_model_comes_back_as_published(connect):
    files = {"state/0.arrow": bytes(range(256)), "empty": b"", "../Ünï code": b"x"}
    published = connect().publish("m", files, {"report": {"rows": 3}})
    opened = connect().open("m")
    assert contents(opened) == files
    assert (opened.version, opened.id, opened.info, opened.size) == (1, published.id, {"report": {"rows": 3}}, 257)


def test_a_file_larger_than_any_document(store):
    large = random.Random(0).randbytes(2 * MAX_VALUE_BYTES + 1)
    assert store.publish("m", {"large": large}, {}).read("large") == large


def test_three_versions_are_kept_and_the_rest_collected(store, no_grace):
    publish(store, 5)
    assert versions(store) == [5, 4, 3]
    assert store.open("m", 3).read("a") == b"3"
    assert len(store.backend.keys("models/")) == 3 * 3 + 1, "each has a manifest and two files, and there is one head"
    with pytest.raises(ModelError, match=r"no version 2.*5, 4, 3"):
        store.open("m", 2)


def test_rollback_steps_back_and_numbers_are_never_reused(store, no_grace):
    first, second, _ = publish(store, 3)
    assert (store.rollback("m").id, store.open("m").id) == (second.id, second.id)
    assert store.rollback("m").id == first.id
    with pytest.raises(ModelError, match="no earlier version"):
        store.rollback("m")
    assert store.rollback("m", 3).read("a") == b"3"
    assert store.rollback("m", 2).read("a") == b"2"
    assert store.publish("m", {}, {}).version == 4
    assert store.rollback("m").id == second.id, "version 3 was rejected, so it is passed over"


def test_delete_takes_one_model_and_its_checkpoints(store):
    for model in ("m", "m-2"):
        publish(store, 2, model)
        store.save_checkpoint(model, "c", None, {"a": b"1"}, {})
    store.delete("m")
    assert (store.models(), store.checkpoints("m"), store.checkpoints("m-2")) == (["m-2"], [], ["c"])
    assert store.backend.keys("models/m/") + store.backend.keys("checkpoints/m/") == []
    for action in (store.open, store.versions, store.rollback, store.delete):
        with pytest.raises(ModelError, match=r"no model m in .*m-2"):
            action("m")


def test_names_that_some_file_systems_confuse_stay_apart(store):
    names = ["Daily", "con", "daily", "files", "manifests", "modèle"]
    for name in names:
        store.publish(name, {"a": name.encode()}, {})
    assert store.models() == names
    assert [store.open(name).read("a").decode() for name in names] == names


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "/x", "", ".", "c:x", "a\x00", "x" * 65])
def test_a_name_cannot_be_a_path(store, name, tmp_path):
    for action in (store.open, store.delete, store.rollback, lambda name: store.publish(name, {"a": b""}, {})):
        with pytest.raises(OptionError):
            action(name)
    with pytest.raises(OptionError):
        store.save_checkpoint("m", name, None, {"a": b""}, {})
    assert (store.models(), list(tmp_path.iterdir())) == ([], [])


def test_a_checkpoint_writes_only_what_changed(store):
    assert store.checkpoint("m", "c") is None
    first = store.save_checkpoint("m", "c", None, {"kept": b"1", "changed": b"2", "removed": b"3"}, {})
    before = store.backend.keys("checkpoints/")
    store.save_checkpoint("m", "c", first, {"changed": b"4", "removed": None}, {"cursor": 7})
    second = store.checkpoint("m", "c")
    assert (contents(second), second.info) == ({"kept": b"1", "changed": b"4"}, {"cursor": 7})
    assert len(store.backend.keys("checkpoints/")) == len(before) + 2


def test_a_stale_writer_changes_nothing(store, no_grace):
    stale = current = store.save_checkpoint("m", "c", None, {"a": b"0"}, {})
    for _ in range(3):
        current = store.save_checkpoint("m", "c", current, {"a": b"new"}, {})
    before = store.backend.keys("checkpoints/")
    for base in (stale, None):
        with pytest.raises(ConflictError):
            store.save_checkpoint("m", "c", base, {"a": b"stale"}, {})
    assert store.backend.keys("checkpoints/") == before
    store.delete_checkpoint("m", "c")
    store.save_checkpoint("m", "c", None, {}, {})
    with pytest.raises(ConflictError):
        store.save_checkpoint("m", "c", stale, {}, {})


def test_racing_writers_lose_no_update(connect):
    def count(_):
        store, won = connect(), 0
        for _ in range(10):
            base = store.checkpoint("m", "c")
            with suppress(ConflictError):
                store.save_checkpoint("m", "c", base, {"count": b"|" + (base.read("count") if base else b"")}, {})
                won += 1
        return won

    with ThreadPoolExecutor(4) as pool:
        won = sum(pool.map(count, range(4)))
    assert len(connect().checkpoint("m", "c").read("count")) == won >= 10


def test_racing_trainers_all_publish(connect):
    with ThreadPoolExecutor(4) as pool:
        bundles = list(pool.map(lambda n: connect().publish("m", {"a": b"%d" % n}, {}), range(4)))
    assert sorted(bundle.version for bundle in bundles) == [1, 2, 3, 4]
    assert [bundle.read("a") for bundle in bundles] == [b"0", b"1", b"2", b"3"]


def test_a_reader_outlives_publishing_and_rollback(store):
    (reading,) = publish(store, 1)
    publish(store, 4)
    store.rollback("m")
    assert reading.read("a") == b"1"


def test_frequent_commits_stay_small_and_spare_recent_readers(store, monkeypatch):
    clock = SimpleNamespace(now=1e9, time=lambda: clock.now)
    monkeypatch.setattr(series, "time", clock)
    states = [store.save_checkpoint("m", "c", None, {"still": b"s", "moving": b"0"}, {})]
    for n in range(1, 40):
        clock.now += series.GRACE_SECONDS / 4
        states.append(store.save_checkpoint("m", "c", states[-1], {"moving": b"%d" % n}, {}))
        assert contents(states[max(n - 4, 0)]) == {"still": b"s", "moving": b"%d" % max(n - 4, 0)}
        assert len(store.backend.keys("checkpoints/")) <= 16
    with pytest.raises(ConflictError, match="replaced while"):
        states[0].read("moving")


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"2", b"3")])
@pytest.mark.parametrize("part", ["manifests", "files"])
def test_damage_is_named_and_can_be_mended(store, part, damage):
    publish(store, 2)
    store.save_checkpoint("m", "c", None, {"a": b"2"}, {})
    for prefix in (f"models/m/{part}/", f"checkpoints/m/c/{part}/"):
        key = [key for key, value in store.backend.values(prefix).items() if b"2" in value][-1]
        store.backend.put({key: damage(store.backend.get(key))})
    with pytest.raises(ModelError, match="model m is damaged"):
        store.open("m").check()
    with pytest.raises(ModelError, match="checkpoint c of the model m is damaged"):
        store.checkpoint("m", "c").check()
    assert store.rollback("m").read("a") == b"1"
    with pytest.raises(ModelError):
        store.rollback("m", 2)
    assert publish(store, 1)[0].version > 2
    store.delete_checkpoint("m", "c")
    assert store.checkpoint("m", "c") is None


def test_a_newer_format_is_refused_and_left_alone(store, monkeypatch, no_grace):
    with monkeypatch.context() as later:
        later.setattr(documents, "FORMAT", documents.FORMAT + 1)
        publish(store, 1)
    before = store.backend.values("models/")
    for action in (lambda: store.open("m"), lambda: publish(store, 1)):
        with pytest.raises(StoreError, match="upgrade"):
            action()
    assert store.backend.values("models/") == before


def test_records(connect):
    records, keys = connect().records("feedback"), ["../x", "A", "a", 'q"/?$' * 500]
    assert all(records.insert(key, {"n": 1}) for key in keys)
    assert not records.insert("a", {"n": 2})
    records.put("A", {"n": 3})
    records.delete("../x", "absent")
    assert connect().records("feedback").all() == {"A": {"n": 3}, "a": {"n": 1}, keys[3]: {"n": 1}}
    assert (records.get("a"), records.get("../x"), connect().records("settings").all()) == ({"n": 1}, None, {})
    with pytest.raises(StoreError, match="8 MB"):
        records.put("large", {"text": "x" * MAX_VALUE_BYTES})


def test_one_of_several_inserts_wins(connect):
    with ThreadPoolExecutor(4) as pool:
        won = list(pool.map(lambda n: connect().records("feedback").insert("key", {"n": n}), range(8)))
    assert sum(won) == 1
    assert connect().records("feedback").get("key") == {"n": won.index(True)}


@pytest.mark.parametrize(("commits", "lost"), [(1, 1), (3, 1), (3, 3)])
def test_a_checkpoint_whose_manifest_is_gone_is_damaged_until_it_is_deleted(store, commits, lost):
    saved = None
    for _ in range(commits):
        saved = store.save_checkpoint("m", "live", saved, {"a": b"1"}, {})
    store.backend.delete(store.backend.keys("checkpoints/m/live/manifests/")[-lost:])
    assert store.checkpoints("m") == ["live"]
    for use in (store.checkpoint, lambda *names: store.save_checkpoint(*names, None, {}, {})):
        with pytest.raises(ModelError, match=r"checkpoint live .* is damaged .*manifest is missing.*delete"):
            use("m", "live")
    store.delete_checkpoint("m", "live")
    assert (store.checkpoint("m", "live"), store.backend.keys("checkpoints/")) == (None, [])


def test_files_of_a_second_commit_show_that_manifests_are_gone_where_no_head_was_kept(store):
    first = store.save_checkpoint("m", "live", None, {"a": b"1"}, {})
    store.save_checkpoint("m", "live", first, {"b": b"2"}, {})
    store.backend.delete([key for key in store.backend.keys("checkpoints/") if "/files/" not in key])
    with pytest.raises(ModelError, match="manifest is missing"):
        store.checkpoint("m", "live")


def test_a_model_whose_manifest_is_gone_does_not_fall_back_unasked(store):
    first, _ = (store.publish("m", {"a": data}, {}) for data in (b"1", b"2"))
    store.backend.delete(store.backend.keys("models/m/manifests/")[-1:])
    with pytest.raises(ModelError, match="manifest is missing"):
        store.open("m")
    assert store.rollback("m").id == store.open("m").id == first.id

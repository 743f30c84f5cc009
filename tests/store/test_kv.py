import pytest

from tests.store.kv_double import connect
from tests.store.servers import free_port
from ueba.errors import OptionError, StoreError
from ueba.store.base import Store
from ueba.store.kv import KVBackend
from ueba.store.locations import open_store


@pytest.fixture
def store(kv):
    return Store(KVBackend(kv.service()))


def test_more_than_one_batch_and_one_page(store, kv):
    kv.kv.max_result_rows = 700
    files = {str(n): b"%d" % n for n in range(1500)}
    assert store.publish("m", files, {}).read("1499") == b"1499"
    assert sorted(store.backend.values("models/m/files/").values()) == sorted(files.values())


def test_more_bytes_than_one_batch_or_one_page(store):
    store.publish("m", {"large": bytes(45 * 2**20)}, {})
    assert sum(map(len, store.backend.values("models/m/files/").values())) == 45 * 2**20


def test_a_reader_needs_no_right_to_write(store, kv):
    store.publish("m", {"a": b"1"}, {})
    base = store.save_checkpoint("m", "c", None, {"a": b"2"}, {})
    kv.read_only = {"ueba_models", "ueba_checkpoints"}
    assert (store.open("m").read("a"), store.checkpoint("m", "c").read("a")) == (b"1", b"2")
    assert store.records("feedback").insert("verdict", {})
    with pytest.raises(StoreError, match=r"ueba_checkpoints cannot be written.*403.*role"):
        store.save_checkpoint("m", "c", base, {}, {})


def test_a_missing_collection_is_not_mistaken_for_an_empty_one(store, kv):
    del kv.kv.collections["ueba_feedback"]
    with pytest.raises(StoreError, match=r"ueba_feedback.*install the app"):
        store.records("feedback").get("key")


def test_splunkd_down():
    with pytest.raises(StoreError, match="splunkd is up"):
        Store(KVBackend(connect(free_port()))).checkpoint("m", "c")


def test_a_commit_whose_answer_was_lost_counts(store, kv, monkeypatch):
    answer = kv.answer

    def hang_up_after_inserts(*request):
        status, *rest = answer(*request)
        return None if status == 201 else status, *rest

    monkeypatch.setattr(kv, "answer", hang_up_after_inserts)
    assert store.publish("m", {"a": b"1"}, {}).id == store.open("m").id


def test_from_outside_splunk_with_a_token(store, kv, monkeypatch):
    answer, presented = kv.answer, set()
    monkeypatch.setattr(kv, "answer", lambda *request: presented.add(request[2]["Authorization"]) or answer(*request))
    monkeypatch.delenv("SPLUNK_TOKEN", raising=False)
    with pytest.raises(OptionError, match="SPLUNK_TOKEN"):
        open_store(kv.address)
    monkeypatch.setenv("SPLUNK_TOKEN", "token")
    with pytest.raises(OptionError, match="https://"):
        open_store("http://splunk.example:8089")
    open_store(kv.address).publish("m", {"a": b"1"}, {})
    assert presented == {"Bearer token"}
    assert store.open("m").read("a") == b"1"

"""formats/N is a store as format N wrote it. Never rewrite one: later releases must open them all."""

import shutil
from pathlib import Path

import pytest

from ueba.notify import Finding, Outbox
from ueba.store.documents import FORMAT
from ueba.store.locations import open_store

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_each_format_can_be_read_and_continued(number, tmp_path):
    store = open_store(shutil.copytree(FORMATS / str(number), tmp_path / "store"))
    assert (store.open("Daily").read("graph"), store.open("Daily", 2).info) == (b"first", {"rows": 2})
    assert store.records("feedback").all() == {"f1": {"verdict": "true_positive"}}
    (message,) = Outbox(store.records("outbox"), []).waiting()
    assert Finding(**message["finding"]).user == "ann"
    assert store.publish("Daily", {}, {}).version == 3
    saved = store.save_checkpoint("Daily", "live", store.checkpoint("Daily", "live"), {}, {})
    assert [saved.read(name) for name in saved.names] == [b"2", b"kept"]

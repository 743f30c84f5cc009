"""What each format wrote, which later releases must open: formats/N is a store, and formats/model-N.zip a model.

When the model's format changes, add its file with `python -m tests.store.test_formats`.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.store import company
from ueba import model
from ueba.engine import Engine
from ueba.files.reading import read_table
from ueba.files.writing import write_table
from ueba.notes import Notes
from ueba.notify import Finding, Outbox
from ueba.store.archive import export_model, import_model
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


@pytest.mark.parametrize("number", range(1, model.FORMAT + 1))
def test_a_model_checkpoint_archive_and_rows_of_each_format_still_score(number, tmp_path):
    shutil.unpack_archive(FORMATS / f"model-{number}.zip", tmp_path)
    store, rows = open_store(tmp_path / "store"), read_table([tmp_path / "rows.csv"], Notes())
    import_model(store, tmp_path / "exported.zip", "imported")
    for name, checkpoint in (("m", "live"), ("imported", None)):
        scored = Engine(store, Notes()).score(rows, name, checkpoint)
        assert "own" in scored.rows["ueba_status"].to_pylist()
        assert all(0 <= score <= 1 for score in scored.rows["ueba_score"].to_pylist())
        scored.commit()


def write_model_fixture():
    with tempfile.TemporaryDirectory() as scratch:
        store = open_store(Path(scratch, "store"))
        export_model(company.train(store, detectors=["profile"]), Path(scratch, "exported.zip"))
        store.delete("m")
        company.train(store, detectors=None)
        company.score(store, 28, 35, "live").commit()
        write_table(company.days(35, 38), Path(scratch, "rows.csv"))
        shutil.make_archive(FORMATS / f"model-{model.FORMAT}", "zip", scratch)


if __name__ == "__main__":
    write_model_fixture()

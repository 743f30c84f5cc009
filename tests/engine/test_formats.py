"""formats/N holds models, checkpoints and rows as a release wrote them in format N. Later releases open them all."""

import shutil
from pathlib import Path

import pytest

from tests.engine.support import event, rows_of
from ueba.arrays.columns import numbers, texts
from ueba.engine import Engine
from ueba.files.reading import read_table
from ueba.model.archive import import_model
from ueba.notes import Notes
from ueba.store.locations import open_store

FORMATS = pytest.mark.parametrize("folder", sorted((Path(__file__).parent / "formats").iterdir()), ids=lambda f: f.name)
LEVELS = pytest.mark.parametrize("level", ["window", "event"])


@pytest.fixture
def engine(folder, tmp_path):
    return Engine(open_store(shutil.copytree(folder / "store", tmp_path / "store")), Notes())


@LEVELS
@FORMATS
def test_a_stored_model_continues_from_its_checkpoint(engine, folder, level):
    then = read_table([folder / f"{level}.csv"], Notes())
    for _ in range(2):  # The second reads what the first saved.
        scored = engine.score(then, level, "live")
        scored.commit()
        assert list(numbers(scored.rows, "ueba_score") >= 0.7) == list(numbers(then, "ueba_score") >= 0.7)
        assert (numbers(scored.rows, "ueba_risk") >= 0.9 * numbers(then, "ueba_risk")).all()
        for name in ("ueba_id", "ueba_status"):
            assert texts(scored.rows, name).equals(texts(then, name))
    assert any("500" in reason for reason in engine.explain(then, level)["ueba_reason"].to_pylist())


@LEVELS
@FORMATS
def test_each_users_history_is_kept(engine, level):
    logons = [event(40, "u0", dest="pc0", src="10.0.0.0"), event(40, "u1", dest="pc0", src="10.0.0.0")]
    own, borrowed = engine.explain(engine.score(rows_of(logons, level), level, "live").rows, level).to_pylist()
    assert own["ueba_status"] == "own" and own["ueba_score"] < 0.7
    assert borrowed["ueba_score"] > own["ueba_score"] and "10.0.0.0" in borrowed["ueba_reason"]


@FORMATS
def test_a_stored_archive_is_imported(folder, tmp_path):
    assert import_model(open_store(tmp_path), folder / "event.zip").info["level"] == "event"

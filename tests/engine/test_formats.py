"""formats/N holds models, checkpoints and rows as format N wrote them. Later releases must open them all."""

import shutil
from pathlib import Path

import pytest

from ueba.arrays.columns import numbers, texts
from ueba.engine import Engine
from ueba.files.reading import read_table
from ueba.model.archive import import_model
from ueba.model.stored import FORMAT
from ueba.notes import Notes
from ueba.store.locations import open_store


@pytest.mark.parametrize("level", ["window", "event"])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_model_continues_from_its_checkpoint(number, level, tmp_path):
    folder = Path(__file__).parent / "formats" / str(number)
    engine = Engine(open_store(shutil.copytree(folder / "store", tmp_path / "store")), Notes())
    then = read_table([folder / f"{level}.csv"], Notes())
    scored = engine.score(then, level, "live")
    scored.commit()
    for name in ("ueba_score", "ueba_alert", "ueba_risk"):
        assert numbers(scored.rows, name) == pytest.approx(numbers(then, name), abs=1e-3)
    assert texts(scored.rows, "ueba_id").equals(texts(then, "ueba_id"))
    assert any("500" in reason for reason in engine.explain(then, level)["ueba_reason"].to_pylist())


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_archive_is_imported(number, tmp_path):
    folder = Path(__file__).parent / "formats" / str(number)
    assert import_model(open_store(tmp_path), folder / "event.zip").info["level"] == "event"

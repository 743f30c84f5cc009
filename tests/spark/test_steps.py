import os
import signal
import threading
import time

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.spark.support import assert_same, cli
from ueba.api.progress import Progress
from ueba.errors import ConflictError, InputError, ModelError, StoreError
from ueba.evaluation.days import between
from ueba.files.writing import write_table
from ueba.options import DAY
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.locations import default_store

pytestmark = pytest.mark.slow

COMPANY = Company(40, 45, seed=3, busy_days=[37])
UNTIL = COMPANY.train_until


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(COMPANY.people, "people.csv")


@pytest.fixture(scope="module")
def rows():
    return feature_rows(COMPANY)


@pytest.fixture
def killing(spark, monkeypatch):
    """Kills one of the session's executors when tasks are at work after each of some steps. Gives their ids."""
    from benchmarks.cluster import executors

    killed, tracker = [], spark.sparkContext.statusTracker()

    def kill():
        while not any(
            getattr(tracker.getStageInfo(each), "numCompletedTasks", 0) for each in tracker.getActiveStageIds()
        ):
            time.sleep(0.01)
        killed.append(executors(spark)[0])
        os.kill(killed[-1], signal.SIGKILL)

    def after(*steps):
        def progress(_self, step):
            if step.startswith(steps):
                threading.Thread(target=kill, daemon=True).start()

        monkeypatch.setattr(Progress, "__call__", progress)
        return killed

    return after


@pytest.mark.parametrize("level", ["window", "event"])
def test_run_gives_the_clis_rows(steps, lake, level):
    folder, events = lake(COMPANY.events())
    options = {"people": "people.csv", "level": level, "budget": 5}
    expected = cli("run", folder, out="out.parquet", **options)
    assert_same(steps.run(events, **options), expected)
    alerts = expected.filter(pc.equal(expected["ueba_alert"], 1))
    assert len(alerts) > 3 and alerts["ueba_case"].null_count == 0 and not default_store().models()


@pytest.mark.parametrize("level", ["window", "event"])
def test_killed_executors_change_no_row_and_no_checkpoint(steps, lake, killing, level):
    folder, events = lake(between(COMPANY.events(), end=UNTIL + 10 * DAY))
    options = {"people": "people.csv", "level": level, "detectors": "profile", "budget": 5, "checkpoint": "c"}
    expected = cli("run", folder, out="out.parquet", model="m", train_until=int(UNTIL), **options)
    killed = killing("Making rows", "Learning every user's history", "Scoring")
    found = steps.run(events, model="n", train_until=UNTIL, **options)
    assert len(set(killed)) == 3
    assert_same(found.drop("ueba_model"), expected.drop_columns("ueba_model"))

    write_table(between(feature_rows(COMPANY, level=level), UNTIL + 9 * DAY), "later.parquet")
    ours, theirs = (cli("score", "later.parquet", model=name, checkpoint="c", out="next.parquet") for name in "nm")
    assert ours.drop_columns("ueba_model") == theirs.drop_columns("ueba_model")


def test_spark_and_the_cli_take_turns_with_a_checkpoint_through_a_new_model(steps, lake, rows, monkeypatch, tmp_path):
    options = {"model": "m", "detectors": "profile", "groups": "learned", "budget": 5}
    spans = [(None, UNTIL), (UNTIL, UNTIL + 4 * DAY), (UNTIL + 4 * DAY, UNTIL + 8 * DAY), (UNTIL + 8 * DAY, None)]
    history, *pieces = (between(rows, *span) for span in spans)
    pieces[1] = pieces[1].filter(pc.equal(pieces[1]["user"], pieces[1]["user"][0]))  # Most parts have nothing.
    (folder, frame), pieces, expected = lake(history), list(map(lake, pieces)), []
    with monkeypatch.context() as patch:
        patch.setenv("UEBA_HOME", str(tmp_path / "alone"))
        for number, (piece, _) in enumerate(pieces):
            if number < 2:
                cli("train", folder, **options)
            expected.append(cli("score", piece, model="m", checkpoint="c", out="out.parquet"))

    assert ["model", "m:1"] in map(list, steps.train(frame, **options).collect())
    assert_same(steps.score(pieces[0][1], model="m", checkpoint="c"), expected[0])
    cli("train", folder, **options)
    assert_same(steps.score(pieces[1][1], model="m", checkpoint="c"), expected[1])
    assert cli("score", pieces[2][0], model="m", checkpoint="c", out="out.parquet") == expected[2]


def test_a_sample_is_the_clis_too(steps, lake, rows, monkeypatch):
    monkeypatch.setattr("ueba.model.training.trainer.SAMPLE_CELLS", 40_000)
    folder, frame = lake(between(rows, end=UNTIL))
    cli("train", folder, model="m", detectors="profile")
    steps.train(frame, model="n", detectors="profile")
    ours, theirs = (default_store().open(name).info for name in "nm")
    assert {**ours, "bits": 0} == {**theirs, "bits": 0} and ours["report"]["fitted_users"] < ours["report"]["users"]


def test_a_job_that_fails_leaves_the_checkpoint_and_one_that_is_overtaken_keeps_nothing(steps, lake, rows, monkeypatch):
    from pyspark.errors import AnalysisException

    spans = [(None, UNTIL), (UNTIL, UNTIL + 5 * DAY), (UNTIL + 5 * DAY, None)]
    (history, _), (first, _), (second, frame) = (lake(between(rows, *span)) for span in spans)
    cli("train", history, model="m", detectors="profile")
    cli("score", first, model="m", checkpoint="c", out="out.parquet")
    before = default_store().checkpoint("m", "c")
    with pytest.raises(AnalysisException, match="already exists"):
        steps.score(frame, model="m", checkpoint="c", out=first)
    assert default_store().checkpoint("m", "c").id == before.id

    def overtake(_self, step):
        if step.startswith("Putting"):
            cli("score", second, model="m", checkpoint="c", out="out.parquet")

    monkeypatch.setattr(Progress, "__call__", overtake)
    with pytest.raises(ConflictError):
        steps.score(frame, model="m", checkpoint="c")
    after = default_store().checkpoint("m", "c")
    after.check()
    assert after.sequence == before.sequence + 1


def test_the_result_can_be_made_again_and_that_writes_nothing(steps, spark, lake, rows, tmp_path):
    cli("train", lake(between(rows, end=UNTIL))[0], model="m", detectors="profile")
    scored = steps.score(lake(between(rows, UNTIL))[1], model="m", checkpoint="c", out=tmp_path / "scored")
    stored = default_store().backend.keys("checkpoints/")
    spark.catalog.clearCache()
    assert_same(scored, spark.read.parquet(str(tmp_path / "scored")).toArrow())
    assert default_store().backend.keys("checkpoints/") == stored


def test_masking_and_exclusions_apply(steps, lake, rows):
    folder, events = lake(COMPANY.events())
    excluded = COMPANY.people["user"][0].as_py()
    cli("exclude", excluded, why="asked")
    options = {"people": "people.csv", "detectors": "profile"}
    found = steps.run(events, mask=True, **options)
    assert_same(found, expected := cli("run", folder, "--mask", out="out.parquet", **options))
    assert all(name.startswith("user-") for name in expected["user"].to_pylist())
    assert len(expected["user"].unique()) == len(between(rows, UNTIL)["user"].unique()) - 1


def test_any_numeric_table_even_without_times(steps, lake):
    folder, frame = lake(pa.table({"user": [f"u{n % 2}" for n in range(500)], "load": [n % 97 for n in range(500)]}))
    steps.train(frame, model="n", fields="load", detectors="profile")
    cli("train", folder, model="m", fields="load", detectors="profile")
    expected = cli("score", folder, model="m", out="out.parquet")
    assert_same(steps.score(frame, model="n").drop("ueba_model"), expected.drop_columns("ueba_model"))


def test_an_executors_error_is_ours(steps, lake, rows, monkeypatch):
    folder, frame = lake(between(rows, end=UNTIL))
    with pytest.raises(ModelError, match="no model m"):
        steps.score(frame, model="m")
    with pytest.raises(InputError, match="no rows to train on"):
        steps.train(frame.limit(0), model="m")
    with pytest.raises(InputError, match="Cannot read a Table on Spark"):
        steps.features(rows)
    cli("train", folder, model="m", detectors="profile")
    with pytest.raises(InputError, match="these lack span"):
        steps.score(frame.drop("span"), model="m")
    assert steps.score(frame.limit(0), model="m").select("user", "ueba_score").count() == 0


def test_a_folder_that_the_executors_do_not_share_is_refused(steps, lake, rows, monkeypatch):
    folder, frame = lake(between(rows, end=UNTIL))
    monkeypatch.setenv("UEBA_HOME", "/proc/self/cwd/store")  # Each process has its own.
    with pytest.raises(StoreError, match="use a store that all machines share"):
        steps.train(frame, model="m", detectors="profile")
    assert not default_store().models()
    cli("train", folder, model="m", detectors="profile")
    with pytest.raises(StoreError, match="An executor cannot see"):
        steps.score(frame, model="m")

import os
import subprocess
import sys

import pytest

from tests.spark.support import assert_same, cli
from tests.store.conftest import aws, s3_endpoint  # noqa: F401
from ueba.evaluation.days import between
from ueba.simulate.company import Company
from ueba.simulate.rows import feature_rows
from ueba.store.locations import default_store

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_a_bucket(aws, s3_endpoint, monkeypatch, tmp_path):  # noqa: F811
    pytest.importorskip("pyspark", reason="needs pyspark, of the extra `spark`")
    aws(s3_endpoint)
    monkeypatch.setenv("UEBA_HOME", f"s3://ueba/{tmp_path.name}")
    monkeypatch.chdir(tmp_path)


def test_executors_keep_a_model_and_its_checkpoint_in_s3(steps, spark, lake, monkeypatch):
    settings = {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "BOTO_", "no_proxy"))}
    monkeypatch.setattr(spark.sparkContext, "environment", {**spark.sparkContext.environment, **settings})
    company = Company(20, 30)
    rows = feature_rows(company)
    folder, frame = lake(rows)
    options = {"detectors": "profile", "train_until": int(company.train_until), "checkpoint": "c"}
    expected = cli("run", folder, model="m", out="out.parquet", **options)
    assert_same(steps.run(frame, model="n", **options).drop("ueba_model"), expected.drop_columns("ueba_model"))

    last_days = lake(between(rows, company.train_until))[0]
    ours, theirs = (cli("score", last_days, model=name, checkpoint="c", out="next.parquet") for name in "nm")
    assert ours.drop_columns("ueba_model") == theirs.drop_columns("ueba_model")


def test_a_model_that_is_not_kept_goes_when_the_program_ends():
    program = """
from ueba.spark.engine import SparkReplay
store = SparkReplay._scratch_store(None)
store.publish("scratch", {"one": b"1", "two": b"2"}, {})
print(*store.models())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout == "scratch\n" and not done.stderr
    assert [key for key in default_store().backend.keys("scratch/") if not key.endswith(".probe")] == []

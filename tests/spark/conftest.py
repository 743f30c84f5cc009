from itertools import count

import pytest
from pyarrow import parquet

SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
QUICK = {
    "spark.driver.extraJavaOptions": SHORT_LIVED,
    "spark.executor.extraJavaOptions": SHORT_LIVED,
    "spark.shuffle.io.maxRetries": "0",  # or a lost executor's files are asked for again for 15 seconds
}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    pytest.importorskip("pyspark", reason="needs pyspark, of the extra `spark`, and Java")
    from benchmarks.cluster import local_cluster

    session = local_cluster(tmp_path_factory.mktemp("spark"), **QUICK)
    yield session
    session.stop()


@pytest.fixture
def lake(spark, tmp_path):
    """Writes a table as Parquet, with neighbouring rows in different files, and gives its folder and DataFrame."""
    numbers = count()

    def write(table, files=3):
        folder = tmp_path / f"table{next(numbers)}"
        folder.mkdir()
        for file in range(files):
            parquet.write_table(table.take(list(range(file, len(table), files))), folder / f"{file}.parquet")
        return folder, spark.read.parquet(str(folder))

    return write


@pytest.fixture
def steps(spark):
    import ueba.spark

    return ueba.spark

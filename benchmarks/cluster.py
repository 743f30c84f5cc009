"""A Spark cluster of two executor processes on this machine, for tests and benchmarks. It reads Linux's /proc."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def local_cluster(scratch: Path, **settings: str) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": "local-cluster[2,1,2048]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "FATAL",
        "spark.local.dir": str(scratch),
        "spark.sql.shuffle.partitions": "4",
        "spark.executorEnv.PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        **settings,
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def driver_jvm(spark: SparkSession) -> int:
    return spark.sparkContext._gateway.proc.pid


def executors(spark: SparkSession) -> list[int]:
    """The ids of the processes that this session started as its executors."""
    return [pid for pid in children(driver_jvm(spark)) if "CoarseGrainedExecutorBackend" in status(pid, "cmdline")]


def children(pid: int) -> list[int]:
    threads = (thread.name for thread in Path(f"/proc/{pid}/task").glob("*"))
    return [int(child) for thread in threads for child in status(pid, f"task/{thread}/children").split()]


def status(pid: int, file: str) -> str:
    """Empty if the process has ended."""
    try:
        return Path(f"/proc/{pid}/{file}").read_text()
    except OSError:
        return ""

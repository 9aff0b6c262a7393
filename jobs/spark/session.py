"""The Spark session that all jobs share."""

import atexit
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from elcore.frames import BEFORE_SPARK_4
from elcore.shipping import runs_in_one_process, ship_code
from jobs.spark.gpus import check_gpu_properties
from jobs.spark.jvm import launch_environment
from jobs.spark.versions import check_version

_DEFAULTS = {
    "spark.log.level": "ERROR",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # One row can hold a whole book, so batches are bounded more tightly than Spark would.
    "spark.sql.execution.arrow.maxBytesPerBatch": "8m",
    **({"spark.sql.execution.arrow.maxRecordsPerBatch": "1000"} if BEFORE_SPARK_4 else {}),
    "spark.sql.parquet.columnarReaderBatchSize": "256",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",  # Else each folder of a year costs a task.
    "spark.buffer.pageSize": "4m",  # Else every small sort or join first clears 64 MB.
}


def spark_session(master: str | None = None) -> SparkSession:
    """Return the running session, or start one. Properties that the user gave Spark win over ours."""
    if running := SparkSession.getActiveSession():
        return running
    warnings.filterwarnings("ignore", message=".*pandas.*", module="pyspark")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.update(launch_environment())
    check_version(pyspark.__version__, Path(os.environ["SPARK_HOME"]))
    SparkContext._ensure_initialized()  # Only a running JVM knows what spark-submit and spark-defaults.conf set.
    conf = SparkConf()
    master = master or conf.get("spark.master") or "local[*]"
    conf.setMaster(master)
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if master.startswith("local") else {})).items():
        conf.setIfMissing(key, value)
    if conf.get("spark.app.name") in (None, "pyspark-shell", "driver.py"):
        conf.setAppName("yearmark")
    conf.set("spark.ui.showConsoleProgress", "false")  # Spark takes us for a shell, and its bar garbles a log.
    check_gpu_properties(conf)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    ship_code(spark)
    if not runs_in_one_process(master):
        atexit.register(spark.stop)  # Else executors report the driver's exit as an error.
    if runs_in_one_process(master) and not conf.contains("spark.sql.shuffle.partitions"):
        spark.conf.set("spark.sql.shuffle.partitions", spark.sparkContext.defaultParallelism)
    return spark


@contextmanager
def light_queries(spark: SparkSession) -> Iterator[None]:
    """In local mode, skip the optimizations that take longer than a few queries over ids and hashes do."""
    context = spark.sparkContext
    wanted = {
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
    }
    ours = [key for key in wanted if runs_in_one_process(context.master) and spark.conf.get(key, None) is None]
    for key in ours:
        spark.conf.set(key, wanted[key])
    try:
        yield
    finally:
        for key in ours:
            spark.conf.unset(key)

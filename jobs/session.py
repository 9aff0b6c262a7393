"""The Spark session that all jobs share."""

import os
import sys
import warnings

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from jobs.gpus import check_gpu_properties, check_workers_have_gpus
from jobs.jvm import launch_environment
from jobs.settings.base import SparkSettings

_DEFAULTS = {
    "spark.log.level": "ERROR",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # One row can hold a whole book, so batches are bounded more tightly than Spark would.
    "spark.sql.execution.arrow.maxBytesPerBatch": "8m",
    "spark.sql.parquet.columnarReaderBatchSize": "256",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
}
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
}


def spark_session(settings: SparkSettings) -> SparkSession:
    """Return the running session, or start one. Properties that the user gave Spark win over ours."""
    if running := SparkSession.getActiveSession():
        return running
    warnings.filterwarnings("ignore", message=".*pandas.*", module="pyspark")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.update(launch_environment())
    SparkContext._ensure_initialized()  # Only a running JVM knows what spark-submit and spark-defaults.conf set.
    conf = SparkConf()
    master = settings.master or conf.get("spark.master") or "local[*]"
    conf.setMaster(master)
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if master.startswith("local") else {})).items():
        conf.setIfMissing(key, value)
    if conf.get("spark.app.name") in (None, "pyspark-shell", "driver.py"):
        conf.setAppName("yearmark")
    check_gpu_properties(conf)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    check_workers_have_gpus(spark.sparkContext)
    if not master.startswith("local[") and master != "local":
        from elcore.udf import ship_code

        ship_code(spark.sparkContext)
    return spark

"""The Spark session that all jobs share."""

import os
import sys
import warnings

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from jobs.settings.base import SparkSettings

_DEFAULTS = {
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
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
    os.environ.setdefault("SPARK_DRIVER_MEMORY", "4g")
    os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    SparkContext._ensure_initialized()
    conf = SparkConf()
    master = settings.master or conf.get("spark.master") or "local[*]"
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if master.startswith("local") else {})).items():
        conf.setIfMissing(key, value)
    spark = SparkSession.builder.config(conf=conf).master(master).appName("yearmark").getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark

"""`prepare`: store the JVM classes that jobs load, parsed and verified, in a class-data sharing archive."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from elcore.frames import from_arrow, in_partitions, to_arrow
from jobs.commands.prepare.settings import PrepareSettings
from jobs.commands.shared.summary import Summary
from jobs.spark.jvm import CLASS_ARCHIVE, FLAGS
from jobs.spark.session import spark_session


class PrepareSummary(Summary):
    class_archive: str
    megabytes: int


def run(settings: PrepareSettings) -> PrepareSummary:
    with tempfile.TemporaryDirectory(dir=CLASS_ARCHIVE.parent) as folder:
        classes, archive = Path(folder, "classes.txt"), Path(folder, CLASS_ARCHIVE.name)
        os.environ["SPARK_SUBMIT_OPTS"] = f'{FLAGS} "-XX:DumpLoadedClassList={classes}"'
        spark = spark_session("local[1]")
        _exercise(spark, f"file://{folder}/table")
        jvm: Any = spark.sparkContext._jvm
        java, class_path = (jvm.System.getProperty(name) for name in ("java.home", "java.class.path"))
        spark.stop()
        complete = Path(folder, "complete.txt")  # The JVM is still writing the last line.
        complete.write_bytes(classes.read_bytes().rpartition(b"\n")[0] + b"\n")
        options = ["-XX:+UseSerialGC", f"-XX:SharedClassListFile={complete}", f"-XX:SharedArchiveFile={archive}"]
        dump = subprocess.run([f"{java}/bin/java", "-Xshare:dump", *options, "-cp", class_path], capture_output=True)
        if dump.returncode:
            raise OSError(f"Java could not archive its classes: {dump.stdout[-500:].decode(errors='replace')}")
        archive.replace(CLASS_ARCHIVE)
    return PrepareSummary(class_archive=str(CLASS_ARCHIVE), megabytes=CLASS_ARCHIVE.stat().st_size // 10**6)


def _exercise(spark: SparkSession, table: str) -> None:
    """Use the parts of Spark that the jobs use."""
    rows = spark.range(4).selectExpr("id % 2 AS key", "cast(id AS string) AS text", "array(struct(id, 1f)) AS items")
    rows = rows.mapInArrow(lambda batches: batches, rows.schema).persist(StorageLevel.DISK_ONLY)
    keys = from_arrow(spark, pa.table({"key": [0, 1]}))
    ranked = rows.join(F.broadcast(keys), "key").selectExpr("*", "max(struct(text)) OVER (PARTITION BY key) AS last")
    in_partitions(ranked, 2, F.size("items")).write.partitionBy("key").parquet(table)
    both = spark.read.parquet(table).unionByName(rows, allowMissingColumns=True)
    both.groupBy("key").agg(F.collect_set("text"), F.sum(F.size("items.id"))).collect()
    to_arrow(both.groupBy("key").count().orderBy("key"))

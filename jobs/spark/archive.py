"""Read an archive on Spark: the driver lists and plans, the executors parse."""

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from elcore.formats.records import ArchiveFile
from elcore.formats.tasks import SCHEMA, Batches, ReadTask, TaskReader, plan_tasks, read_task
from jobs.storage.listing import ArchiveSource, list_files, opener_for


def read_archive(spark: SparkSession, settings: ArchiveSource, files: Sequence[ArchiveFile] | None = None) -> DataFrame:
    """Return the columns of `SCHEMA`: a row for each row of the files.

    `reason` is null for a document. Partitions hold about as much text each.
    """
    return map_archive(spark, settings, iter, from_arrow_schema(SCHEMA), files)


def map_archive(
    spark: SparkSession,
    settings: ArchiveSource,
    work: Callable[[Batches], Batches],
    schema: StructType | str,
    files: Sequence[ArchiveFile] | None = None,
    read: ReadTask = read_task,
) -> DataFrame:
    """Like `read_archive(...).mapInArrow(work, schema)`, but in one Python worker, so text never passes the JVM."""
    files = list_files(spark, settings) if files is None else files
    options = settings.read_options()
    tasks = plan_tasks(files, options, spark.sparkContext.defaultParallelism)
    opener = opener_for(files, for_executors=True)
    numbers = spark.range(len(tasks), numPartitions=max(1, len(tasks)))
    return numbers.mapInArrow(TaskReader(tasks, options, opener, work, read), schema)

"""Read an archive on Spark: the driver lists and plans, the executors parse."""

import posixpath
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import groupby

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from elcore.formats.records import ArchiveFile
from elcore.formats.tasks import SCHEMA, Batches, ReadTask, TaskReader, plan_tasks, read_table_rows, read_task
from jobs.storage import is_table
from jobs.storage.listing import ArchiveSource, list_files, opener_for
from jobs.storage.table_archive import rows_of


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
    """Like `read_archive(...).mapInArrow(work, schema)`, but in one Python worker, so text never passes the JVM.

    Another `read` than the usual one is for files, and leaves tables out.
    """
    files = list_files(spark, settings) if files is None else files
    options, n_cores = settings.read_options(), spark.sparkContext.defaultParallelism
    parts = sorted(file for file in files if is_table(file.path)) if read is read_task else []
    files = [file for file in files if not is_table(file.path)]
    frames = []
    for table, of_table in groupby(parts, lambda part: posixpath.dirname(part.path)):
        wanted = list(of_table)
        n_tasks = len(plan_tasks(wanted, options, n_cores))
        rows = rows_of(spark, table, [part.path for part in wanted], options, n_tasks)
        frames.append(rows.mapInArrow(partial(read_table_rows, options, work), schema))
    if files or not frames:
        tasks = plan_tasks(files, options, n_cores)
        reader = TaskReader(tasks, options, opener_for(files, for_executors=True), work, read)
        frames.append(spark.range(len(tasks), numPartitions=max(1, len(tasks))).mapInArrow(reader, schema))
    return reduce(lambda first, other: first.union(other), frames)

"""A table of Spark's catalog as an archive. Its rows are grouped into parts, which stand in for files.

A part holds the rows whose dates show one year. Its `modified` is a hash of their content, which Spark works out
without Python, so that a night parses only the parts that changed.
"""

import io
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from elcore.arrow_files import parquet_bytes
from elcore.errors import InputError
from elcore.formats.dates import DATE_NAME
from elcore.formats.listing import FILES, Listing
from elcore.formats.names import Names
from elcore.formats.probe import PROBED_ROWS, check_start
from elcore.formats.records import ArchiveFile, ReadOptions
from elcore.formats.rows.parquet_rows import columns_with
from elcore.frames import to_arrow
from jobs.storage import TABLE

_DIGEST = f"cast(pmod(sum(cast(position AS decimal(38))), {2**62}) AS long) AS modified"


def list_parts(spark: SparkSession, archive: str, options: ReadOptions) -> Listing:
    """Return a table's parts, after a check of its first rows. Raise InputError if it has none."""
    _probe(_table(spark, archive), archive, options)
    rows = _rows(spark, archive, options).groupBy(F.col("source").alias("path"))
    parts = to_arrow(rows.agg(F.sum(F.octet_length("content")).alias("size"), F.expr(_DIGEST)))
    if not len(parts):
        raise InputError(f"{archive}: has no rows. Check --archive.")
    parts = parts.append_column("pages", pa.nulls(len(parts), FILES.field("pages").type))
    return Listing(parts.cast(FILES).sort_by("path"), Names({archive: ""}))


def rows_of(spark: SparkSession, archive: str, parts: Sequence[str], options: ReadOptions, n_tasks: int) -> DataFrame:
    """Return the different rows of these parts: `fields`, with the columns that are read, `source` and `position`."""
    rows = _rows(spark, archive, options).where(F.col("source").isin(list(parts)))
    rows = rows.withColumn("content", F.expr("xxhash64(1, content)")).repartition(n_tasks, "position")
    return rows.dropDuplicates(["position", "content"]).drop("content")


def _probe(table: DataFrame, archive: str, options: ReadOptions) -> None:
    """Check the first rows as if they were a file. Of the other columns, which may hold scans, only the name counts."""
    wanted = {*columns_with(table.columns, options.fields), *filter(DATE_NAME.search, table.columns)}
    columns = [_column(name) if name in wanted else F.lit("").alias(name) for name in table.columns]
    content = parquet_bytes(to_arrow(table.select(*columns).limit(PROBED_ROWS)))
    as_file = ArchiveFile(archive, len(content), 0, "")
    check_start([as_file], replace(options, archive_format="parquet"), lambda _: io.BytesIO(content))


def _rows(spark: SparkSession, archive: str, options: ReadOptions) -> DataFrame:
    """A table's rows have no order, so a row's position is a hash of its content."""
    table = _table(spark, archive)
    columns = map(_column, columns_with(table.columns, options.fields))
    dates = map(_column, columns_with(table.columns, [options.date_field]))
    year = F.regexp_extract(F.concat_ws(" ", *(date.cast("string") for date in dates)), r"(1[5-9]|20)\d\d", 0)
    part = F.concat(F.lit(f"{archive}/"), F.when(year != "", year).otherwise("other"))
    rows = table.select(F.struct(*columns).alias("fields"), part.alias("source"))
    rows = rows.withColumn("content", F.to_json("fields", {"timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS"}))
    return rows.withColumn("position", F.expr("shiftrightunsigned(xxhash64(content), 1)"))


def _table(spark: SparkSession, archive: str) -> DataFrame:
    try:
        return spark.table(archive.removeprefix(TABLE))
    except AnalysisException as error:
        raise InputError(f"{archive}: {str(error).strip().splitlines()[0]}") from None


def _column(name: str) -> Column:
    return F.col(f"`{name.replace('`', '``')}`")

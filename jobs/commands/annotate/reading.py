"""Read: turn files into rows on the executors' disks, and into new entries for the ledger."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.formats.listing import Listing
from elcore.formats.records import UNREADABLE, ArchiveFile, storable
from elcore.formats.text_hashes import MEASURED, measure_texts
from elcore.frames import to_arrow
from jobs.annotations.ledger import KnownFile, as_table, options_id
from jobs.annotations.years import UNDATED
from jobs.commands.shared.summary import progress
from jobs.spark.archive import map_archive
from jobs.storage.listing import ArchiveSource

_SURVEY = (
    "count_if(reason IS NULL) AS documents",
    "count(reason) AS rejected",
    "collect_set(if(reason IS NULL, NULL, hash(raw))) AS bad_rows",
    f"count_if(startswith(reason, '{UNREADABLE}')) > 0 AS failed",
)


@dataclass(frozen=True)
class Reading:
    """`files` has the ledger's columns, as if each file were seen for the first time. `rows` is None without files."""

    files: pa.Table
    rows: DataFrame | None

    @property
    def documents(self) -> DataFrame:
        assert self.rows is not None
        return self.rows.where("reason IS NULL")

    def plus(self, other: "Reading") -> "Reading":
        files = pa.concat_tables([self.files, other.files])
        if self.rows is None:
            return Reading(files, other.rows)
        return Reading(files, self.rows if other.rows is None else self.rows.union(other.rows))


def read(spark: SparkSession, settings: ArchiveSource, wanted: Listing) -> Reading:
    """Read each of these files once."""
    files = list(wanted.files())
    if not files:
        return Reading(as_table([]), None)
    progress(f"Reading {len(files):,} files")
    rows = map_archive(spark, settings, measure_texts, from_arrow_schema(MEASURED), files)
    rows = rows.selectExpr("*", f"coalesce(year, {UNDATED}) AS y").drop("year").persist(StorageLevel.DISK_ONLY)
    survey = to_arrow(rows.groupBy("source", "y").agg(*map(F.expr, _SURVEY)))
    survey = survey.sort_by([("source", "ascending"), ("y", "ascending")])
    return Reading(as_table(_entries(files, survey, options_id(settings.read_options()))), rows)


def _entries(files: list[ArchiveFile], survey: pa.Table, options: int) -> Iterator[KnownFile]:
    """Both are sorted by path. A file without rows is not in the survey."""
    found = (row for batch in survey.to_batches(8192) for row in batch.to_pylist())
    row = next(found, None)
    for file in files:
        pages = list(map(storable, file.pages))
        entry = KnownFile(storable(file.path), file.size, file.modified, pages or None, options, secrets.randbits(63))
        while row is not None and row["source"] == entry.path:
            if row["documents"]:
                entry.years.append(row["y"])
                entry.documents.append(row["documents"])
            entry.rejected += row["rejected"]
            entry.tolerated += row["bad_rows"]
            entry.failed |= row["failed"]
            row = next(found, None)
        yield entry
    assert row is None, f"{row} comes from no file that was read"

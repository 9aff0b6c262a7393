"""Reading and writing the Parquet files of several years in one Spark job."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type

from elcore.errors import InputError
from elcore.mentions import ANNOTATION
from jobs.annotations.output import KIND, Output
from jobs.annotations.years import UNDATED
from jobs.storage import as_glob, locate
from jobs.storage.publish import read_manifest

TEXT_HASH = "sha2(coalesce(text, ''), 256)"
VERSION_COLUMNS = {"id": "string", "date": "string", "text_hash": "string", "model_id": "string"}
COLUMNS = VERSION_COLUMNS | {column.name: from_arrow_type(column.type).simpleString() for column in ANNOTATION}


@dataclass
class Counts:
    """What a set of annotated documents holds."""

    documents: int = 0
    mentions: int = 0
    tokens: int = 0
    models: set[str] = field(default_factory=set)

    def add(self, other: "Counts") -> None:
        self.documents += other.documents
        self.mentions += other.mentions
        self.tokens += other.tokens
        self.models |= other.models


def read_years(spark: SparkSession, folders: Iterable[str], columns: Mapping[str, str]) -> DataFrame:
    """Read folders whose names end in a year, with that year as `y`."""
    schema = ", ".join(f"{name} {kind}" for name, kind in columns.items())
    year = f"coalesce(try_cast(regexp_extract(_metadata.file_path, '(-?[0-9]+)/[^/]+$') AS int), {UNDATED}) AS y"
    options = {"ignoreMissingFiles": False, "ignoreCorruptFiles": False, "recursiveFileLookup": True}
    return spark.read.schema(schema).options(**options).parquet(*map(as_glob, folders)).selectExpr(year, *columns)


def read_annotations(spark: SparkSession, path: str) -> DataFrame:
    """Return the published documents, with `year` null for those without a date."""
    output = _published(spark, path)
    folders = [output.year_folder(year) for year in output.years()]
    if not folders:
        raise InputError(f"{path}: holds no documents yet. Run yearmark annotate first.")
    return read_years(spark, folders, COLUMNS).selectExpr(*COLUMNS, f"nullif(y, {UNDATED}) AS year")


def read_rejected(spark: SparkSession, path: str) -> DataFrame:
    """Return the rejected rows of all runs."""
    return spark.read.parquet(as_glob(_published(spark, path).rejected))


def _published(spark: SparkSession, path: str) -> Output:
    read_manifest(path, KIND, spark)
    return Output(*locate(path, spark))


def write_years(documents: DataFrame, years: Iterable[int], output: Output) -> dict[int, tuple[str, Counts]]:
    """Write annotated documents to scratch space. Return each year's folder, and what reading it back finds."""
    target = output.scratch()
    documents.select("y", *COLUMNS).write.partitionBy("y").parquet(target)
    written = {year: (f"{target}/y={year}", Counts()) for year in years}
    folders = [folder for folder, _ in written.values()]
    if not all(map(output.fs.exists, folders)):
        raise OSError(f"{output.root}: files written by executors are missing. Use a path that all machines share.")
    totals = map(F.expr, ("count(*)", "sum(size(mentions.start))", "sum(n_tokens)"))
    found = read_years(documents.sparkSession, folders, COLUMNS).groupBy("y", "model_id").agg(*totals)
    for year, model, count, mentions, tokens in found.collect():
        written[year][1].add(Counts(count, mentions, tokens, {model}))
    return written

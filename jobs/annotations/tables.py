"""Reading and writing the Parquet files of several years in one Spark job."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type

from elcore.errors import InputError
from elcore.mentions import ANNOTATION, RULES
from jobs.annotations.output import KIND, Output
from jobs.annotations.years import UNDATED
from jobs.storage import as_glob, locate
from jobs.storage.publish import read_manifest

TEXT_HASH = "sha2(coalesce(text, ''), 256)"
_IDENTITY = {"id": "string", "date": "string", "text_hash": "string", "model_id": "string"}
COLUMNS = _IDENTITY | {column.name: from_arrow_type(column.type).simpleString() for column in ANNOTATION}
OPTIONAL_COLUMNS = {"collection": "string", RULES.name: "array<string>"}
"""Written only where `--collection-field` or `--rules` is used."""
VERSION_COLUMNS = _IDENTITY | {"collection": "string"}
_YEAR_FOLDER = ".*/(?:year=|y=|pieces/)([^/]+)/"
_READ_OPTIONS = {
    "ignoreMissingFiles": "false",
    "ignoreCorruptFiles": "false",
    "recursiveFileLookup": "true",
    "pathGlobFilter": "*.parquet",
}


@dataclass
class Counts:
    """What a set of annotated documents holds."""

    documents: int = 0
    mentions: int = 0
    tokens: int = 0
    models: set[str] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)
    """The optional columns that their files have."""
    rules: Counter[str] = field(default_factory=Counter)
    """How often each rule fired."""

    def add(self, other: "Counts") -> None:
        self.documents += other.documents
        self.mentions += other.mentions
        self.tokens += other.tokens
        self.models |= other.models
        self.columns |= other.columns
        self.rules.update(other.rules)


def read_years(spark: SparkSession, paths: Iterable[str], columns: Mapping[str, str]) -> DataFrame:
    """Read the Parquet files at or under these paths, with the year in their folder's name as `y`."""
    if not (globs := list(map(as_glob, paths))):
        return no_rows(spark, {"y": "int", **columns})
    schema = ", ".join(f"{name} {kind}" for name, kind in columns.items())
    year = f"coalesce(try_cast(regexp_extract(_metadata.file_path, '{_YEAR_FOLDER}') AS int), {UNDATED}) AS y"
    return spark.read.schema(schema).options(**_READ_OPTIONS).parquet(*globs).selectExpr(year, *columns)


def no_rows(spark: SparkSession, columns: Mapping[str, str]) -> DataFrame:
    nulls = ", ".join(f"CAST(NULL AS {kind}) AS {name}" for name, kind in columns.items())
    return spark.sql(f"SELECT {nulls} LIMIT 0")


def read_published(
    spark: SparkSession, output: Output, years: Collection[int], columns: Mapping[str, str] = VERSION_COLUMNS
) -> DataFrame:
    """Return each published document of these years once, also where a user has rearranged the files."""
    published = output.years().keys() & years
    rearranged = output.rearranged_years(published)
    documents = read_years(spark, map(output.year_folder, published - rearranged), columns)
    if not rearranged:
        return documents
    found = read_years(spark, (path for year in rearranged for path in output.year_files(year)), columns)
    return documents.union(found.dropna(subset=["id", "model_id"]).dropDuplicates(["y", "id"]))


def read_annotations(spark: SparkSession, path: str) -> DataFrame:
    """Return the published documents, with `year` null for those without a date."""
    read_manifest(path, KIND, spark)
    output = Output(*locate(path, spark))
    if not (years := output.years()):
        raise InputError(f"{path}: holds no documents yet. Run yearmark annotate first.")
    return read_published(spark, output, years, COLUMNS).selectExpr(*COLUMNS, f"nullif(y, {UNDATED}) AS year")


def write_years(documents: DataFrame, years: Iterable[int], output: Output) -> dict[int, tuple[str, Counts]]:
    """Write annotated documents to scratch space. Return each year's folder, and what reading it back finds."""
    target = output.scratch()
    optional = [name for name in OPTIONAL_COLUMNS if name in documents.columns]
    documents.select("y", *COLUMNS, *optional).write.partitionBy("y").parquet(target)
    written = {year: (f"{target}/y={year}", Counts()) for year in years}
    folders = [folder for folder, _ in written.values()]
    if not all(map(output.fs.exists, folders)):
        raise OSError(f"{output.root}: files written by executors are missing. Use a path that all machines share.")
    totals = map(F.expr, ("count(*)", "sum(size(mentions.start))", "sum(n_tokens)"))
    found = read_years(documents.sparkSession, folders, COLUMNS).groupBy("y", "model_id").agg(*totals)
    for year, model, count, mentions, tokens in found.collect():
        written[year][1].add(Counts(count, mentions, tokens, {model}, set(optional)))
    if RULES.name in optional:
        fired = read_years(documents.sparkSession, folders, OPTIONAL_COLUMNS).select("y", F.explode(RULES.name))
        for year, rule, count in fired.groupBy("y", "col").count().collect():
            written[year][1].rules[rule] = count
    return written

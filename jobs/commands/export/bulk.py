"""An export for the bulk API of OpenSearch and Elasticsearch, whole or as the changes since an earlier one.

part-*.ndjson   the bodies of the requests
mapping.json    the body that creates the index
_indexed/       the id and fingerprint of every document that the index holds once this export has been sent
_manifest.json  for each year, a signature of all that decided its documents
"""

import json
import math
from functools import partial

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.errors import InputError
from jobs.annotations.years import parse_years
from jobs.commands.export.bulk_format import MAPPING, SOURCES, as_sources
from jobs.commands.export.entity_names import EntityNames, hash_names
from jobs.commands.export.parts import write_lines
from jobs.commands.export.settings import ExportSettings
from jobs.commands.export.summary import ExportSummary
from jobs.commands.shared.results import Results
from jobs.storage import as_glob, locate
from jobs.storage.fingerprints import fingerprint
from jobs.storage.publish import read_manifest

_KIND = "bulk export"
_INDEXED = "y int, _id string, fingerprint string"
_FILE_BYTES = 10 << 20  # A server takes 100 MB in one request.
_REQUEST = """
    CASE WHEN source IS NULL THEN to_json(named_struct('delete', struct(_id)))
    ELSE concat(to_json(named_struct('index', struct(_id))), '\\n', source) END AS value"""
_SOURCE_WITH_TEXT = "concat(left(source, length(source) - 1), ',', substr(to_json(struct(text)), 2))"

Signatures = dict[int, str | None]


def write_bulk(settings: ExportSettings, results: Results) -> ExportSummary:
    """Only the years whose signature has changed are read. In those, documents are compared by fingerprint."""
    before, indexed = _earlier(settings, results)
    now = _signatures(settings, results)
    allowed = parse_years(settings.years) if settings.years else before.keys() | now.keys()
    years = [year for year in allowed if now.get(year) is None or before.get(year) != now[year]]
    signatures = {year: each for year, each in before.items() if year not in years} | now
    with results.publishing(settings.out, _KIND, {"years": signatures}) as staging:
        kept, compared = indexed.where(~F.col("y").isin(years)), indexed.where(F.col("y").isin(years))
        current = _sources(settings, results, years).persist(StorageLevel.DISK_ONLY)
        changed = current.join(compared, ["_id", "fingerprint"], "left_anti")
        removed = compared.join(current, "_id", "left_anti").select("y", "_id")
        sent = _with_text(changed, results, years) if settings.with_text else changed
        requests = sent.unionByName(removed, allowMissingColumns=True).persist(StorageLevel.DISK_ONLY)
        try:
            summary = _send(requests, staging, settings.out)
            _record(kept, current, changed.join(requests, "_id", "left_anti"), staging)
            n_changed = changed.count() if settings.with_text else summary.documents
            summary.unchanged = results.documents().count() - n_changed
            summary.expect(n_changed)
        finally:
            requests.unpersist()
            current.unpersist()
        if summary.without_text:  # The next export must look at these years again.
            signatures.update(dict.fromkeys(now.keys() & years))
    return summary


def _signatures(settings: ExportSettings, results: Results) -> Signatures:
    """A year that has lost its manifest has no signature."""
    shared = hash_names(results.kb), settings.max_keywords, settings.with_text
    publications = {year: manifest.get("publication") for year, manifest in results.years.items()}
    return {year: publication and fingerprint((publication, shared)) for year, publication in publications.items()}


def _earlier(settings: ExportSettings, results: Results) -> tuple[Signatures, DataFrame]:
    """Return the signatures and the `_indexed` table of `--since`, or empty ones."""
    spark = results.spark
    if not settings.since:
        return {}, spark.range(0).selectExpr("0 AS y", "'' AS _id", "'' AS fingerprint")
    try:
        manifest = read_manifest(settings.since, _KIND, spark)
    except InputError as error:
        raise InputError(f"{error} --since takes the --out of the last export; leave it out the first time.") from None
    indexed = spark.read.schema(_INDEXED).parquet(as_glob(f"{locate(settings.since, spark)[1]}/_indexed"))
    return {int(year): signature for year, signature in manifest["years"].items()}, indexed


def _sources(settings: ExportSettings, results: Results, years: list[int]) -> DataFrame:
    encode = partial(as_sources, EntityNames.of(results, for_executors=True), settings.max_keywords)
    sources = results.documents(years).mapInArrow(encode, from_arrow_schema(SOURCES))
    return sources.withColumn("fingerprint", F.concat("fingerprint", F.lit("+text" if settings.with_text else "")))


def _with_text(changed: DataFrame, results: Results, years: list[int]) -> DataFrame:
    if not results.years.keys() & years:
        return changed
    return results.with_text(changed, years).withColumn("source", F.expr(_SOURCE_WITH_TEXT)).drop("text")


def _send(requests: DataFrame, folder: str, out: str) -> ExportSummary:
    """Write the mapping and the requests. A row without a `source` is a deletion."""
    measures = "count(source)", "count_if(source IS NULL)", "sum(n_mentions)", "sum(nvl(octet_length(source), 0) + 80)"
    n_documents, n_removed, n_mentions, n_bytes = requests.selectExpr(*measures).collect()[0]
    n_files = 0
    if n_bytes:
        lines = requests.repartition(math.ceil(n_bytes / _FILE_BYTES), "_id").selectExpr(_REQUEST)
        n_files = write_lines(lines, folder, ".ndjson")
    fs, mapping = locate(f"{folder}/mapping.json", requests.sparkSession)
    fs.write(mapping, json.dumps(MAPPING, indent=1).encode())
    return ExportSummary(out=out, documents=n_documents, mentions=n_mentions or 0, removed=n_removed, files=n_files)


def _record(kept: DataFrame, current: DataFrame, unsent: DataFrame, folder: str) -> None:
    """Write `_indexed`. A document that could not be sent has no fingerprint, so that the next export tries again."""
    settled = current.join(unsent, "_id", "left_anti").select(kept.columns)
    indexed = kept.unionByName(settled).unionByName(unsent.select("y", "_id"), allowMissingColumns=True)
    indexed.coalesce(kept.sparkSession.sparkContext.defaultParallelism).write.parquet(f"{folder}/_indexed")

"""`report`: one HTML file that shows what was found."""

import re
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs.annotations.tables import read_rejected
from jobs.commands.report import figures
from jobs.commands.report.page import EXCERPT_CHARACTERS, Content, render
from jobs.commands.report.settings import ReportSettings
from jobs.commands.shared.out_file import FileKind
from jobs.commands.shared.results import Results
from jobs.commands.shared.summary import Summary, progress
from jobs.spark.session import spark_session
from jobs.storage import as_glob, locate
from jobs.storage.publish import read_manifest

_REPORT = FileKind("report", re.compile(rb"\s*<!doctype html>.*?<title>Yearmark: ", re.DOTALL))


class ReportSummary(Summary):
    out: str
    documents: int
    mentions: int
    rejected: int
    drift: list[str]


def run(settings: ReportSettings) -> ReportSummary:
    spark = spark_session(settings.master)
    results = Results(spark, settings)
    with results.writing(_REPORT) as file:
        clusters = _clusters(spark, settings.features) if settings.features else {}
        years = figures.yearly(results.documents)
        rejected = read_rejected(spark, settings.annotations)
        n_rejected = rejected.count()
        content = Content(
            source=settings.annotations.rstrip("/").rpartition("/")[2],
            language=results.language,
            years=years,
            names=figures.top_names(results.documents),
            samples=_samples(results, years),
            rejected=n_rejected,
            reasons=figures.reject_reasons(rejected) if n_rejected else [],
            clusters=clusters,
        )
        file.write(render(content, results.kb).encode())
    return ReportSummary(
        out=settings.out,
        documents=sum(year.documents for year in years),
        mentions=sum(year.mentions for year in years),
        rejected=n_rejected,
        drift=figures.drift_advice(years),
    )


def _samples(results: Results, years: list[figures.Year]) -> list[Any]:
    """Return each sample with the stretch of its text where its mentions start."""
    drawn = figures.sample_documents(results.documents, years).persist()
    try:
        n_drawn = drawn.count()
        origin = F.expr(f"if(mentions[0].start < {EXCERPT_CHARACTERS // 2}, 0, mentions[0].start - 80)")
        texts = results.with_text(F.broadcast(drawn)).withColumn("origin", origin)
        excerpt = F.col("text").substr(F.col("origin") + 1, F.lit(EXCERPT_CHARACTERS)).alias("excerpt")
        samples = texts.select("year", "id", "date", "mentions", "origin", excerpt).collect()
    finally:
        drawn.unpersist()
    if len(samples) < n_drawn:
        progress(f"{n_drawn - len(samples)} of {n_drawn} samples are left out: their text is not in the archive.")
    return sorted(samples, key=lambda sample: (sample.year is None, sample.year, sample.date or "", sample.id))


def _clusters(spark: SparkSession, features: str) -> dict[str, list[tuple[int, list[str]]]]:
    """Return the phrase clusters and the coarsest word clusters, of those that were computed."""
    read_manifest(features, "features", spark)
    fs, folder = locate(features, spark)
    found = {}
    for unit in ("word", "phrase"):
        if fs.exists(f"{folder}/{unit}_clusters"):
            table = spark.read.parquet(as_glob(f"{folder}/{unit}_clusters"))
            if unit == "word":
                table = table.where(F.col("n_clusters") == table.agg(F.min("n_clusters")).collect()[0][0])
            found[unit] = figures.clusters(table.selectExpr("cluster", f"{unit} AS member", "count"))
    return found

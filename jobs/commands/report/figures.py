"""The report's figures, aggregated on Spark. Each result has a bounded size, whatever the size of the archive."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

MAX_NAMES = 500
MAX_SAMPLES = 12
MAX_CLUSTERS = 200
MAX_REASONS = 30
_SPELLINGS = 6
_CLUSTER_WORDS = 12
_SAMPLE_MENTIONS = 200
_MIN_DRIFT_TOKENS = 10_000
_DRIFT_FACTOR = 1.25


@dataclass
class Year:
    """`year` is None for the undated documents. A rate is None where there is nothing to divide by."""

    year: int | None
    documents: int
    tokens: int
    mentions: int
    linked: int
    unknown_rate: float | None
    confidence: float | None
    nil_rate: float | None


@dataclass
class Name:
    """An entity by its id, or if it is not `linked`, a name by its lower-case spelling."""

    linked: bool
    key: str
    mentions: int
    by_year: dict[int, int] = field(default_factory=dict)
    spellings: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)


def yearly(documents: DataFrame) -> list[Year]:
    """Return the counts and drift signals of each year, the undated last."""
    mentions, linked = "sum(size(mentions))", "sum(size(filter(mentions, m -> m.entity_id IS NOT NULL)))"
    measures = [
        "count(*)",
        "sum(n_tokens)",
        mentions,
        linked,
        "try_divide(sum(n_unknown), sum(n_tokens))",
        f"try_divide(sum(aggregate(mentions, 0D, (total, m) -> total + m.score)), {mentions})",
        f"1 - try_divide({linked}, {mentions})",
    ]
    rows = documents.groupBy("year").agg(*map(F.expr, measures)).collect()
    return sorted((Year(*row) for row in rows), key=lambda each: (each.year is None, each.year))


def drift_advice(years: list[Year]) -> list[str]:
    """Compare the last year with the median of those before it. Years with little text do not count."""
    solid = [year for year in years if year.year is not None and year.tokens >= _MIN_DRIFT_TOKENS and year.mentions]
    signals: list[tuple[str, Any, str]] = [
        ("share of unknown words", lambda year: year.unknown_rate, "Extend the features (features --extend)."),
        ("tagger's doubt (1 − confidence)", lambda year: 1 - year.confidence, "Label recent text and retrain."),
        ("share of names without a link", lambda year: year.nil_rate, "Add the missing names to the KB."),
    ]
    advice = []
    for name, measure, remedy in signals if len(solid) > 1 else []:
        usual, last = median(map(measure, solid[:-1])), measure(solid[-1])
        if last > max(_DRIFT_FACTOR * usual, usual + 0.01):
            advice.append(f"The {name} is {last:.1%} in {solid[-1].year}, against {usual:.1%} before. {remedy}")
    return advice


def top_names(documents: DataFrame) -> list[Name]:
    """Return the most mentioned entities and the most frequent unlinked names, `MAX_NAMES` of each at most."""
    keys = ["linked", "key"]
    spelled = documents.selectExpr("year", "inline(mentions)").groupBy("year", "entity_id", "text", "type").count()
    spelling = r"left(regexp_replace(text, '\\s+', ' '), 200)"
    counts = spelled.selectExpr(
        "entity_id IS NOT NULL AS linked",
        f"coalesce(entity_id, lower({spelling})) AS key",
        f"{spelling} AS spelling",
        "type",
        "year",
        "count",
    ).persist()
    try:
        top = _most_frequent(counts, keys, ["linked"], MAX_NAMES).collect()
        names = {(row.linked, row.key): Name(row.linked, row.key, row["count"]) for row in top}
        shown = counts.where(F.col("key").isin([row.key for row in top]))
        years = shown.where("year IS NOT NULL").groupBy(*keys, "year").agg(F.sum("count"))
        for linked, key, year, count in years.collect():
            if (linked, key) in names:
                names[linked, key].by_year[year] = count
        for row in sorted(_most_frequent(shown, [*keys, "spelling", "type"], keys, _SPELLINGS).collect()):
            if name := names.get((row.linked, row.key)):
                name.spellings[row.spelling] += row["count"]
                name.types[row.type] += row["count"]
    finally:
        counts.unpersist()
    return sorted(names.values(), key=lambda name: (-name.mentions, name.key))


def sample_documents(documents: DataFrame, years: list[Year]) -> DataFrame:
    """Return a fixed draw of documents with mentions, spread over the years."""
    filled = [year.year for year in years if year.mentions]
    chosen = {filled[index * (len(filled) - 1) // (MAX_SAMPLES - 1)] for index in range(MAX_SAMPLES)} if filled else ()
    in_chosen = F.coalesce(F.col("year").isin([year for year in chosen if year]), F.lit(None in chosen))
    draw = Window.partitionBy("year").orderBy(F.size("mentions") < 3, F.xxhash64("id"))
    candidates = documents.where(in_chosen & (F.size("mentions") > 0)).select(
        "year", "id", "date", "text_hash", F.slice("mentions", 1, _SAMPLE_MENTIONS).alias("mentions")
    )
    ranked = candidates.withColumn("rank", F.row_number().over(draw))
    return ranked.where(F.col("rank") <= MAX_SAMPLES // max(1, len(chosen))).drop("rank")


def reject_reasons(rejected: DataFrame) -> list[Any]:
    """Return rows of `reason`, `count` and the first `example`, the most frequent first."""
    example = F.min(F.expr("struct(source, position, left(raw, 160) AS raw)")).alias("example")
    reasons = rejected.groupBy("reason").agg(F.count("*").alias("count"), example)
    return reasons.orderBy(F.desc("count"), "reason").limit(MAX_REASONS).collect()


def clusters(members: DataFrame) -> list[tuple[int, list[str]]]:
    """From `cluster, member, count`, return the number and most frequent members of the first clusters."""
    top = _most_frequent(members, ["cluster", "member"], ["cluster"], _CLUSTER_WORDS)
    found: dict[int, list[str]] = {}
    for row in top.orderBy("cluster", F.desc("count"), "member").limit(MAX_CLUSTERS * _CLUSTER_WORDS).collect():
        found.setdefault(row.cluster, []).append(row.member[:60])
    return list(found.items())[:MAX_CLUSTERS]


def _most_frequent(counts: DataFrame, columns: list[str], within: list[str], limit: int) -> DataFrame:
    """Sum `count` by `columns`, and keep the `limit` highest of each group of `within`."""
    totals = counts.groupBy(*columns).agg(F.sum("count").alias("count"))
    rank = F.row_number().over(Window.partitionBy(*within).orderBy(F.desc("count"), *columns))
    return totals.withColumn("rank", rank).where(F.col("rank") <= limit).drop("rank")

"""`features`: learn word clusters, capitals, word vectors and phrase clusters from an archive."""

import time
from collections.abc import Iterable
from threading import Thread

import pyarrow as pa

from cluster_features import vectors
from cluster_features.cluster_files import format_clusters
from cluster_features.counts import Vocabulary
from cluster_features.exchange import kernel
from cluster_features.samples import sample_clusters
from cluster_features.shards import Shards
from elcore.feature_folder import DESCRIPTION, TABLES, Part
from elcore.formats.records import UNREADABLE
from jobs.commands.features import words
from jobs.commands.features.counting import Archive, Counts, choose_shards, count_years, counted_by
from jobs.commands.features.folder import KIND, FeatureFolder, keep_missing
from jobs.commands.features.phrases import listed_phrases, phrase_table
from jobs.commands.features.plan import Plan
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.features.summary import FeaturesSummary
from jobs.commands.shared.summary import progress
from jobs.spark.session import spark_session
from jobs.storage.fingerprints import fingerprint
from jobs.storage.listing import list_files
from jobs.storage.publish import publish

Tables = dict[Part, pa.Table]


def run(settings: FeaturesSettings) -> FeaturesSummary:
    started = time.perf_counter()
    tokenizer = settings.tokenizer(settings.pretokenized)
    Thread(target=kernel.warm_up).start()  # The JVM starts on one core, so another is idle.
    spark = spark_session(settings.master)
    archive = Archive(spark, settings, list_files(spark, settings))
    checkpoints = words.Checkpoints.beside(FeatureFolder.at(settings.out, spark))
    details = {"language": tokenizer.language, "segmenter": tokenizer.segmenter}

    with publish(settings.out, KIND, spark, details) as path:
        plan, staging = Plan.make(spark, settings, tokenizer), FeatureFolder.at(path, spark)
        granularities = {}
        if "words" in plan.parts:
            granularities = words.plan_granularities(settings, tokenizer, plan.extended("words"))
        listed = listed_phrases(spark, settings) if "phrases" in plan.parts else []

        progress(f"Counting words in {len(archive.files):,} files.")
        counts = count_years(archive, tokenizer, plan.window, plan.earlier, staging)
        too_many_rejected = _report_rejects(counts, settings.max_rejected)
        vocabulary = counts.vocabulary(settings)
        words.check_enough_words(vocabulary, granularities, settings)
        n_shards = choose_shards(spark, settings, counts.total("pairs"), len(vocabulary))

        tables, clusterings = _word_tables(plan, counts, vocabulary, granularities, n_shards, checkpoints)
        if "phrases" in plan.parts:
            n_clusters, earlier = plan.n_phrase_clusters, plan.extended("phrases")
            tables["phrases"] = phrase_table(archive, listed, vocabulary, tokenizer, n_clusters, n_shards, earlier)
        tables |= plan.carried()
        _write(staging, tables)
        staging.write_file(DESCRIPTION, plan.describe(tables, counts.window).as_json())
    if "words" in plan.parts:
        checkpoints.clear()

    coarsest = next(iter(words.split_granularities(tables["words"]).values())) if "words" in tables else None
    return FeaturesSummary(
        out=settings.out,
        tables=[name for part, name in TABLES.items() if part in tables],
        documents=counts.total("documents"),
        rejected=counts.rejects.total(),
        too_many_rejected=too_many_rejected,
        tokens=vocabulary.tokens,
        words=len(vocabulary),
        word_pairs=counts.total("pairs"),
        phrases=len(tables["phrases"]) if "phrases" in tables else None,
        years_counted=_in_order(counts.years - counts.reused),
        years_reused=_in_order(counts.reused),
        exchange="distributed" if n_shards else "local",
        shards=n_shards,
        clusterings=clusterings,
        word_samples=sample_clusters(coarsest, "word", 5, 10) if coarsest else {},
        phrase_samples=sample_clusters(tables["phrases"], "phrase", 4, 5) if "phrases" in tables else {},
        exchange_seconds=sum(each.seconds for each in clusterings),
        seconds=time.perf_counter() - started,
    )


def _word_tables(
    plan: Plan,
    counts: Counts,
    vocabulary: Vocabulary,
    granularities: words.Granularities,
    n_shards: int | None,
    checkpoints: words.Checkpoints,
) -> tuple[Tables, list[words.Clustering]]:
    """Compute the planned tables that need only the counts."""
    tables: Tables = {}
    if "capitals" in plan.parts:
        tables["capitals"] = keep_missing(vocabulary.capitals(), plan.extended("capitals"))
    if not {"words", "vectors"} & set(plan.parts):
        return tables, []
    neighbours = counts.neighbours(vocabulary, plan.window, n_shards)
    counts_id = fingerprint((sorted(counts.digests.values()), counted_by(plan.tokenizer)))
    clusterer = words.WordClusterer(neighbours, vocabulary, plan.settings, checkpoints, counts_id)
    results = [clusterer.cluster(n_clusters, fixed) for n_clusters, fixed in granularities.items()]
    if results:
        tables["words"] = pa.concat_tables(table for table, _ in results)
    if "vectors" in plan.parts:
        tables["vectors"] = _vector_table(neighbours, vocabulary, plan.settings.seed, plan.extended("vectors"))
    neighbours.release()
    return tables, [clustering for _, clustering in results]


def _vector_table(neighbours: Shards, vocabulary: Vocabulary, seed: int, earlier: pa.Table | None) -> pa.Table:
    progress("Computing word vectors.")
    found = vectors.word_vectors(neighbours, vocabulary, seed)
    if earlier is not None:
        found = vectors.align(found, vocabulary, earlier)
    return keep_missing(vectors.vector_table(vocabulary.words, found), earlier)


def _write(staging: FeatureFolder, tables: Tables) -> None:
    for part, table in tables.items():
        staging.write(part, table)
    if "words" in tables:
        for n_clusters, table in words.split_granularities(tables["words"]).items():
            staging.write_file(f"clusters-{n_clusters}.tsv", format_clusters(table))


def _report_rejects(counts: Counts, max_rejected: float) -> bool:
    """Name the commonest reasons, and tell whether too much was lost. A file that breaks off may hide any number."""
    rejects = counts.rejects
    for reason, rows in rejects.most_common(5):
        progress(f"Rejected {rows:,} rows: {reason}.")
    broke_off = max_rejected < 1 and any(reason.startswith(UNREADABLE) for reason in rejects)
    return broke_off or rejects.total() > max_rejected * counts.rows_read


def _in_order(years: Iterable[int | None]) -> list[int | None]:
    return sorted(years, key=lambda year: (year is None, year))

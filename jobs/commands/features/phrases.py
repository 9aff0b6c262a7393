"""Gather the phrases from their sources, and cluster them."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

import elcore
from cluster_features.counts import Vocabulary
from cluster_features.phrases import cluster_phrases, count_contexts, frequent_phrases
from elcore.errors import InputError
from elcore.formats.files import open_text
from elcore.kb import KnowledgeBase
from elcore.text import Tokenizer
from elcore.udf import ship_model
from jobs.commands.features.counting import Archive
from jobs.commands.features.folder import keep_missing
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.shared.summary import progress
from jobs.storage import local_file
from jobs.storage.publish import local_folder

MAX_PHRASE_CHARACTERS = 200


def listed_phrases(spark: SparkSession, settings: FeaturesSettings) -> list[pa.Array]:
    """Read the sources that need no pass over the archive, and check the model, so that a wrong path fails early."""
    sources = []
    if settings.phrases:
        with open_text(local_file(settings.phrases), settings.encoding) as lines:
            sources.append(pa.array(lines, pa.string()))
    if settings.kb:
        kb = KnowledgeBase.open(local_folder(settings.kb, spark))
        entities = kb.entities.select(["name", "aliases", "popularity"])
        entities = entities.sort_by([("popularity", "descending")])[: settings.max_phrases]
        names = pa.chunked_array([*entities["name"].chunks, *pc.list_flatten(entities["aliases"]).chunks])
        sources.append(names.unique()[: settings.max_phrases].cast(pa.string()))
    if settings.model:
        elcore.model_id(local_folder(settings.model, spark))
    return sources


def phrase_table(
    archive: Archive,
    listed: list[pa.Array],
    vocabulary: Vocabulary,
    tokenizer: Tokenizer,
    n_clusters: int,
    n_shards: int | None,
    earlier: pa.Table | None,
) -> pa.Table:
    """Return `phrase_clusters`. The `earlier` phrases come first, so that another spelling cannot displace one."""
    settings = archive.settings
    sources = [*([] if earlier is None else earlier["phrase"].chunks), *map(_tidy, listed)]
    if settings.model:
        progress("Finding names with the model.")
        sources.append(_tidy(_mentions(archive, settings.model)))
    phrases = pa.concat_arrays(sources).unique()
    if not len(phrases):
        raise InputError("found no phrases to cluster. Check --model, --kb or --phrases.")
    progress(f"Counting the words around {len(phrases):,} phrases.")
    contexts = count_contexts(archive, phrases, vocabulary, tokenizer, settings.window, n_shards)
    table = cluster_phrases(contexts, phrases, n_clusters, settings.min_count, settings.seed, progress, earlier)
    contexts.release()
    return keep_missing(table, earlier)


def _mentions(archive: Archive, model: str) -> pa.Array:
    shipped = ship_model(archive.sparkSession, local_folder(model, archive.sparkSession))

    def find(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            mentions = shipped.load().annotate_arrow(batch["text"], batch["date"]).field("mentions")
            yield pa.record_batch({"phrase": mentions.flatten().field("text")})

    return frequent_phrases(archive.mapInArrow(find, "phrase string"), archive.settings.max_phrases)


def _tidy(phrases: pa.Array) -> pa.Array:
    """Put each phrase on one line, and drop what is empty or too long for a name."""
    phrases = pc.utf8_trim_whitespace(pc.replace_substring_regex(phrases, r"[\s\pZ]+", " "))
    lengths = pc.utf8_length(phrases).to_numpy()
    return phrases.filter((lengths > 0) & (lengths <= MAX_PHRASE_CHARACTERS))

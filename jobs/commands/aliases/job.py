"""`yearmark aliases`."""

import tempfile
import time
import uuid
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from cluster_features import aliases
from elcore.arrow_files import write_table
from elcore.errors import InputError
from elcore.frames import from_arrow, to_arrow
from elcore.kb import KnowledgeBase, statistics
from elcore.kb.index import alias_keys, column
from elcore.kb.store import MEANINGS_FOLDER
from elcore.shipping import ship_folder
from jobs.commands.aliases.meanings import learn_meanings, write_meanings
from jobs.commands.aliases.settings import AliasesSettings
from jobs.commands.shared.summary import Summary
from jobs.spark.archive import map_archive
from jobs.spark.session import spark_session
from jobs.storage import as_glob, locate
from jobs.storage.listing import list_files
from jobs.storage.publish import local_folder, locally, publish, read_manifest


class AliasesSummary(Summary):
    out: str
    labelled_texts: int
    archive_documents: int
    rejected: int
    """Rows of the archive that could not be read."""
    labels_outside_kb: int
    """These count as NIL."""
    aliases: int
    added: int
    """Aliases that are labelled with an entity, but that the KB lacks."""
    filtered: int
    """Aliases that Su's filter keeps from the spotting dictionary."""
    names_learned: int | None = None
    """Names in the archive that have a candidate, and whose meanings were counted."""
    collections: int | None = None
    seconds: float


def run(settings: AliasesSettings) -> AliasesSummary:
    started = time.monotonic()
    read_manifest(settings.kb, "kb")
    kb = KnowledgeBase.open(local_folder(settings.kb))
    kb.check_language(settings.language)
    given, outside = kb.labelled(settings.read_labelled(settings.labelled))
    fs, links = locate(f"{settings.kb}/links")
    if not (settings.labelled or settings.archive or fs.exists(links)):
        raise InputError("There is no text to count in. Pass --labelled, --archive or both.")
    files = list_files(None, settings) if settings.archive else None
    tagger = settings.tagger() if files else None
    spark = spark_session(settings.master)
    labelled, keys = from_arrow(spark, given), [kb.names.aliases, statistics.labelled_keys(given)]
    if fs.exists(links):
        hyperlinked = spark.read.json(as_glob(links), aliases.LABELLED)
        anchors = hyperlinked.select(F.inline("mention_data")).where(F.col("kb_id") != statistics.NIL)
        keys.append(alias_keys(to_arrow(anchors.select("mention").distinct())["mention"]))
        labelled = labelled.unionByName(hyperlinked.join(labelled, "text", "left_anti"))

    with (
        publish(settings.out, "aliases", spark, {"language": settings.language}) as staging,
        tempfile.TemporaryDirectory() as folder,
    ):
        counter = aliases.AliasCounter(_ship_dictionary(spark, Path(folder, "dictionary"), keys), settings.tokenizer())
        parts = [labelled.mapInArrow(counter.labelled, aliases.COUNTS)]
        if files:
            parts.append(map_archive(spark, settings, counter.archive, aliases.COUNTS, files))
        counts = aliases.add_up(reduce(DataFrame.unionByName, parts)).persist()
        try:
            aliases.alias_statistics(counts).write.parquet(f"{staging}/aliases")
            totals = counts.where(F.col("alias").isNull()).select("text_count", "archive_count").first()
        finally:
            counts.unpersist()
        aliases.fingerprints(labelled).write.parquet(f"{staging}/counted")
        written = local_folder(staging, spark)
        table, counted = pq.read_table(written / "aliases"), pq.read_table(written / "counted")
        learned = {}
        if files:
            known = kb.with_statistics(table.cast(statistics.STATISTICS), counted["fingerprint"].to_numpy())
            meanings = learn_meanings(spark, settings, files, known, tagger, Path(folder))
            with locally(staging, spark) as local:
                write_meanings(meanings, local / MEANINGS_FOLDER)
            learned = _learned(meanings, settings)
    rows, documents = totals or (0, 0)
    return AliasesSummary(
        out=settings.out,
        labelled_texts=counted.num_rows,
        archive_documents=documents,
        rejected=rows - documents,
        labels_outside_kb=outside,
        aliases=table.num_rows,
        seconds=time.monotonic() - started,
        **_outcomes(kb, table),
        **learned,
    )


def _ship_dictionary(spark: SparkSession, folder: Path, keys: list[pa.Array]) -> str:
    folder.mkdir()
    write_table(statistics.dictionary_of(*keys).table, folder / "dictionary.arrow")
    return f"{ship_folder(spark, folder, f'yearmark-aliases-{uuid.uuid4().hex}')}/dictionary.arrow"


def _learned(meanings: pa.Table, settings: AliasesSettings) -> dict[str, int]:
    n_names, n_collections = (pc.count_distinct(meanings[name]).as_py() for name in ("alias", "collection"))
    if settings.collection_field and n_names and not n_collections:
        raise InputError(f'No document has a field "{settings.collection_field}". Check --collection-field.')
    return {"names_learned": n_names, "collections": n_collections}


def _outcomes(kb: KnowledgeBase, table: pa.Table) -> dict[str, int]:
    named = kb.names.find(column(table, "alias")) >= 0
    linked = pc.list_value_length(column(table, "candidates")).to_numpy() > 0
    filtered = (named | linked) & ~statistics.passes_filter(table)
    return {"added": int(np.sum(linked & ~named)), "filtered": int(np.sum(filtered))}

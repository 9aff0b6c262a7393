"""Learning on Spark what the archive's names mean: it is tagged once, and linked a few times over."""

import uuid
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark import SparkFiles, StorageLevel
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.arrow_files import map_table, write_table
from elcore.formats.records import ArchiveFile
from elcore.formats.tasks import Batches
from elcore.frames import to_arrow
from elcore.kb import KnowledgeBase
from elcore.kb.meanings import MEANINGS, Priors
from elcore.model_folder import read_about
from elcore.shipping import ship_folder
from elcore.text import Tokenizer
from elcore.text.hashing import combine, hash_strings
from elcore.udf import ShippedModel, ship_model
from jobs.commands.aliases.settings import AliasesSettings
from jobs.commands.shared.summary import progress
from jobs.spark.archive import map_archive

if TYPE_CHECKING:
    from elcore.linker.ranker import Ranker

ROUNDS = 3
_SAMPLE_BYTES = 1 << 30
_SPAN = pa.struct({"start": pa.int32(), "end": pa.int32(), "type": pa.string()})
_TAGGED = pa.schema({"date": pa.string(), "collection": pa.string(), "text": pa.string(), "mentions": pa.list_(_SPAN)})


@dataclass(frozen=True)
class Tagging:
    """Maps an archive's rows to `_TAGGED`, for a share of its documents. Without a model, `mentions` is null."""

    model: ShippedModel | None
    share: float

    def __call__(self, batches: Batches) -> Batches:
        for batch in batches:
            documents = batch.filter(pc.is_null(batch["reason"]))
            draws = combine(0, hash_strings(documents["id"]), np.zeros(documents.num_rows, np.int64)) / 2.0**64
            documents = documents.filter(draws <= self.share).select(_TAGGED.names[:-1])
            yield documents.append_column("mentions", self._mentions(documents["text"]))

    def _mentions(self, texts: pa.Array) -> pa.Array:
        if self.model is None:
            return pa.nulls(len(texts), pa.list_(_SPAN))
        from elcore.model import Model

        found = Model(self.model.load().tagger).annotate_arrow(texts).field("mentions")
        spans = pa.StructArray.from_arrays([found.values.field(name) for name in _SPAN.names], fields=list(_SPAN))
        return pa.ListArray.from_arrays(found.offsets, spans)


@dataclass(frozen=True)
class Counting:
    """Maps `_TAGGED` documents to `MEANINGS`. `kb` and `priors` are among Spark's files."""

    kb: str
    priors: str
    tokenizer: Tokenizer
    types: tuple[str, ...] | None

    def __call__(self, batches: Batches) -> Batches:
        from elcore.linker.learning import count_documents

        ranker = _open_ranker(SparkFiles.get(self.kb), self.tokenizer)
        ranker.kb = replace(ranker.kb, priors=Priors(map_table(Path(SparkFiles.get(self.priors), "priors.arrow"))))
        for batch in batches:
            yield from count_documents(ranker, batch, self.types).to_batches()


def learn_meanings(
    spark: SparkSession,
    settings: AliasesSettings,
    files: list[ArchiveFile],
    kb: KnowledgeBase,
    model: Path | None,
    work: Path,
) -> pa.Table:
    """Return the archive's `MEANINGS`. `model` tags it, and `work` is a local folder to write in."""
    types = tuple(read_about(model)["types"]) if model else None
    if model is None:
        progress(f"There is no starter for {settings.language!r}, so names are found by the KB. A --model does better.")
    share = settings.sample or min(1.0, _SAMPLE_BYTES / max(1, sum(file.size for file in files)))
    tagging = Tagging(ship_model(spark, model) if model else None, share)
    kb.save(work / "kb")  # With the derived tables that an older KB lacks, so that no worker has to make them.
    shipped_kb, tokenizer = _ship(spark, work / "kb"), settings.tokenizer()
    tagged = map_archive(spark, settings, tagging, from_arrow_schema(_TAGGED), files).persist(StorageLevel.DISK_ONLY)
    try:
        for number in range(1, ROUNDS + 1):
            progress(f"Linking {share:.0%} of the archive: round {number} of {ROUNDS}")
            folder = work / f"round-{number}"
            folder.mkdir()
            write_table(kb.priors.table, folder / "priors.arrow")
            counting = Counting(shipped_kb, _ship(spark, folder), tokenizer, types)
            counts = tagged.mapInArrow(counting, from_arrow_schema(MEANINGS))
            sums = counts.groupBy(*MEANINGS.names[:-1]).agg(F.sum("documents").alias("documents"))
            # The order of a sum moves its last digits, which must not make the same archive give another model.
            kb = kb.with_meanings(
                to_arrow(sums.withColumn("documents", F.round("documents", 3)).where("documents > 0"))
            )
    finally:
        tagged.unpersist()
    return kb.meanings


def write_meanings(meanings: pa.Table, folder: Path) -> None:
    """Write a Parquet folder for each year."""
    ds.write_dataset(
        meanings, folder, format="parquet", partitioning=["year"], partitioning_flavor="hive", preserve_order=True
    )


def _ship(spark: SparkSession, folder: Path) -> str:
    return ship_folder(spark, folder, f"yearmark-meanings-{uuid.uuid4().hex}")


@lru_cache(maxsize=1)
def _open_ranker(folder: str, tokenizer: Tokenizer) -> "Ranker":
    from elcore.linker.ranker import Ranker

    return Ranker(tokenizer, KnowledgeBase.load(folder))

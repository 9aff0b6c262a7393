"""Count the years that changed, keep the counts of the others, and decide where the sums are held."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Row, SparkSession

from cluster_features import counts
from cluster_features.counts import BLOCK_SCHEMA, Digests, Vocabulary
from cluster_features.matrices import add_up
from cluster_features.shards import LocalShards, Shards
from elcore.errors import InputError
from elcore.formats.records import ArchiveFile
from elcore.text import Tokenizer
from elcore.text.hashing import hash_strings
from jobs.commands.features.folder import FeatureFolder
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.shared.summary import progress
from jobs.spark.archive import map_archive
from jobs.storage import as_glob
from jobs.storage.fingerprints import fingerprint

_FEW_PAIRS = 20_000_000
_BYTES_PER_PAIR = 100
_BYTES_PER_WORD = 1500
# A block is one row of several megabytes, and Parquet's writer by default looks at its size every 100 rows.
_WRITE_OPTIONS = {
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
    "parquet.block.size": str(16 << 20),
    "parquet.enable.dictionary": "false",
}


@dataclass(frozen=True)
class Archive:
    """The documents, read inside the Python worker that uses them."""

    sparkSession: SparkSession
    settings: FeaturesSettings
    files: Sequence[ArchiveFile]

    def mapInArrow(self, func: Callable[..., Any], schema: Any) -> DataFrame:
        return map_archive(self.sparkSession, self.settings, func, schema, self.files)


@dataclass(frozen=True)
class Counts:
    """The blocks in a staging folder. `totals` has their small columns.

    `years` are the archive's own; `reused` are those that were copied from an earlier folder, in the archive or not.
    """

    folder: FeatureFolder
    blocks: DataFrame
    totals: list[Row]
    years: set[int | None]
    reused: set[int | None]
    window: int

    def total(self, column: str) -> int:
        return sum(row[column] for row in self.totals)

    @property
    def digests(self) -> Digests:
        return counts.sum_digests((row.year, row.digest) for row in self.totals)

    @property
    def rejects(self) -> Counter[str]:
        """The archive's rejected rows, by reason."""
        return sum((Counter(dict(row.rejects)) for row in self.totals if row.year in self.years), Counter())

    @property
    def rows_read(self) -> int:
        return self.rejects.total() + sum(row.documents for row in self.totals if row.year in self.years)

    def vocabulary(self, settings: FeaturesSettings) -> Vocabulary:
        if settings.exchange != "distributed" and self.total("pairs") <= _FEW_PAIRS:
            blocks = pq.read_table(self._files, columns=["word", *counts.SUMMED], partitioning=None)
            table = counts.frequent_words_here(blocks, settings.min_count, settings.max_words)
        else:
            table = counts.frequent_words(self.blocks, settings.min_count, settings.max_words)
        if not len(table):
            raise InputError(f"{settings.archive}: no word occurs {settings.min_count} times. Lower --min-count.")
        if len(table) == settings.max_words:
            progress(f"Keeping the {len(table):,} most frequent words; --max-words allows no more.")
        return Vocabulary(table, self.total("tokens"), self.total("sentences"))

    def neighbours(self, vocabulary: Vocabulary, window: int, n_shards: int | None) -> Shards:
        """Sum the blocks on the executors or, without `n_shards`, here, one at a time and with no Spark stage."""
        if n_shards:
            return counts.shard_neighbours(self.blocks, vocabulary, window, n_shards)
        files = map(pq.ParquetFile, self._files)
        blocks = (block for file in files for block in file.iter_batches(1, columns=["word", "neighbours"]))
        return LocalShards(add_up(counts.neighbours(blocks, hash_strings(vocabulary.words), window)))

    @cached_property
    def _files(self) -> list[Path]:
        return sorted(self.folder.fs.download(f"{self.folder.path}/counts").glob("*.parquet"))


def counted_by(tokenizer: Tokenizer) -> str:
    """Name all that decides, beside the texts, what the counts are."""
    return fingerprint((tokenizer, version("yearmark")))


def count_years(
    archive: Archive, tokenizer: Tokenizer, window: int, earlier: FeatureFolder | None, staging: FeatureFolder
) -> Counts:
    """Write `counts` to the staging folder.

    A year whose texts are the same as for `earlier` is copied from there. When extending, so is a year that the
    archive lacks.
    """
    spark, extending = archive.sparkSession, archive.settings.extend is not None
    reusable = earlier is not None and earlier.description.counted_by == counted_by(tokenizer)
    if earlier is None or earlier.description.window < window or not (reusable or extending):
        blocks, reused, absent = counts.count_archive(archive, tokenizer, window), set(), set()
    else:
        window, old = earlier.description.window, _read_blocks(spark, earlier)
        before, now = counts.sum_digests(old.select("year", "digest").collect()), counts.archive_digests(archive)
        absent = before.keys() - now.keys() if extending else set()
        reused = absent | {year for year in now if reusable and before.get(year) == now[year]}
        blocks = old.where(counts.in_years(reused))
        if now.keys() - reused:
            blocks = blocks.union(counts.count_archive(archive, tokenizer, window, reused))
    blocks.write.options(**_WRITE_OPTIONS).parquet(f"{staging.path}/counts")

    blocks = _read_blocks(spark, staging)
    totals = blocks.select("year", "digest", "documents", "rejects", "sentences", "tokens", "pairs").collect()
    if not any(row.tokens for row in totals if row.year not in absent):
        raise InputError(f"{archive.settings.archive}: holds no text. Check --archive and --text-field.")
    return Counts(staging, blocks, totals, {row.year for row in totals} - absent, reused, window)


def choose_shards(spark: SparkSession, settings: FeaturesSettings, n_pairs: int, n_words: int) -> int | None:
    """Return the number of shards, or None to work on the driver, and say why.

    `n_pairs` sums the distinct pairs of each block, so the estimate errs on the high side.
    """
    need, allowed = (n_pairs * _BYTES_PER_PAIR + n_words * _BYTES_PER_WORD) / 1e9, settings.exchange_memory
    why = f"one process would need about {need:.1f} GB, and --exchange-memory is {allowed:g}"
    if settings.exchange == "local" or (settings.exchange == "auto" and need <= allowed):
        progress(f"Exchange: local ({why}).")
        return None
    cores = spark.sparkContext.defaultParallelism
    n_shards = min(settings.shards or cores * math.ceil(2 * need / allowed / cores), n_words, 1024)
    progress(f"Exchange: distributed over {n_shards} shards ({why}).")
    return n_shards


def _read_blocks(spark: SparkSession, folder: FeatureFolder) -> DataFrame:
    return spark.read.schema(BLOCK_SCHEMA).parquet(as_glob(f"{folder.path}/counts"))

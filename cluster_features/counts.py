"""The archive's counts on Spark: blocks by year, the vocabulary, and each word's neighbours."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f
from pyspark.sql.pandas.types import from_arrow_schema
from scipy import sparse

from cluster_features.matrices import check_range, unpack
from cluster_features.shards import Rows, Shards, shard_counts
from cluster_features.tally import BLOCK, MODULUS, count_blocks, digest, split_by_year
from elcore.frames import to_arrow
from elcore.text import CASES, Tokenizer
from elcore.text.hashing import HashIndex, hash_strings

BLOCK_SCHEMA = from_arrow_schema(BLOCK)
SUMMED = ("count", *CASES)
Digests = dict[int | None, int]


@dataclass(frozen=True)
class Vocabulary:
    """The words that get features, most frequent first. Two more ids follow: any rarer word, and the boundary."""

    table: pa.Table  # word, count, and CASES
    tokens: int
    sentences: int

    def __post_init__(self) -> None:
        check_range(self.counts.max())

    def __len__(self) -> int:
        return len(self.table)

    @property
    def words(self) -> pa.StringArray:
        return self.table["word"].combine_chunks()

    @property
    def counts(self) -> np.ndarray:
        """How often each id occurs, the last two included."""
        counts = self.table["count"].to_numpy()
        return np.append(counts, [self.tokens - counts.sum(), self.sentences])

    def capitals(self) -> pa.Table:
        """The table `capitals`: the words whose case was chosen freely at least once."""
        return self.table.select(["word", *CASES]).filter(sum(self.table[case].to_numpy() for case in CASES) > 0)


def count_archive(
    documents: Rows, tokenizer: Tokenizer, window: int, skipped: Collection[int | None] = ()
) -> DataFrame:
    """Count rows `year, text, reason`, but for `skipped` years, in one pass without a shuffle; see `tally.BLOCK`."""

    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return count_blocks((each for each in split_by_year(batches) if each[0] not in skipped), tokenizer, window)

    return documents.mapInArrow(count, BLOCK_SCHEMA)


def archive_digests(documents: Rows) -> Digests:
    """Hash each year's texts, without tokenizing them."""

    def hash_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        digests = sum_digests((year, digest(rows)) for year, rows in split_by_year(batches))
        yield pa.record_batch([list(digests), list(digests.values())], pa.schema(list(BLOCK)[:2]))

    return sum_digests(documents.mapInArrow(hash_batches, "year int, digest long").collect())


def sum_digests(parts: Iterable[tuple[int | None, int]]) -> Digests:
    totals: Counter[int | None] = Counter()
    for year, part in parts:
        totals[year] += part
    return {year: total % MODULUS for year, total in totals.items()}


def in_years(years: Collection[int | None]) -> Column:
    """Select rows by `year`, where None stands for the documents without a date."""
    dated = f.coalesce(f.col("year").isin([year for year in years if year is not None]), f.lit(False))
    undated = f.col("year").isNull() & f.lit(None in years)
    return dated | undated


def frequent_words(blocks: DataFrame, min_count: int, max_words: int) -> pa.Table:
    """Return `Vocabulary.table`. Rarer words never leave the executors."""
    return to_arrow(
        blocks.select(f.inline(f.arrays_zip("word", *SUMMED)))
        .groupBy("word")
        .agg(*(f.sum(column).alias(column) for column in SUMMED))
        .where(f.col("count") >= min_count)
        .orderBy(f.desc("count"), "word")
        .limit(max_words)
    )


def frequent_words_here(blocks: pa.Table, min_count: int, max_words: int) -> pa.Table:
    """Like `frequent_words`, for blocks so few that starting a Spark query would take most of the time."""
    rows = pa.table({column: pc.list_flatten(blocks[column]) for column in ("word", *SUMMED)})
    sums = rows.group_by("word").aggregate([(column, "sum") for column in SUMMED]).rename_columns(["word", *SUMMED])
    frequent = sums.filter(pc.field("count") >= min_count)
    return frequent.sort_by([("count", "descending"), ("word", "ascending")])[:max_words]


def shard_neighbours(blocks: DataFrame, vocabulary: Vocabulary, window: int, n_shards: int) -> Shards:
    """Sum the blocks on the executors, in the layout of `neighbours`."""
    hashes, size = blocks.sparkSession.sparkContext.broadcast(hash_strings(vocabulary.words)), len(vocabulary) + 2
    rows = blocks.select("word", "neighbours")
    return shard_counts(
        rows, lambda batches: neighbours(batches, hashes.value, window), (size, 2 * window * size), n_shards
    )


def neighbours(blocks: Iterable[pa.RecordBatch], hashes: np.ndarray, window: int) -> Iterator[sparse.csr_array]:
    """Renumber each block by the vocabulary with these hashes, to counts [ids, sides x ids].

    The sides of a row's word are: next, previous and, with a window of 2, second next and second previous.
    """
    index, size = HashIndex(hashes), len(hashes) + 2
    for batch in blocks:
        for words, packed in zip(batch["word"], batch["neighbours"], strict=True):
            found = index.find(hash_strings(words.values))
            ids = np.append(np.where(found < 0, size - 2, found), size - 1).astype(np.int32)
            sides = []
            for cells in (unpack(each).tocoo() for each in packed.as_py()[:window]):
                after = sparse.csr_array((cells.data, (ids[cells.row], ids[cells.col])), (size, size))
                sides += [after, after.T.tocsr()]
            yield sparse.hstack(sides, format="csr")


def positions(words: pa.Array | pa.ChunkedArray, among: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return the row of each word among others, or -1."""
    return pc.index_in(words, among).fill_null(-1).to_numpy()

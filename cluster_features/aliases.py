"""Alias statistics on Spark. Executors map one shared file of aliases, so no automaton is built."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkFiles
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.arrow_files import map_table
from elcore.kb import statistics
from elcore.kb.index import AliasIndex
from elcore.text import Tokenizer

Batches = Iterator[pa.RecordBatch]
COUNTS = from_arrow_schema(statistics.COUNTS)
LABELLED = from_arrow_schema(statistics.LABELLED)


@dataclass(frozen=True)
class AliasCounter:
    """Counts the aliases in `dictionary`, an Arrow file among Spark's files."""

    dictionary: str
    tokenizer: Tokenizer

    def labelled(self, batches: Batches) -> Batches:
        """Map `LABELLED` texts to `COUNTS`."""
        for batch in batches:
            for counts in statistics.count_labelled(pa.table(batch), self._open(), self.tokenizer):
                yield from counts.to_batches()

    def archive(self, batches: Batches) -> Batches:
        """Map an archive's rows to `COUNTS`. A row without alias holds their number, and that of the rejects."""
        for batch in batches:
            documents = pa.table(batch).filter(pc.field("reason").is_null())
            for counts in statistics.count_archive(documents, self._open(), self.tokenizer):
                yield from counts.to_batches()
            totals = {"text_count": batch.num_rows, "archive_count": documents.num_rows}
            yield pa.RecordBatch.from_pylist([totals], statistics.COUNTS)

    def _open(self) -> AliasIndex:
        return AliasIndex(map_table(Path(SparkFiles.get(self.dictionary))))


def add_up(counts: DataFrame) -> DataFrame:
    """Sum `COUNTS`."""
    return counts.groupBy("alias", "entity_id").agg(*(F.sum(name).alias(name) for name in statistics.COUNTERS))


def alias_statistics(counts: DataFrame) -> DataFrame:
    """Turn summed `COUNTS` into `STATISTICS`."""
    by_alias = counts.where(F.col("alias").isNotNull()).repartition("alias")
    return by_alias.mapInArrow(_summarize, from_arrow_schema(statistics.STATISTICS))


def fingerprints(labelled: DataFrame) -> DataFrame:
    """Return the `fingerprint` of each labelled text."""
    return labelled.select("text").mapInArrow(_fingerprints, "fingerprint long")


def _summarize(batches: Batches) -> Batches:
    yield from statistics.summarize([pa.table(batch).cast(statistics.COUNTS) for batch in batches]).to_batches()


def _fingerprints(batches: Batches) -> Batches:
    for batch in batches:
        yield pa.record_batch({"fingerprint": statistics.fingerprints(pa.table(batch))})

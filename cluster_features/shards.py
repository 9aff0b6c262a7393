"""A sparse matrix split by rows, held in this process or on Spark's executors behind one interface."""

import gc
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame, SparkSession
from scipy import sparse

from cluster_features.matrices import add_up, pack, partial_sums, unpack
from elcore.frames import to_arrow

Counting = Callable[[Iterator[pa.RecordBatch]], Iterable[sparse.csr_array]]


class Rows(Protocol):
    """A DataFrame, or a reader that runs the function in its own Python worker and so keeps text out of the JVM."""

    @property
    def sparkSession(self) -> SparkSession: ...

    def mapInArrow(self, func: Any, schema: Any) -> DataFrame: ...


class Shard(NamedTuple):
    """The `rows` of a larger matrix."""

    rows: slice
    matrix: sparse.csr_array


class Shards(Protocol):
    """Each method calls `function(shard, shared)` on every shard; `shared` travels once to each executor."""

    def each(self, function: Callable[[Shard, Any], Any], shared: Any = None) -> list[Any]:
        """Return the results, in order of shard."""

    def total(self, function: Callable[[Shard, Any], Any], shared: Any = None) -> Any:
        """Return the sum of the results."""

    def derive(self, function: Callable[[Shard, Any], sparse.csr_array], shared: Any = None) -> "Shards":
        """Return the results as the shards of another matrix with the same rows."""

    def release(self) -> None:
        """Free what the executors hold."""


@dataclass(frozen=True)
class LocalShards:
    """The whole matrix as one shard."""

    matrix: sparse.csr_array

    def each(self, function: Callable[[Shard, Any], Any], shared: Any = None) -> list[Any]:
        return [self.total(function, shared)]

    def total(self, function: Callable[[Shard, Any], Any], shared: Any = None) -> Any:
        return function(Shard(slice(None), self.matrix), shared)

    def derive(self, function: Callable[[Shard, Any], sparse.csr_array], shared: Any = None) -> "LocalShards":
        return LocalShards(self.total(function, shared))

    def release(self) -> None:
        """Executors hold nothing."""


class SparkShards:
    """One shard a partition. They are kept on the executors' disks, so the JVM's heap need not fit them."""

    def __init__(self, rdd: RDD[Shard]) -> None:
        self.rdd = rdd.persist(StorageLevel.DISK_ONLY)

    def each(self, function: Callable[[Shard, Any], Any], shared: Any = None) -> list[Any]:
        with self.mapped(function, shared) as results:
            return results.collect()

    def total(self, function: Callable[[Shard, Any], Any], shared: Any = None) -> Any:
        with self.mapped(function, shared) as results:
            return results.treeReduce(operator.add) if results.getNumPartitions() > 16 else sum(results.collect())

    def derive(self, function: Callable[[Shard, Any], sparse.csr_array], shared: Any = None) -> "SparkShards":
        sent = self.rdd.context.broadcast(shared)
        return SparkShards(self.rdd.map(lambda shard: Shard(shard.rows, function(shard, sent.value))))

    def release(self) -> None:
        self.rdd.unpersist()

    @contextmanager
    def mapped(self, function: Callable[[Shard, Any], Any], shared: Any) -> Iterator[RDD[Any]]:
        """Yield the results as an RDD that can be used until the block ends."""
        sent = self.rdd.context.broadcast(shared)
        try:
            yield self.rdd.map(lambda shard: _call(function, shard, sent.value))
        finally:
            sent.destroy()


def _call(function: Callable[[Shard, Any], Any], shard: Shard, shared: Any) -> Any:
    _freeze_libraries()
    return function(shard, shared)


@cache
def _freeze_libraries() -> None:
    """Spark collects garbage after every task, and walking all that is imported takes longer than a small task."""
    gc.freeze()


def shard_counts(rows: Rows, counter: Counting, shape: tuple[int, int], n_shards: int | None) -> Shards:
    """Sum the matrices that `counter` makes of each partition of `rows`; without `n_shards`, on the driver.

    Rows are dealt out in turn, which balances the shards where they are in order of frequency.
    """
    step = min(n_shards or 1, shape[0])

    def pieces(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for matrix in partial_sums(counter(batches)):
            packed = [pack(matrix[shard::step]) for shard in range(step)]
            yield pa.record_batch({"shard": pa.array(range(step), pa.int32()), "piece": packed})

    def assemble(shard: int, received: Iterable[Any]) -> list[Shard]:
        matrices = (unpack(piece) for _, piece in received)
        return [Shard(slice(shard, None, step), add_up(matrices))]

    counted = rows.mapInArrow(pieces, "shard int, piece binary")
    if n_shards is None:
        return LocalShards(add_up(unpack(piece.as_py()) for piece in to_arrow(counted)["piece"]))
    return SparkShards(counted.rdd.map(tuple).partitionBy(step, int).mapPartitionsWithIndex(assemble))


def by_row(shards: Shards, function: Callable[[Shard, Any], np.ndarray], shared: Any = None) -> np.ndarray:
    """Collect one result for each row of the matrix, in order of row."""
    parts = shards.each(lambda shard, value: (shard.rows, function(shard, value)), shared)
    sample = parts[0][1]
    whole = np.empty((sum(len(part) for _, part in parts), *sample.shape[1:]), sample.dtype)
    for rows, part in parts:
        whole[rows] = part
    return whole

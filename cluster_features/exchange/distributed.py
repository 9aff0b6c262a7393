"""The exchange on Spark executors, after Uszkoreit and Brants (2008).

Neighbour counts stay sharded by history. In a round, each shard sums its rows by cluster and sends every worker
the rows that the worker's words need. The workers run the kernel, and only their moves come back to the driver.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cluster_features.exchange import kernel
from cluster_features.exchange.objective import Problem, by_cluster, histories
from cluster_features.shards import Shard, SparkShards

SHARES = 3


class Plan(NamedTuple):
    clusters: np.ndarray
    sizes: np.ndarray
    sides: int
    words: list[np.ndarray]  # by worker


class Parcel(NamedTuple):
    """What one shard knows about one worker's words."""

    shard: int
    by_word: sparse.csr_array  # [words, histories]
    cells: sparse.csr_array  # [histories, clusters]
    words: np.ndarray
    clusters: np.ndarray


class DistributedExchange:
    """A sweep moves a third of the words per round. A round that lowers the objective is undone and tried in halves."""

    def __init__(self, shards: SparkShards, problem: Problem, clusters: np.ndarray) -> None:
        self.clusters, self.objective = clusters, problem.objective(shards, clusters)
        self._shards, self._problem = shards, problem

    def sweep(self, random: np.random.Generator) -> Iterator[tuple[int, bool]]:
        """Give every word a turn, and yield for each round how many words moved and whether that was kept."""
        shares = np.array_split(random.permutation(self._problem.movable), SHARES)
        while shares:
            proposal = self._propose(np.sort(shares.pop()))
            moved = np.flatnonzero(proposal != self.clusters)
            objective = self._problem.objective(self._shards, proposal) if len(moved) else self.objective
            kept = objective >= self.objective
            if kept:
                self.clusters, self.objective = proposal, objective
            elif len(moved) > 1:
                shares += np.array_split(random.permutation(moved), 2)
            yield len(moved), kept

    def _propose(self, words: np.ndarray) -> np.ndarray:
        n_workers = self._shards.rdd.getNumPartitions()
        workers = _deal(self.clusters[words], self._problem.counts[words], n_workers)
        sizes = self._problem.sizes(self.clusters)
        plan = Plan(self.clusters, sizes, self._problem.sides, [words[workers == each] for each in range(n_workers)])
        proposal = self.clusters.copy()
        with self._shards.mapped(_send, plan) as parcels:
            delivered = parcels.flatMap(iter).partitionBy(n_workers, int).values()
            for moved, clusters in delivered.mapPartitions(partial(_move, sizes=sizes)).collect():
                proposal[moved] = clusters
            delivered.cleanShuffleDependencies()  # Else every round's parcels stay on disk until the JVM collects.
        return proposal


def _deal(clusters: np.ndarray, counts: np.ndarray, n_workers: int) -> np.ndarray:
    """Give each word a worker. A cluster's words stay together, so that one worker sees all that leave it."""
    work = np.bincount(clusters, counts**0.7)  # Distinct neighbours grow about so with a word's count.
    loads, workers = np.zeros(n_workers), np.zeros(len(work), np.int64)
    for cluster in np.argsort(-work, kind="stable"):
        workers[cluster] = loads.argmin()
        loads[workers[cluster]] += work[cluster]
    return workers[clusters]


def _send(shard: Shard, plan: Plan) -> Iterator[tuple[int, Parcel]]:
    counts, n_clusters = histories(shard, plan.sides, len(plan.clusters)), len(plan.sizes)
    cells = by_cluster(counts, plan.clusters, n_clusters)[:, :n_clusters]
    by_word = counts.T.tocsr()
    for worker, words in enumerate(plan.words):
        if len(words):
            wanted = by_word[words]
            needed = np.flatnonzero(np.bincount(wanted.indices))
            yield worker, Parcel(shard.rows.start, wanted[:, needed], cells[needed], words, plan.clusters[words])


def _move(received: Iterable[Parcel], sizes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    parcels = sorted(received, key=lambda parcel: parcel.shard)
    if parcels:
        words, clusters = parcels[0].words, parcels[0].clusters.copy()
        columns = kernel.columns_of(sparse.hstack([parcel.by_word for parcel in parcels], format="csr"))
        cells = sparse.vstack([parcel.cells for parcel in parcels], format="csr")
        del parcels
        table = kernel.build_table(cells, sizes, columns)
        kernel.sweep(table, columns, np.arange(len(words)), clusters, np.zeros(len(words)))
        yield words, clusters

"""The exchange in one process."""

from collections.abc import Iterator

import numpy as np

from cluster_features.exchange import kernel
from cluster_features.exchange.objective import Problem, by_cluster, histories
from cluster_features.shards import LocalShards

UNSETTLED = 0.2  # A word within this many sqrt(count) of moving gets a second look.


class LocalExchange:
    """A sweep visits every word, and then the few that are close to moving once more."""

    def __init__(self, shards: LocalShards, problem: Problem, clusters: np.ndarray) -> None:
        counts = shards.total(lambda shard, _: histories(shard, problem.sides, len(clusters)))
        self.clusters, self.objective = clusters.copy(), problem.objective(shards, clusters)
        self._problem = problem
        self._columns = kernel.columns_of(counts.T.tocsr())
        self._counts = counts
        self._table = self._lay_out()
        self._moved_since = 0

    def sweep(self, _: np.random.Generator) -> Iterator[tuple[int, bool]]:
        """Run one round, and yield how many words moved and that it was kept."""
        problem, before, gains = self._problem, self.clusters.copy(), np.zeros(len(self.clusters))
        if self._moved_since > len(before) // 2:
            self._table, self._moved_since = self._lay_out(), 0
        self._visit(problem.movable, gains)
        is_close = gains > -UNSETTLED * np.sqrt(problem.counts[:-2])
        close = problem.movable[is_close[problem.movable]]
        if len(close) < len(problem.movable) // 2:
            self._visit(close, gains)
        moved = int((self.clusters != before).sum())
        self._moved_since += moved
        yield moved, True

    def _visit(self, words: np.ndarray, gains: np.ndarray) -> None:
        kernel.sweep(self._table, self._columns, words, self.clusters, gains)
        self.objective += float(np.maximum(gains[words], 0).sum()) / self._problem.events

    def _lay_out(self) -> kernel.Table:
        """Rows thin out as like words come together, so the choice of dense ones is made again after many moves."""
        n_clusters = self._problem.n_clusters
        cells = by_cluster(self._counts, self.clusters, n_clusters)[:, :n_clusters]
        return kernel.build_table(cells, self._problem.sizes(self.clusters), self._columns)

"""The likelihood of the predictive class-bigram model, from the neighbour counts."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from cluster_features.matrices import one_hot
from cluster_features.shards import Shard, Shards


@dataclass(frozen=True)
class Problem:
    """Words to cluster. Rare words and the sentence boundary, the last two ids, each have a cluster to themselves.

    With one side, a word's history is the word before it. With two, the word after it is another history, and
    the perplexity is the geometric mean of reading forward and reading backward.
    """

    counts: np.ndarray
    n_clusters: int
    sides: int
    movable: np.ndarray

    @property
    def events(self) -> int:
        return int(self.counts.sum()) * self.sides

    def sizes(self, clusters: np.ndarray) -> np.ndarray:
        """Return N(c) for the words' clusters."""
        return np.bincount(clusters, self.counts[:-2], self.n_clusters).astype(np.int64) * self.sides

    def objective(self, shards: Shards, clusters: np.ndarray) -> float:
        """Return the log-likelihood per token."""
        cells = sum(shards.each(_cell_entropy, (clusters, self.n_clusters, self.sides)))
        sizes = np.append(self.sizes(clusters) // self.sides, self.counts[-2:])
        return float(cells - self.sides * xlogy(sizes, sizes).sum()) / self.events


def histories(shard: Shard, sides: int, n_words: int) -> sparse.csr_array:
    """Return the shard's counts as [histories, ids]."""
    size = n_words + 2
    return sparse.vstack([shard.matrix[:, side * size : (side + 1) * size] for side in range(sides)], format="csr")


def by_cluster(counts: sparse.csr_array, clusters: np.ndarray, n_clusters: int) -> sparse.csr_array:
    """Sum counts [histories, ids] to [histories, clusters + 2]."""
    return counts @ one_hot(np.append(clusters, [n_clusters, n_clusters + 1]), n_clusters + 2)


def _cell_entropy(shard: Shard, shared: tuple[np.ndarray, int, int]) -> float:
    clusters, n_clusters, sides = shared
    cells = by_cluster(histories(shard, sides, len(clusters)), clusters, n_clusters).data.astype(np.float64)
    return float((cells * np.log(cells)).sum())

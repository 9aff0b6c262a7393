"""Spherical k-means over sharded unit rows."""

from collections.abc import Callable

import numpy as np

from cluster_features.matrices import one_hot, unit_rows
from cluster_features.shards import Shard, Shards, by_row

MAX_ROUNDS = 50
TOLERANCE = 1e-3


def centres_of(points: Shards, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the unit mean [clusters, features] of the rows with each label; rows labelled -1 take no part."""

    def sums(shard: Shard, labels: np.ndarray) -> np.ndarray:
        return _sums(shard, labels[shard.rows] % (n_clusters + 1), n_clusters + 1)[:-1]

    return unit_rows(points.total(sums, labels))


def fit(points: Shards, centres: np.ndarray, log: Callable[[str], None]) -> np.ndarray:
    """Improve `centres` until the summed cosine, the objective of Deleu et al., rises by less than TOLERANCE."""
    before = 0.0
    for number in range(1, MAX_ROUNDS + 1):
        sums = points.total(lambda shard, centres: _sums(shard, _nearest(shard, centres)[0], len(centres)), centres)
        lengths = np.linalg.norm(sums, axis=1)
        centres = np.where(lengths[:, None] > 0, unit_rows(sums), centres)
        log(f"phrase clusters, round {number}: objective {lengths.sum():,.1f}")
        if lengths.sum() <= before * (1 + TOLERANCE):
            break
        before = lengths.sum()
    return centres


def assign(points: Shards, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre, and its cosine to that centre."""
    nearest = by_row(points, lambda shard, centres: np.column_stack(_nearest(shard, centres)), centres)
    return nearest[:, 0].astype(np.int32), np.minimum(nearest[:, 1], 1)


def _nearest(shard: Shard, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cosines = shard.matrix @ centres.T
    cosines[:, ~centres.any(axis=1)] = -1
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _sums(shard: Shard, labels: np.ndarray, n_labels: int) -> np.ndarray:
    return (one_hot(labels, n_labels, np.float32).T.tocsr() @ shard.matrix).toarray()

"""A few clusters to look at, like Tables 1 and 2 of Deleu et al."""

import numpy as np
import pyarrow as pa


def sample_clusters(table: pa.Table, column: str, n_clusters: int, n_members: int) -> dict[int, list[str]]:
    """Return the most frequent members of the clusters that first fill a column, going down by frequency."""
    clusters = table["cluster"].to_numpy()
    by_cluster = np.argsort(clusters, kind="stable")
    members = [rows[:n_members] for rows in np.split(by_cluster, np.cumsum(np.bincount(clusters))[:-1]) if len(rows)]
    chosen = sorted(members, key=lambda rows: (-len(rows), rows[-1]))[:n_clusters]
    return {int(clusters[rows[0]]): table[column].take(rows).to_pylist() for rows in chosen}

"""The exchange kernel: move each word to the cluster that raises the objective most.

The objective is sum f(N(h, c)) - sum f(N(c)) with f(x) = x log x, where N(h, c) counts history h beside
a word of cluster c (equation 2 of Deleu et al. 2012). Clusters are ranked in float32 and the best one
is checked in float64, so that no move lowers the objective.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from elcore.jit import kernel

DENSE_FILL = 0.2
DENSE_CELLS = 1 << 27  # 1 GB of counts and gains, whatever the vocabulary.
SMALL = 1 << 14
F = np.float32


class Columns(NamedTuple):
    """Word w follows `history[i]` `times[i]` times, for i in `start[w]:start[w + 1]`."""

    start: np.ndarray
    history: np.ndarray
    times: np.ndarray


class Table(NamedTuple):
    """N(h, c). A history has row `dense_row[h]` of `dense`, or, where that is -1, `used[h]` cells from `start[h]`."""

    dense_row: np.ndarray
    dense: np.ndarray  # [rows, clusters]
    unit_gain: np.ndarray  # f(dense + 1) - f(dense): most bigrams occur once.
    start: np.ndarray
    used: np.ndarray
    cell_cluster: np.ndarray
    cell_count: np.ndarray
    sizes: np.ndarray  # N(c)
    small: np.ndarray  # f(x) for x < SMALL


def columns_of(by_word: sparse.csr_array) -> Columns:
    """Give the kernel's view of counts [words, histories]."""
    return Columns(
        by_word.indptr.astype(np.int64),
        by_word.indices.astype(np.int32, copy=False).view(np.uint32),
        by_word.data.astype(np.int32, copy=False),
    )


def build_table(counts: sparse.csr_array, sizes: np.ndarray, columns: Columns) -> Table:
    """Lay out N(h, c), given as `counts` [histories, clusters], with room for the words of `columns` to move."""
    n_histories, n_clusters = counts.shape
    used = np.diff(counts.indptr).astype(np.int32)
    visits = np.bincount(columns.history, minlength=n_histories)
    full = np.flatnonzero(used >= DENSE_FILL * n_clusters)
    full = full[np.argsort(-visits[full], kind="stable")[: DENSE_CELLS // n_clusters]]
    dense_row = np.full(n_histories, -1, np.int32)
    dense_row[full] = np.arange(len(full))
    room = np.where(dense_row < 0, np.minimum(used + visits, n_clusters), 0)
    start = np.concatenate([[0], np.cumsum(room)])
    small = np.arange(SMALL, dtype=np.float64)
    table = Table(
        dense_row,
        np.zeros((len(full), n_clusters), np.int32),
        np.zeros((len(full), n_clusters), F),
        start,
        np.zeros(n_histories, np.int32),
        np.zeros(start[-1], np.uint16),
        np.zeros(start[-1], np.int32),
        sizes.astype(np.int64),
        small * np.log(np.maximum(small, 1)),
    )
    _fill(table, *columns_of(counts))
    return table


def warm_up() -> None:
    """Compile the kernel, or load it from numba's cache, by running it on nothing."""
    counts = sparse.csr_array((2, 2), dtype=np.int32)
    columns = columns_of(counts)
    sweep(build_table(counts, np.zeros(2), columns), columns, np.arange(0), np.zeros(2, np.int32), np.zeros(2))


@kernel
def _fill(table: Table, start: np.ndarray, cluster: np.ndarray, count: np.ndarray) -> None:
    for h in range(len(start) - 1):
        row = table.dense_row[h]
        for i in range(start[h], start[h + 1]):
            if row >= 0:
                table.dense[row, cluster[i]] = count[i]
                table.unit_gain[row, cluster[i]] = _gain(table.small, count[i], 1)
            else:
                cell = table.start[h] + table.used[h]
                table.cell_cluster[cell] = cluster[i]
                table.cell_count[cell] = count[i]
                table.used[h] += 1


@njit(inline="always")
def _gain(small: np.ndarray, x: int, n: int) -> float:
    """Return f(x + n) - f(x)."""
    if x + n < SMALL:
        return small[np.uint64(x + n)] - small[np.uint64(x)]
    return n * np.log(x + n) + x * np.log1p(n / max(x, 1))


@njit(fastmath={"contract"}, error_model="numpy", forceinline=True)
def _log1p(r: np.float32) -> np.float32:
    """Return log(1 + r) for r >= 0, in operations that vectorize; libm's logarithm does not."""
    bits = F(r + F(1)).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))
    mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(F)
    t = r if exponent == 0 else mantissa - F(1)
    s = t / (t + F(2))
    z = s * s
    return s * (F(2) + z * (F(0.66666754) + z * (F(0.39980482) + z * F(0.29788338)))) + F(exponent) * F(0.69314718)


@njit(fastmath={"contract"}, error_model="numpy", forceinline=True)
def _rough_gain(x: np.float32, n: np.float32) -> np.float32:
    """Return f(x + n) - f(x) in a form that does not cancel in float32."""
    return n * _log1p(x + n - F(1)) + x * _log1p(n / (x + F(1e-20)))


@kernel
def _score(table: Table, history: np.ndarray, count: np.ndarray, total: int, scores: np.ndarray) -> None:
    """Set `scores` to the gain of adding a word to each cluster, up to a constant."""
    dense_row, dense, unit_gain, start, used, cell_cluster, cell_count, sizes, small = table
    n_clusters = len(scores)
    for c in range(n_clusters):
        scores[c] = -_rough_gain(F(sizes[c]), F(total))
    for i in range(len(history)):
        h, n = history[i], count[i]
        row = np.uint64(dense_row[h])
        if dense_row[h] < 0:
            alone = _gain(small, 0, n)
            for cell in range(np.uint64(start[h]), np.uint64(start[h] + used[h])):
                scores[cell_cluster[cell]] += F(_gain(small, cell_count[cell], n) - alone)
        elif n == 1:
            for c in range(n_clusters):
                scores[c] += unit_gain[row, c]
        else:
            for c in range(n_clusters):
                scores[c] += _rough_gain(F(dense[row, c]), F(n))


@kernel
def move_gain(table: Table, history: np.ndarray, count: np.ndarray, source: int, target: int) -> float:
    """Return by how much the objective rises when a word with these histories changes cluster."""
    dense_row, dense, _, start, used, cell_cluster, cell_count, sizes, small = table
    gain, total = 0.0, 0
    for i in range(len(history)):
        h, n = history[i], count[i]
        old = new = 0
        if dense_row[h] >= 0:
            old, new = dense[dense_row[h], source], dense[dense_row[h], target]
        else:
            for cell in range(np.uint64(start[h]), np.uint64(start[h] + used[h])):
                old += cell_count[cell] * (cell_cluster[cell] == source)
                new += cell_count[cell] * (cell_cluster[cell] == target)
        gain += _gain(small, new, n) - _gain(small, old - n, n)
        total += n
    return gain - _gain(small, sizes[target], total) + _gain(small, sizes[source] - total, total)


@kernel
def _add(table: Table, history: np.ndarray, count: np.ndarray, cluster: int, sign: int) -> None:
    """Add a word's counts to a cluster, or with sign -1 take them out."""
    dense_row, dense, unit_gain, start, used, cell_cluster, cell_count, sizes, small = table
    for i in range(len(history)):
        h, n = history[i], sign * count[i]
        sizes[cluster] += n
        row = dense_row[h]
        if row >= 0:
            dense[row, cluster] += n
            unit_gain[row, cluster] = _gain(small, dense[row, cluster], 1)
            continue
        cell, stop = start[h], start[h] + used[h]
        while cell < stop and cell_cluster[cell] != cluster:
            cell += 1
        if cell == stop:
            cell_cluster[cell], cell_count[cell] = cluster, n
            used[h] += 1
        elif cell_count[cell] + n:
            cell_count[cell] += n
        else:
            cell_cluster[cell], cell_count[cell] = cell_cluster[stop - 1], cell_count[stop - 1]
            used[h] -= 1


@kernel
def sweep(table: Table, columns: Columns, words: np.ndarray, clusters: np.ndarray, gains: np.ndarray) -> None:
    """Move each of `words` in turn, updating `table` and `clusters`. No cluster is emptied.

    `gains[w]` becomes the gain of the word's best move: positive where it moved, else how far it was from moving.
    """
    scores = np.empty(len(table.sizes), F)
    for w in words:
        history = columns.history[columns.start[w] : columns.start[w + 1]]
        count = columns.times[columns.start[w] : columns.start[w + 1]]
        total, source = count.sum(), np.int64(clusters[w])
        gains[w] = -np.inf
        if table.sizes[source] == total:
            continue
        _score(table, history, count, total, scores)
        scores[source] = -np.inf
        target, best = source, F(-np.inf)
        for c in range(len(scores)):
            if scores[c] > best:
                target, best = np.int64(c), scores[c]
        # The margin keeps rounding from moving a word back and forth between equally good clusters.
        gains[w] = move_gain(table, history, count, source, target) - 1e-9 * total
        if gains[w] > 0:
            for sign in range(-1, 2, 2):
                _add(table, history, count, source if sign < 0 else target, sign)
            clusters[w] = target

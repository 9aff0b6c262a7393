"""Sparse count matrices: building, adding up and packing them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from elcore.arrow_files import from_bytes, to_bytes
from elcore.errors import InputError

MAX_COUNT = np.iinfo(np.int32).max
BUFFER_CELLS = 1 << 23


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Count how often each (row, column) occurs."""
    cells, counts = np.unique(rows.astype(np.int64) << 32 | columns, return_counts=True)
    starts = np.searchsorted(cells, np.arange(shape[0] + 1) << 32)
    return sparse.csr_array((counts.astype(np.int32), cells.astype(np.int32), starts.astype(np.int32)), shape)


def partial_sums(matrices: Iterable[sparse.csr_array], max_cells: float = BUFFER_CELLS) -> Iterator[sparse.csr_array]:
    """Add up runs of matrices, giving each sum away when it holds about `max_cells`.

    Sums of like size are paired, so that no cell is copied more than log n times.
    """
    sums: list[sparse.csr_array] = []
    for matrix in matrices:
        while sums and sums[-1].nnz <= 2 * matrix.nnz:
            matrix = matrix + sums.pop()
        sums.append(matrix)
        if matrix.nnz >= max_cells:
            yield sums.pop()
    if sums:
        yield sum(reversed(sums[:-1]), sums[-1])


def add_up(matrices: Iterable[sparse.csr_array]) -> sparse.csr_array:
    """Sum one matrix or more."""
    return next(partial_sums(matrices, np.inf))


def check_range(largest: int) -> None:
    """Refuse counts that would not fit the 32 bits of a cell."""
    if largest > MAX_COUNT:
        raise InputError(f"a word occurs {largest:,} times; the limit is {MAX_COUNT:,}. Use a part of the archive.")


def pack(matrix: sparse.csr_array) -> bytes:
    """Return an Arrow IPC stream with one row per matrix row: the lists `column` and `count`."""
    lists = {"column": matrix.indices, "count": matrix.data}
    batch = pa.record_batch(
        {name: pa.LargeListArray.from_arrays(matrix.indptr, values) for name, values in lists.items()},
        metadata={"columns": str(matrix.shape[1])},
    )
    return to_bytes(batch, "zstd")


def unpack(packed: bytes) -> sparse.csr_array:
    """Undo `pack`."""
    batch = from_bytes(packed)
    columns, counts = batch.columns
    parts = (counts.values.to_numpy(), columns.values.to_numpy(), columns.offsets.to_numpy().astype(np.int32))
    return sparse.csr_array(parts, (len(batch), int(batch.schema.metadata[b"columns"])), copy=True)


def one_hot(labels: np.ndarray, n_labels: int, dtype: type = np.int32) -> sparse.csr_array:
    """Return the matrix [items, labels] that sums items by label."""
    starts = np.arange(len(labels) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(labels), dtype), labels.astype(np.int32), starts), (len(labels), n_labels))


def positive_pmi(counts: sparse.csr_array, context_totals: np.ndarray) -> sparse.csr_array:
    """Weigh counts [items, contexts] by pointwise mutual information, drop what is negative, and scale rows to 1.

    Context totals are raised to the power 0.75, which keeps rare contexts from dominating (Levy et al. 2015).
    """
    smoothed = np.maximum(context_totals, 1) ** 0.75
    lengths = np.diff(counts.indptr)
    weights = counts.astype(np.float32)
    weights.data /= np.repeat(weights.sum(axis=1), lengths)
    weights.data *= (smoothed.sum() / smoothed).astype(np.float32)[weights.indices]
    weights.data = np.log(np.maximum(weights.data, 1))
    weights.eliminate_zeros()
    weights.data /= np.repeat(np.sqrt(weights.power(2).sum(axis=1)), np.diff(weights.indptr))
    return weights


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to length 1; a row of zeros stays."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

"""Word vectors: a truncated SVD of the positive PMI between words and their neighbours, by position."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from cluster_features.counts import Vocabulary, positions
from cluster_features.matrices import positive_pmi, unit_rows
from cluster_features.shards import Shard, Shards, by_row
from elcore.errors import InputError

WINDOW = 2
WIDTH = 100
CONTEXT_WORDS = 10_000
_SPARE = 28
_PASSES = 3


def word_vectors(neighbours: Shards, vocabulary: Vocabulary, seed: int) -> np.ndarray:
    """Return unit vectors [words, WIDTH].

    This is subspace iteration: a pass multiplies a basis [contexts, WIDTH] by the shards, so that the driver holds
    nothing larger than the basis and the result.
    """
    counts = vocabulary.counts
    contexts = np.append(np.arange(min(len(vocabulary), CONTEXT_WORDS)), len(counts) - 1)
    columns = (np.arange(2 * WINDOW)[:, None] * len(counts) + contexts).ravel()
    weights = neighbours.derive(_weigh, (columns, np.tile(counts[contexts], 2 * WINDOW)))
    image = np.random.default_rng(seed).standard_normal((len(columns), WIDTH + _SPARE), np.float32)
    for _ in range(_PASSES):
        basis = image @ _whitening(image.T @ image.astype(np.float64), 0.5)
        image = weights.total(lambda shard, basis: shard.matrix.T @ (shard.matrix @ basis), basis)
    # The eigenvalues of image' image are the singular values to the fourth; vectors are U times their square root.
    projection = image @ _whitening(image.T @ image.astype(np.float64), 0.625)[:, :WIDTH]
    vectors = by_row(weights, lambda shard, projection: unit_rows(shard.matrix @ projection), projection)
    weights.release()
    return vectors[:-2]


def align(vectors: np.ndarray, vocabulary: Vocabulary, earlier: pa.Table) -> np.ndarray:
    """Carry `vectors` into the space of an `earlier` table, by least squares on the words that both have."""
    rows = positions(vocabulary.words, earlier["word"])
    shared = np.flatnonzero(rows >= 0)
    if not len(shared):
        raise InputError("the archive shares no word with the features to extend. Check --archive and --extend.")
    old = earlier["vector"].take(rows[shared]).combine_chunks().flatten().to_numpy().reshape(len(shared), -1)
    new = vectors[shared]
    mapping = np.linalg.solve(new.T @ new + 0.1 * np.eye(WIDTH, dtype=np.float32), new.T @ old)
    aligned = unit_rows(vectors @ mapping)
    aligned[shared] = old
    return aligned


def vector_table(words: pa.StringArray, vectors: np.ndarray) -> pa.Table:
    lists = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32, copy=False).ravel(), vectors.shape[1])
    return pa.table({"word": words, "vector": lists.cast(pa.list_(pa.float32()))})


def _weigh(shard: Shard, shared: tuple[np.ndarray, np.ndarray]) -> sparse.csr_array:
    columns, totals = shared
    return positive_pmi(shard.matrix[:, columns], totals)


def _whitening(gram: np.ndarray, power: float) -> np.ndarray:
    """Return eigenvectors over eigenvalues to a power, largest first. A tiny archive leaves some columns zero."""
    values, vectors = np.linalg.eigh(gram)
    scales = np.where(values > 1e-10 * values[-1], np.maximum(values, 1e-30) ** -power, 0)
    return (vectors * scales)[:, ::-1].astype(np.float32)

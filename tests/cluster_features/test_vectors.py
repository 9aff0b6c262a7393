import numpy as np
import pytest

from cluster_features import vectors
from cluster_features.matrices import unit_rows


def test_cosines_match_an_exact_svd_of_ppmi(corpus, monkeypatch):
    monkeypatch.setattr(vectors, "WIDTH", 6)
    monkeypatch.setattr(vectors, "_PASSES", 10)
    totals = np.tile(corpus.vocabulary.counts, 4)
    used = np.arange(len(totals)) % (len(corpus.words) + 2) != len(corpus.words)
    counts, contexts = corpus.shards.matrix.toarray()[:, used], totals[used] ** 0.75
    ratios = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) / (contexts / contexts.sum())
    left, values, _ = np.linalg.svd(unit_rows(np.log(np.maximum(ratios, 1))), full_matrices=False)
    expected = unit_rows(left[:-2, :6] * values[:6] ** 0.5)
    found = vectors.word_vectors(corpus.shards, corpus.vocabulary, 0)
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=0.01)


def test_fewer_words_than_dimensions_still_gives_unit_vectors(small_corpus):
    found = vectors.word_vectors(small_corpus.shards, small_corpus.vocabulary, 0)
    assert found.shape == (len(small_corpus.words), vectors.WIDTH)
    assert np.linalg.norm(found, axis=1) == pytest.approx(1, abs=1e-4)


def test_new_words_land_in_the_earlier_space(corpus):
    random = np.random.default_rng(0)
    found = unit_rows(random.standard_normal((len(corpus.words), vectors.WIDTH), np.float32))
    rotated = found @ np.linalg.qr(random.standard_normal((vectors.WIDTH, vectors.WIDTH), np.float32))[0]
    aligned = vectors.align(found, corpus.vocabulary, vectors.vector_table(corpus.vocabulary.words[10:], rotated[10:]))
    assert (aligned[10:] == rotated[10:]).all()
    assert (aligned[:10] * rotated[:10]).sum(axis=1).min() > 0.99

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.special import xlogy

from cluster_features.exchange import kernel
from cluster_features.exchange.distributed import DistributedExchange
from cluster_features.exchange.objective import Problem
from cluster_features.exchange.search import first_state, search
from cluster_features.shards import Shard, SparkShards


def problem_of(corpus, n_clusters, sides=2, movable=None):
    movable = np.arange(len(corpus.words)) if movable is None else movable
    return Problem(corpus.vocabulary.counts, n_clusters, sides, movable)


def states_of(corpus, n_clusters, sides=2, seed=0, max_sweeps=30, shards=None, first=None):
    first = first or first_state(np.full(len(corpus.words), -1), n_clusters, seed)
    problem = problem_of(corpus, n_clusters, sides)
    return list(search(shards or corpus.shards, problem, first, seed, max_sweeps, lambda _: None))


@pytest.fixture(scope="module")
def spark_shards(spark, corpus):
    rows = [slice(each, None, 2) for each in range(2)]
    return SparkShards(spark.sparkContext.parallelize([Shard(each, corpus.shards.matrix[each]) for each in rows], 2))


@pytest.mark.parametrize("dense_cells", [0, 200, 1 << 20], ids=["sparse", "mixed", "dense"])
@pytest.mark.parametrize("largest", [3, 1000, 10_000_000])
def test_each_move_is_the_best_by_brute_force(monkeypatch, dense_cells, largest):
    monkeypatch.setattr(kernel, "DENSE_CELLS", dense_cells)
    random, n_clusters = np.random.default_rng(largest), 19
    by_word = random.integers(1, largest, (60, 30)) * (random.random((60, 30)) < 0.3)
    clusters = (np.arange(60) % n_clusters).astype(np.int32)

    def cells(clusters):
        return by_word.T @ np.eye(n_clusters, dtype=int)[clusters]

    def objective(word, cluster):
        counts = cells(np.where(np.arange(60) == word, cluster, clusters))
        return xlogy(counts, counts).sum() - xlogy(counts.sum(0), counts.sum(0)).sum()

    columns, gains = kernel.columns_of(sparse.csr_array(by_word)), np.zeros(60)
    table = kernel.build_table(sparse.csr_array(cells(clusters)), cells(clusters).sum(0), columns)
    for word in np.tile(np.arange(60), 2):
        source, alone = clusters[word], (clusters == clusters[word]).sum() == 1
        expected = np.array([objective(word, each) for each in range(n_clusters)]) - objective(word, source)
        kernel.sweep(table, columns, np.array([word]), clusters, gains)
        if alone:
            assert clusters[word] == source
        else:
            assert gains[word] == pytest.approx(np.delete(expected, source).max(), abs=1e-5 * largest)
            assert expected[clusters[word]] == pytest.approx(expected.max(), abs=1e-5 * largest)


def test_table_does_not_grow_with_words_times_clusters():
    n_words, n_clusters = 200_000, 1000
    counts = sparse.csr_array((np.ones(n_words), (np.arange(n_words), np.arange(n_words) % n_clusters)))
    table = kernel.build_table(counts, counts.sum(axis=0), kernel.columns_of(sparse.eye_array(n_words, format="csr")))
    assert sum(array.nbytes for array in table) < 50 * n_words


@pytest.mark.parametrize("sides", [1, 2])
def test_reported_objective_is_the_likelihood_and_never_falls(corpus, sides):
    states = states_of(corpus, 12, sides)
    for state in states:
        assert np.exp(-state.objective) == pytest.approx(corpus.perplexity(state.clusters, sides), rel=1e-6)
    assert all(before.objective <= after.objective for before, after in pairwise(states))
    assert len(set(states[-1].clusters)) == 12


def test_converged_means_that_no_single_move_helps(small_corpus):
    last = states_of(small_corpus, 4)[-1]
    best = small_corpus.log_likelihood(last.clusters, 2)
    assert last.converged
    for word in range(len(last.clusters)):
        for cluster in range(4):
            moved = np.where(np.arange(len(last.clusters)) == word, cluster, last.clusters)
            assert small_corpus.log_likelihood(moved, 2) <= best + 1e-6


def test_stopping_early_is_not_called_convergence(corpus):
    assert [state.converged for state in states_of(corpus, 12, max_sweeps=1)] == [False]


def test_recovers_the_hidden_classes(corpus):
    clusters = states_of(corpus, 12)[-1].clusters
    frequent = corpus.vocabulary.counts[:-2] >= 20
    pairs = {(cluster, word[:2]) for cluster, word, keep in zip(clusters, corpus.words, frequent, strict=True) if keep}
    assert len(pairs) == len(set(clusters[frequent]))


def test_the_seed_decides_the_result(corpus):
    first, again, other = (states_of(corpus, 12, seed=seed)[-1].clusters.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_distributed_comes_close_to_local_and_resumes_exactly(corpus, spark_shards):
    states = states_of(corpus, 12, shards=spark_shards, max_sweeps=3)
    distributed, local = (corpus.perplexity(each[-1].clusters, 2) for each in (states, states_of(corpus, 12)))
    assert np.exp(-states[-1].objective) == pytest.approx(distributed)
    assert distributed < 1.005 * local
    resumed = states_of(corpus, 12, shards=spark_shards, max_sweeps=2, first=states[0])
    assert resumed[0].clusters.tolist() == states[1].clusters.tolist()


def test_a_round_that_lowers_the_objective_is_undone_and_split(corpus, monkeypatch):
    good = states_of(corpus, 12)[-1].clusters
    exchange = DistributedExchange(corpus.shards, problem_of(corpus, 12, movable=np.arange(12)), good)
    monkeypatch.setattr(exchange, "_propose", lambda words: (good + np.isin(np.arange(len(good)), words)) % 12)
    rounds = list(exchange.sweep(np.random.default_rng(0)))
    assert rounds[:3] == [(4, False), (2, False), (1, False)]
    assert exchange.clusters.tolist() == good.tolist()

"""Sweeping until the clusters settle, wherever the counts are."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cluster_features.exchange.distributed import DistributedExchange
from cluster_features.exchange.local import LocalExchange
from cluster_features.exchange.objective import Problem
from cluster_features.shards import LocalShards, Shards, SparkShards

TOLERANCE = 1e-4  # In log-likelihood per token, which is 0.01% of perplexity.


class State(NamedTuple):
    """All that is needed to go on after a sweep. `converged` means that the sweep gained less than TOLERANCE."""

    clusters: np.ndarray
    sweeps: int = 0
    objective: float = -np.inf
    converged: bool = False


def first_state(known: np.ndarray, n_clusters: int, seed: int) -> State:
    """Deal out the words whose `known` cluster is -1, so that the most frequent ones start in different clusters."""
    new = np.flatnonzero(known < 0)
    decks = np.tile(np.arange(n_clusters), (len(new) // n_clusters + 1, 1))
    clusters = known.astype(np.int32)
    clusters[new] = np.random.default_rng(seed).permuted(decks, axis=1).ravel()[: len(new)]
    return State(clusters)


def search(
    shards: Shards, problem: Problem, state: State, seed: int, max_sweeps: int, log: Callable[[str], None]
) -> Iterator[State]:
    """Yield the state after each sweep. Starting again from any of them leads to the same end on the same shards."""
    exchange: LocalExchange | DistributedExchange
    if isinstance(shards, SparkShards):
        exchange = DistributedExchange(shards, problem, state.clusters)
    else:
        assert isinstance(shards, LocalShards)
        exchange = LocalExchange(shards, problem, state.clusters)
    while not state.converged and state.sweeps < max_sweeps:
        number, before = state.sweeps + 1, exchange.objective
        for moved, kept in exchange.sweep(np.random.default_rng([seed, number])):
            log(
                f"{problem.n_clusters} clusters, sweep {number}: {moved:,} words moved{'' if kept else ' (undone)'}, "
                f"objective {exchange.objective:.5f}, perplexity {np.exp(-exchange.objective):.2f}"
            )
        state = State(exchange.clusters.copy(), number, exchange.objective, exchange.objective - before < TOLERANCE)
        yield state

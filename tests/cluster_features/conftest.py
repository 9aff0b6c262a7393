from collections import Counter
from math import exp, log

import numpy as np
import pyarrow as pa
import pytest

from cluster_features import counts
from cluster_features.matrices import add_up
from cluster_features.shards import LocalShards
from cluster_features.tally import count_blocks, split_by_year
from elcore.text import Tokenizer
from elcore.text.hashing import hash_strings


class Corpus:
    """Sentences from a chain of hidden classes: word `c3w7` is the seventh of class 3."""

    def __init__(self, seed, n_sentences, n_classes=6, min_count=2):
        random = np.random.default_rng(seed)
        self.sentences = []
        for _ in range(n_sentences):
            classes = np.cumsum(random.choice([1, 2], random.integers(1, 12), p=[0.9, 0.1])) % n_classes
            self.sentences.append([f"c{each}w{random.zipf(1.4) % 40}" for each in classes])
        texts = [" ".join(sentence) for sentence in self.sentences]
        rows = pa.record_batch(
            {"year": [2000] * len(texts), "text": texts, "reason": pa.nulls(len(texts), pa.string())}
        )
        blocks = list(count_blocks(split_by_year([rows]), Tokenizer("nl", pretokenized=True), 2))
        table = counts.frequent_words_here(pa.Table.from_batches(blocks), min_count, 10_000)
        self.vocabulary = counts.Vocabulary(table, sum(map(len, self.sentences)), n_sentences)
        self.words = self.vocabulary.words.to_pylist()
        self.shards = LocalShards(add_up(counts.neighbours(blocks, hash_strings(self.vocabulary.words), 2)))

    def log_likelihood(self, clusters, sides):
        """Equation 1 of Deleu et al., token by token, summed over the reading directions."""
        cluster = dict(zip(self.words, clusters.tolist(), strict=True)) | {"rare": "rare", "end": "end"}
        stream = [w if w in cluster else "rare" for sentence in self.sentences for w in (*sentence, "end")]
        words, sizes, total = Counter(stream), Counter(map(cluster.get, stream)), 0
        for tokens in (stream, stream[::-1])[:sides]:
            pairs = list(zip([tokens[-1], *tokens], tokens, strict=False))
            seen = Counter((before, cluster[word]) for before, word in pairs)
            total += sum(log(seen[v, cluster[w]] / words[v] * words[w] / sizes[cluster[w]]) for v, w in pairs)
        return total

    def perplexity(self, clusters, sides):
        return exp(-self.log_likelihood(clusters, sides) / sides / self.vocabulary.counts.sum())


@pytest.fixture(scope="session")
def small_corpus():
    return Corpus(0, 40)


@pytest.fixture(scope="session")
def corpus():
    return Corpus(1, 3000)

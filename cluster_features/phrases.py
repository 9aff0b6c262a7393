"""Phrase clusters (section 2.4 of Deleu et al. 2012): names grouped by the words around them."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as f
from scipy import sparse

from cluster_features import kmeans
from cluster_features.counts import Vocabulary, positions
from cluster_features.matrices import count_pairs, positive_pmi
from cluster_features.shards import Rows, Shards, by_row, shard_counts
from cluster_features.tally import keys_of, split_by_size
from elcore.arrays import row_at
from elcore.errors import InputError
from elcore.frames import to_arrow
from elcore.text import PhraseMatcher, Tokenizer, Tokens
from elcore.text.hashing import HashIndex, hash_strings
from elcore.text.matcher import without_overlaps

CONTEXT_WORDS = 10_000
_SEED_POOL = 8


def frequent_phrases(mentions: DataFrame, limit: int) -> pa.StringArray:
    """Return the values of a column `phrase`, most frequent first."""
    texts = mentions.groupBy("phrase").count()
    return to_arrow(texts.orderBy(f.desc("count"), "phrase").limit(limit))["phrase"].combine_chunks()


def count_contexts(
    documents: Rows,
    phrases: pa.StringArray,
    vocabulary: Vocabulary,
    tokenizer: Tokenizer,
    window: int,
    n_shards: int | None,
) -> Shards:
    """Count [phrases, frequent words to the left + to the right + 1]; the last column counts the occurrences.

    Of phrases that differ only in case or width, the first gets all the counts.
    """
    hashes = hash_strings(vocabulary.words[:CONTEXT_WORDS])
    shape = (len(phrases), 2 * len(hashes) + 1)
    sent = documents.sparkSession.sparkContext.broadcast(pa.concat_arrays([phrases]))

    def count(batches: Iterator[pa.RecordBatch]) -> Iterable[sparse.csr_array]:
        matcher, index = _matcher(sent, tokenizer), HashIndex(hashes)
        for rows in (rows for batch in batches for rows in split_by_size(batch)):
            tokens = tokenizer(rows["text"])
            ids = index.find(hash_strings(keys_of(tokens.words.vocabulary, tokenizer)))[tokens.words.forms]
            yield count_pairs(*_contexts(tokens, matcher, ids, len(index), window), shape)

    return shard_counts(documents, count, shape, n_shards)


@lru_cache(maxsize=1)
def _matcher(phrases: Broadcast[pa.StringArray], tokenizer: Tokenizer) -> PhraseMatcher:
    """Build the automaton once per Python worker: Spark hands all its tasks the same Broadcast object."""
    return PhraseMatcher(phrases.value, tokenizer)


def _contexts(
    tokens: Tokens, matcher: PhraseMatcher, ids: np.ndarray, n_ids: int, window: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return a row and a column for each occurrence, and for each known word near it in its sentence.

    An occurrence inside a longer one gives no words, or `Hecke` would be the kind of name that follows `Van`.
    """
    occurrences = matcher.find(tokens)
    spans, sentences = without_overlaps(occurrences), tokens.words.sentences
    first, last = tokens.word_of_token[spans.first], tokens.word_of_token[spans.stop - 1]
    sentence = row_at(sentences, first)
    steps = np.arange(1, window + 1)[:, None]
    near = np.concatenate([first - steps, last + steps])
    found = ids.take(near, mode="clip")
    counted = (near >= sentences[sentence]) & (near < sentences[sentence + 1]) & (found >= 0)
    columns = found + n_ids * (near > last)
    rows = np.append(np.broadcast_to(spans.label, near.shape)[counted], occurrences.label)
    return rows, np.append(columns[counted], np.full(len(occurrences.label), 2 * n_ids))


def cluster_phrases(
    contexts: Shards,
    phrases: pa.StringArray,
    n_clusters: int,
    min_count: int,
    seed: int,
    log: Callable[[str], None],
    earlier: pa.Table | None = None,
) -> pa.Table:
    """Return the table `phrase_clusters` for the phrases that occur `min_count` times, most frequent first.

    Phrases in an `earlier` table keep their clusters, and the others join the nearest of those clusters.
    """
    counts = by_row(contexts, lambda shard, _: shard.matrix[:, [-1]].toarray().ravel())
    frequent = counts >= min_count
    totals = contexts.total(lambda shard, frequent: _kept(shard.matrix, frequent[shard.rows]).sum(axis=0), frequent)
    points = contexts.derive(
        lambda shard, shared: positive_pmi(_kept(shard.matrix, shared[0][shard.rows]), shared[1]), (frequent, totals)
    )
    order = np.argsort(-counts, kind="stable")
    has_contexts = by_row(points, lambda shard, _: np.diff(shard.matrix.indptr) > 0)
    order = order[has_contexts[order]]
    if not len(order):
        raise InputError(f"no phrase occurs {min_count} times or more beside other words. Check the phrases' source.")

    if earlier is None:
        centres = kmeans.fit(points, _seeds(points, order, len(phrases), n_clusters, seed), log)
        clusters, similarities = kmeans.assign(points, centres)
    else:
        clusters, similarities = _join(points, positions(phrases, earlier["phrase"]), earlier, n_clusters)
    points.release()
    columns = {"phrase": phrases, "count": counts.astype(np.int64), "cluster": clusters, "similarity": similarities}
    return pa.table(columns).take(order)


def _join(points: Shards, rows: np.ndarray, earlier: pa.Table, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    """Return clusters and similarities, given each phrase's row in an `earlier` table or -1."""
    known = np.append(earlier["cluster"], -1)[rows]
    centres = kmeans.centres_of(points, known, n_clusters)
    if not centres.any():
        raise InputError("none of the earlier phrases is frequent in this archive. Give --archive more years.")
    clusters, similarities = kmeans.assign(points, centres)
    clusters[rows >= 0] = known[rows >= 0]
    similarities[rows >= 0] = earlier["similarity"].to_numpy()[rows[rows >= 0]]
    return clusters, similarities


def _kept(counts: sparse.csr_array, frequent: np.ndarray) -> sparse.csr_array:
    """Return the context columns, with the rows of rare phrases emptied."""
    return sparse.diags_array(frequent, dtype=np.int32) @ counts[:, :-1]


def _seeds(points: Shards, order: np.ndarray, n_rows: int, n_clusters: int, seed: int) -> np.ndarray:
    """Start from random phrases among the most frequent: a rare phrase shares a context with few others."""
    chosen = np.random.default_rng(seed).permutation(order[: _SEED_POOL * n_clusters])[:n_clusters]
    labels = np.full(n_rows, -1)
    labels[chosen] = np.arange(len(chosen))
    return kmeans.centres_of(points, labels, n_clusters)

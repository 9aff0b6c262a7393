import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from cluster_features import kmeans
from cluster_features.counts import Vocabulary
from cluster_features.matrices import unit_rows
from cluster_features.phrases import cluster_phrases, count_contexts
from cluster_features.shards import LocalShards
from elcore.errors import InputError
from elcore.text import Tokenizer


def contexts_of(spark, language, texts, phrases, words, window):
    """Return each phrase's occurrences and its counts of `<left` and `>right` words."""
    vocabulary = Vocabulary(pa.table({"word": words, "count": [1] * len(words)}), len(words), 1)
    documents = spark.createDataFrame(pa.table({"text": texts})).coalesce(1)
    counts = count_contexts(documents, pa.array(phrases), vocabulary, Tokenizer(language), window, None)
    names = [*(side + word for side in "<>" for word in words), "occurrences"]
    return [{name: n for name, n in zip(names, row, strict=True) if n} for row in counts.matrix.toarray()]


def test_contexts_stay_inside_the_window_the_sentence_and_token_boundaries(spark):
    texts = ["Ver weg van baggeraar Jan De Nul wint. Nu niet.", "Nu wint JAN DE NUL niet van Janssen", "Jan wint", None]
    words = ["weg", "van", "baggeraar", "wint", "nu", "niet", "de"]
    firm, jan = contexts_of(spark, "nl", texts, ["Jan De Nul", "Jan"], words, 2)
    near = ["<van", "<baggeraar", "<nu", "<wint", ">wint", ">niet", ">van"]
    assert firm == dict.fromkeys(near, 1) | {"occurrences": 2}
    assert jan == {">wint": 1, "occurrences": 3}


def test_chinese_contexts_are_words(spark):
    found = contexts_of(
        spark, "zh", ["总统今天访问北京大学并发表演讲。"], ["北京大学"], ["今天", "访问", "并", "演讲"], 1
    )
    assert found == [{"<访问": 1, ">并": 1, "occurrences": 1}]


def test_kmeans_ends_where_lloyds_algorithm_does(monkeypatch):
    monkeypatch.setattr(kmeans, "TOLERANCE", 0)
    points = unit_rows(np.random.default_rng(0).random((200, 12), np.float32) ** 4)
    centres = points[:5]
    for _ in range(50):
        expected = (points @ centres.T).argmax(axis=1)
        centres = unit_rows(np.array([points[expected == each].mean(axis=0) for each in range(5)]))
    shards = LocalShards(sparse.csr_array(points))
    labels, similarities = kmeans.assign(shards, kmeans.fit(shards, points[:5], lambda _: None))
    assert labels.tolist() == expected.tolist()
    assert similarities == pytest.approx((points @ centres.T).max(axis=1), abs=1e-5)


def clustered(counts, n_clusters, earlier=None):
    phrases = pa.array(list("abcdef"[: len(counts)]))
    shards = LocalShards(sparse.csr_array(np.array(counts, np.int32)))
    return cluster_phrases(shards, phrases, n_clusters, 3, 0, lambda _: None, earlier)


def test_rare_phrases_and_those_without_context_are_left_out():
    table = clustered([[5, 0, 5], [0, 9, 9], [2, 0, 2], [0, 0, 7]], 128)
    assert table.select(["phrase", "count"]).to_pydict() == {"phrase": ["b", "a"], "count": [9, 5]}
    with pytest.raises(InputError, match="no phrase occurs 3 times"):
        clustered([[2, 0, 2]], 2)


def test_new_phrases_join_the_earlier_clusters_and_old_ones_stay():
    earlier = pa.table({"phrase": ["a", "b", "c"], "cluster": [7, 2, 2], "similarity": [0.5, 0.6, 0.7]})
    table = clustered([[9, 0, 9], [0, 8, 8], [7, 0, 7], [0, 6, 6], [5, 0, 5]], 8, earlier)
    assert table["cluster"].to_pylist() == [7, 2, 2, 2, 7]

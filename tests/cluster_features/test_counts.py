from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from cluster_features import counts, tally
from cluster_features.capitals import count_cases
from cluster_features.matrices import add_up
from elcore.errors import InputError
from elcore.text import CASES, Tokenizer
from elcore.text.hashing import hash_strings

SPACED = Tokenizer("nl", pretokenized=True)


def cases_in(*texts, language="nl"):
    words = Tokenizer(language)(texts).words
    found = count_cases(words)
    return {words.vocabulary[row].as_py(): (CASES[case], found[row, case]) for row, case in np.argwhere(found)}


def neighbours_by_hand(corpus):
    ids = {word: number for number, word in enumerate(corpus.words)}
    size = len(ids) + 2
    expected = np.zeros((size, 4, size), int)
    for sentence in corpus.sentences:
        stream = [size - 1, *(ids.get(word, size - 2) for word in sentence), size - 1]
        for distance in (1, 2):
            for left, right in zip(stream, stream[distance:], strict=False):
                expected[left, 2 * distance - 2, right] += 1
                expected[right, 2 * distance - 1, left] += 1
    return expected.reshape(size, -1)


def rows_of(corpus):
    years = [(2001, None, 2002)[number % 3] for number in range(len(corpus.sentences))]
    texts = [" ".join(sentence) for sentence in corpus.sentences]
    return pa.record_batch({"year": years, "text": texts, "reason": pa.nulls(len(texts), pa.string())})


def test_small_blocks_add_up_to_counts_by_hand(corpus, monkeypatch):
    monkeypatch.setattr(tally, "BATCH_BYTES", 3000)
    monkeypatch.setattr(tally, "BLOCK_TOKENS", 1000)
    blocks = list(tally.count_blocks(tally.split_by_year([rows_of(corpus)]), SPACED, 2))
    assert max(block["tokens"][0].as_py() for block in blocks) < 2000
    table = counts.frequent_words_here(pa.Table.from_batches(blocks), 1, 10_000)
    expected = Counter(word for sentence in corpus.sentences for word in sentence)
    assert dict(zip(table["word"].to_pylist(), table["count"].to_pylist(), strict=True)) == expected
    summed = add_up(counts.neighbours(blocks, hash_strings(corpus.vocabulary.words), 2))
    assert (summed.toarray() == neighbours_by_hand(corpus)).all()


def test_spark_gives_the_same_vocabulary_digests_and_neighbours(spark, small_corpus):
    documents = spark.createDataFrame(pa.table(rows_of(small_corpus))).repartition(2)
    blocks = counts.count_archive(documents, SPACED, 2).localCheckpoint()
    assert counts.frequent_words(blocks, 2, 10_000).to_pylist() == small_corpus.vocabulary.table.to_pylist()
    assert counts.sum_digests(blocks.select("year", "digest").collect()) == counts.archive_digests(documents)
    expected = neighbours_by_hand(small_corpus)
    shards = counts.shard_neighbours(blocks, small_corpus.vocabulary, 2, 3).each(lambda shard, _: shard)
    assert sum(shard.matrix.shape[0] for shard in shards) == len(expected)
    assert all((shard.matrix.toarray() == expected[shard.rows]).all() for shard in shards)


def test_counts_beyond_32_bits_are_refused():
    with pytest.raises(InputError, match="limit"):
        counts.Vocabulary(pa.table({"word": ["de"], "count": [1 << 31]}), 1 << 31, 1)


def test_the_first_word_is_not_counted_even_behind_a_quote_or_a_colon():
    found = cases_in('De man zag de NAVO. "Gisteren kwam Jan." Hij zei: "Morgen niet."')
    assert not {"De", "Gisteren", "Hij", "Morgen"} & found.keys()
    assert (found["de"], found["NAVO"], found["Jan"]) == (("lower", 1), ("upper", 1), ("title", 1))


def test_capitals_say_nothing_in_a_headline_or_a_telex():
    found = cases_in(
        "BRAND IN GENT\n\nEr was brand in Gent.", "HET WAS STIL IN DE STAD. U EN IK. DAAR STOND 5 km FILE."
    )
    assert {word for word in found if word.isalpha()} == {"was", "brand", "in", "Gent"}


def test_an_acronym_in_chinese_is_not_a_headline():
    assert cases_in("他今天在北京观看了NBA的比赛。", language="zh")["NBA"] == ("upper", 1)

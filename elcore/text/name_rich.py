"""Finding sentences that are likely to be rich in names, without a model."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import row_sums, rows_of
from elcore.text.casing import LOWER, has_capital
from elcore.text.tokenizer import Tokenizer
from elcore.text.tokens import Spans, Tokens

SENTENCES = pa.schema({"text": pa.string(), "richness": pa.float64(), "rarest": pa.string()})
_MIN_WORDS, _MAX_WORDS = 6, 60
_MAX_RARE_COUNT = 5  # In one batch.
_LIST_SHARE = 0.5  # A sentence with more name-like words than this is a list or a heading.


def name_rich_sentences(tokenizer: Tokenizer, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield the `SENTENCES` of the column `text` that hold a name-like word, with the rarest of those words.

    A name counts for less the more often its batch repeats it.
    """
    for batch in batches:
        words = tokenizer(batch["text"]).words
        if not len(words):
            continue
        firsts, lengths = words.sentences[:-1], np.diff(words.sentences)
        weights = _name_like(words, tokenizer.by_character) / np.bincount(words.forms)[words.forms]
        shares = np.add.reduceat(weights > 0, firsts, dtype=np.int64) / lengths
        kept = np.flatnonzero(
            (shares > 0) & (shares <= _LIST_SHARE) & (lengths >= _MIN_WORDS) & (lengths <= _MAX_WORDS)
        )
        rarest = np.lexsort((-weights, rows_of(words.sentences)))[firsts[kept]]
        texts = words.span_texts(Spans(firsts[kept], words.sentences[kept + 1], kept))
        richness = np.add.reduceat(weights, firsts)[kept] / np.sqrt(lengths[kept])
        yield pa.record_batch([texts, richness, words.keys.take(words.forms[rarest])], schema=SENTENCES)


def _name_like(words: Tokens, chinese: bool) -> np.ndarray:
    """Mark capitalized words inside a sentence. Where case says nothing, as in Chinese, mark rare words instead."""
    long = pc.and_(pc.greater(pc.utf8_length(words.vocabulary), 1), pc.utf8_is_alpha(words.vocabulary))
    rare = (long.to_numpy(zero_copy_only=False) & (np.bincount(words.forms) <= _MAX_RARE_COUNT))[words.forms]
    if chinese:
        return rare
    cases = words.cases[words.forms]
    capitalized = has_capital(cases)
    has_both = (row_sums(capitalized, words.documents) > 0) & (row_sums(cases == LOWER, words.documents) > 0)
    capitalized[words.sentences[:-1]] = False
    return np.where(has_both[words.document_of_token], capitalized, rare)

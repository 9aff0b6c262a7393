"""A batch of tokenized documents, and spans over it, as flat arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from elcore.arrays import offsets_of, ranges, row_at, rows_of
from elcore.text.casing import case_classes
from elcore.text.folding import fold


class Spans(NamedTuple):
    """Runs of tokens: `first` up to but not including `stop`, counted over the whole batch."""

    first: np.ndarray
    stop: np.ndarray
    label: np.ndarray

    def select(self, rows: np.ndarray) -> "Spans":
        return Spans(self.first[rows], self.stop[rows], self.label[rows])


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of all `texts`, end to end. No sentence is empty; a document may be."""

    texts: list[str]
    starts: np.ndarray  # [tokens] code points from the start of the token's own document
    ends: np.ndarray
    forms: np.ndarray  # [tokens] index into `vocabulary`
    vocabulary: pa.StringArray  # the distinct spellings in this batch
    sentences: np.ndarray  # [sentences + 1] token offsets
    documents: np.ndarray  # [documents + 1] token offsets
    segmented: "Tokens | None" = None  # where tokens are characters, the segmenter's words
    word_offsets: np.ndarray | None = None  # [words + 1] token offsets of `segmented`

    def __len__(self) -> int:
        return len(self.forms)

    @property
    def words(self) -> "Tokens":
        """The same sentences in words: the segmenter's for Chinese, and otherwise these tokens."""
        return self if self.segmented is None else self.segmented

    @cached_property
    def word_of_token(self) -> np.ndarray:
        return np.arange(len(self)) if self.word_offsets is None else rows_of(self.word_offsets)

    @cached_property
    def document_of_token(self) -> np.ndarray:
        return rows_of(self.documents)

    @cached_property
    def keys(self) -> pa.StringArray:
        """The folded `vocabulary`, row for row. Several spellings may share a key."""
        return fold(self.vocabulary)

    @cached_property
    def cases(self) -> np.ndarray:
        """The capitalization class of each spelling in `vocabulary`."""
        return case_classes(self.vocabulary)

    def select(self, first: np.ndarray, stop: np.ndarray) -> "Tokens":
        """Return one document for each non-empty token range. Offsets still count from the start of its whole text."""
        rows = ranges(first, stop)
        documents = offsets_of(stop - first)
        sentences = _restarts(self.sentences, rows, documents)
        used, forms = np.unique(self.forms[rows], return_inverse=True)
        texts = [self.texts[document] for document in row_at(self.documents, first).tolist()]
        words = word_offsets = None
        if self.segmented is not None and self.word_offsets is not None:
            words = self.segmented.select(row_at(self.word_offsets, first), row_at(self.word_offsets, stop - 1) + 1)
            word_offsets = _restarts(self.word_offsets, rows, documents)
        vocabulary = self.vocabulary.take(used)
        return Tokens(
            texts, self.starts[rows], self.ends[rows], forms, vocabulary, sentences, documents, words, word_offsets
        )

    def span_texts(self, spans: Spans) -> list[str]:
        documents = row_at(self.documents, spans.first).tolist()
        starts, ends = self.starts[spans.first].tolist(), self.ends[spans.stop - 1].tolist()
        return [self.texts[document][start:end] for document, start, end in zip(documents, starts, ends, strict=True)]

    def cover(self, documents: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `first` and `stop` of the tokens that each character range touches; they are equal if none."""
        origins = offsets_of([len(text) + 1 for text in self.texts])
        shift = origins[self.document_of_token]
        first = np.searchsorted(self.ends + shift, starts + origins[documents], side="right")
        return first, np.searchsorted(self.starts + shift, ends + origins[documents])


def _restarts(offsets: np.ndarray, rows: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """Carry `offsets` over to the selected `rows`, with a boundary at the start of each new document too."""
    is_first = np.zeros(offsets[-1] + 1, np.bool_)
    is_first[offsets] = True
    return np.union1d(np.flatnonzero(is_first[rows]), documents)

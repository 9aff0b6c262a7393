"""The tokenizer and sentence splitter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from elcore.arrays import offsets_of
from elcore.errors import InputError
from elcore.text import scanner
from elcore.text.abbreviations import packed_abbreviations
from elcore.text.characters import classify, code_points, simplified_text
from elcore.text.segmenter import SegmenterName, word_boundaries
from elcore.text.sentences import split_sentences, unwrap_lines
from elcore.text.tokens import Tokens

Texts: TypeAlias = Sequence[str | None] | pa.Array | pa.ChunkedArray


def as_texts(texts: Texts) -> list[str]:
    """Return plain strings. A missing text (`None`, or pandas' `nan`) is an empty one."""
    if isinstance(texts, str):
        raise InputError("expected a list of texts, not one text; pass [text].")
    values = texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts
    return [text if isinstance(text, str) else _missing(text) for text in values]


def _missing(value: object) -> str:
    if value is None or str(value) in ("nan", "<NA>"):
        return ""
    raise InputError(f"expected a text, found {type(value).__name__} {value!r:.60}.")


@dataclass(frozen=True)
class Tokenizer:
    """Splits Chinese into characters and Latin words, with the segmenter's words beside; other languages into words.

    `user_words` are the lines of a jieba user dictionary. `pretokenized` text has one sentence a line and is split
    on spaces only.
    """

    language: str
    segmenter: SegmenterName = "rjieba"
    user_words: tuple[str, ...] = ()
    pretokenized: bool = False

    def __post_init__(self) -> None:
        if self.user_words and self.segmenter != "jieba":
            raise InputError("a user dictionary needs jieba. Pass --segmenter jieba.")

    @property
    def by_character(self) -> bool:
        return self.language == "zh" and not self.pretokenized

    def __call__(self, texts: Texts, *, segment: bool = True) -> Tokens:
        """Tokenize a batch. Without `segment`, Chinese gets no `words`, which is several times faster."""
        strings = as_texts(texts)
        joined = "\f".join([*strings, "\n\n\n\n"])
        origins = offsets_of([len(text) + 1 for text in strings])
        codes = code_points(joined)
        classes = classify(codes)
        starts, ends, gaps = scanner.scan(codes, classes, self._mode, packed_abbreviations(self.language))
        documents = np.searchsorted(starts, origins)

        segment = segment and self.by_character
        word_starts = np.ones(len(starts), np.bool_)
        if segment:
            word_starts = word_boundaries(simplified_text(codes), self.segmenter, self.user_words)[starts]
        if self.pretokenized:
            firsts = np.flatnonzero(gaps >= scanner.LINE_GAP)
        else:
            if not self.by_character:
                unwrap_lines(starts, ends, gaps, documents)
            firsts = split_sentences(
                codes[starts],
                classes[starts],
                classes[ends - 1],
                ends - starts,
                gaps,
                word_starts,
                self.by_character,
                self.language == "de",
            )
        sentences = np.append(firsts, len(starts))

        def build(starts: np.ndarray, ends: np.ndarray, sentences: np.ndarray, documents: np.ndarray) -> Tokens:
            shift = np.repeat(origins[:-1], np.diff(documents))
            local_starts, local_ends = (starts - shift).astype(np.int32), (ends - shift).astype(np.int32)
            return Tokens(
                strings, local_starts, local_ends, *_intern(joined, codes, starts, ends), sentences, documents
            )

        tokens = build(starts, ends, sentences, documents)
        if not segment:
            return tokens
        word_starts[firsts] = True
        offsets = np.append(np.flatnonzero(word_starts), len(starts))
        words = build(
            starts[offsets[:-1]],
            ends[offsets[1:] - 1],
            offsets.searchsorted(sentences),
            offsets.searchsorted(documents),
        )
        return replace(tokens, segmented=words, word_offsets=offsets)

    @property
    def _mode(self) -> int:
        if self.pretokenized:
            return scanner.SPACED
        return {"zh": scanner.CHARACTERS, "en": scanner.ENGLISH_WORDS}.get(self.language, scanner.WORDS)


def _intern(text: str, codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, pa.StringArray]:
    """Return each token's index among the distinct spellings, and those spellings."""
    # Tokens and the gaps between them alternate in an Arrow view of the code points.
    bounds = np.append(np.stack((starts, ends), axis=1), len(codes)) * codes.itemsize
    view = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(codes)])
    encoded = view.take(np.arange(0, len(view), 2)).dictionary_encode()
    forms = encoded.indices.to_numpy().copy()
    examples = np.empty(len(encoded.dictionary), np.int64)
    examples[forms] = np.arange(len(forms))
    spellings = [text[start:end] for start, end in zip(starts[examples].tolist(), ends[examples].tolist(), strict=True)]
    return forms, pa.array(spellings, pa.string())

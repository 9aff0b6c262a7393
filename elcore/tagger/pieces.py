"""Splitting words into a pretrained encoder's word pieces."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

NO_PIECE = -1
SPLITTER_FILE = "tokenizer.json"

_Pieces = tuple[np.ndarray, np.ndarray]  # All pieces of some words, and the word of each.


class PieceSplitter:
    """`definition` is the text of a `tokenizer.json`. It is stored as given, so any version of the library reads it."""

    def __init__(self, definition: str) -> None:
        self.definition = definition
        tokenizer = tokenizers.Tokenizer.from_str(definition)
        self._library = _Compiled(tokenizer) if hasattr(tokenizer, "compile") else _Classic(tokenizer)
        self.unspellable = self._library.encode(" ?", framed=False)[0]

    @classmethod
    def load(cls, folder: Path) -> "PieceSplitter":
        return cls((folder / SPLITTER_FILE).read_text("utf-8"))

    def save(self, folder: Path) -> None:
        compact = json.dumps(json.loads(self.definition), ensure_ascii=False, separators=(",", ":"))
        (folder / SPLITTER_FILE).write_text(compact, "utf-8")

    def frame(self) -> tuple[list[int], list[int]]:
        """Return the special pieces that the encoder expects before and after a text."""
        text, framed = (self._library.encode("a", framed) for framed in (False, True))
        start = framed.index(text[0])
        return framed[:start], framed[start + len(text) :]

    def __call__(self, words: pa.StringArray, limit: int) -> np.ndarray:
        """Return the first `limit` pieces of each word as [words, limit], padded with `NO_PIECE`."""
        pieces = np.full((len(words), limit), NO_PIECE, np.int64)
        ids, word = self._library.split(words)
        place = np.arange(len(word)) - word.searchsorted(word)
        kept = place < limit
        pieces[word[kept], place[kept]] = ids[kept]
        return pieces


class _Compiled:
    """The interface of tokenizers 1.0 and later."""

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.truncation = tokenizer.padding = None
        self._tokenizer = tokenizer.compile()

    def encode(self, text: str, framed: bool) -> list[int]:
        # A "[SEP]" in the archive is text.
        return self._tokenizer.encode(text, add_special_tokens=framed, encode_special_tokens=True).ids

    def split(self, words: pa.StringArray) -> _Pieces:
        return _flatten([self.encode(word, framed=False) for word in _spaced(words)])


class _Classic:
    """The interface before tokenizers 1.0, which transformers still requires."""

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True
        self._tokenizer = tokenizer
        self._keeps_plain_words = (
            isinstance(tokenizer.normalizer, tokenizers.normalizers.BertNormalizer)
            and not tokenizer.normalizer.lowercase
            and isinstance(tokenizer.pre_tokenizer, tokenizers.pre_tokenizers.BertPreTokenizer)
            and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
        )

    def encode(self, text: str, framed: bool) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=framed).ids

    def split(self, words: pa.StringArray) -> _Pieces:
        """A cased BERT leaves words of ASCII letters as they are, so they skip the steps that take most of its time."""
        plain = pc.ascii_is_alpha(words).to_numpy(zero_copy_only=False) & self._keeps_plain_words
        found = map(self._tokenizer.model.tokenize, words.filter(plain).to_pylist())
        plain_ids, plain_word = _flatten([[piece.id for piece in pieces] for pieces in found])
        others = self._tokenizer.encode(_spaced(words.filter(~plain)), is_pretokenized=True, add_special_tokens=False)
        ids = np.concatenate((plain_ids, np.array(others.ids, np.int64)))
        word = np.concatenate((np.flatnonzero(plain)[plain_word], np.flatnonzero(~plain)[others.word_ids]))
        order = np.argsort(word, kind="stable")
        return ids[order], word[order]


def _spaced(words: pa.StringArray) -> list[str]:
    """Byte-level tokenizers mark the start of a word by its space; the others drop it."""
    return [f" {word}" for word in words.to_pylist()]


def _flatten(pieces: Sequence[list[int]]) -> _Pieces:
    return np.fromiter(chain.from_iterable(pieces), np.int64), np.repeat(np.arange(len(pieces)), list(map(len, pieces)))

"""Splitting words into a pretrained encoder's word pieces."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import tokenizers

NO_PIECE = -1


class PieceSplitter:
    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A "[SEP]" in the archive is text.
        self._tokenizer = tokenizer
        self.unspellable = tokenizer.encode(" ?", add_special_tokens=False).ids[0]

    @classmethod
    def load(cls, folder: Path) -> "PieceSplitter":
        return cls(tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")))

    def save(self, folder: Path) -> None:
        self._tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def frame(self) -> tuple[list[int], list[int]]:
        """Return the special pieces that the encoder expects before and after a text."""
        encoding = self._tokenizer.encode("a")
        text = [position for position, special in enumerate(encoding.special_tokens_mask) if not special]
        return encoding.ids[: text[0]], encoding.ids[text[-1] + 1 :]

    def __call__(self, words: pa.StringArray, limit: int) -> np.ndarray:
        """Return the first `limit` pieces of each word as [words, limit], padded with `NO_PIECE`."""
        # Byte-level tokenizers mark the start of a word by its space; the others drop it.
        spaced = [f" {word}" for word in words.to_pylist()]
        encoding = self._tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        ids, word = np.array(encoding.ids, np.int64), np.array(encoding.word_ids, np.int64)
        place = np.arange(len(word)) - word.searchsorted(word)
        pieces = np.full((len(spaced), limit), NO_PIECE, np.int64)
        pieces[word[place < limit], place[place < limit]] = ids[place < limit]
        return pieces

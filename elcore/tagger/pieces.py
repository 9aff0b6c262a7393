"""Splitting words into a pretrained encoder's word pieces."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

NO_PIECE = -1


class PieceSplitter:
    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A "[SEP]" in the archive is text.
        self._tokenizer, self._keeps_plain_words = tokenizer, _keeps_plain_words(tokenizer)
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
        pieces = np.full((len(words), limit), NO_PIECE, np.int64)
        plain = pc.ascii_is_alpha(words).to_numpy(zero_copy_only=False) & self._keeps_plain_words
        for chosen, split in (plain, self._split_plain), (~plain, self._split):
            ids, word = split(words.filter(chosen).to_pylist())
            place = np.arange(len(word)) - word.searchsorted(word)
            pieces[np.flatnonzero(chosen)[word[place < limit]], place[place < limit]] = ids[place < limit]
        return pieces

    def _split(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return all pieces, and the word of each."""
        # Byte-level tokenizers mark the start of a word by its space; the others drop it.
        spaced = [f" {word}" for word in words]
        encoding = self._tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        return np.array(encoding.ids, np.int64), np.array(encoding.word_ids, np.int64)

    def _split_plain(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Like `_split` without the steps before the model, which take two thirds of its time."""
        found = list(map(self._tokenizer.model.tokenize, words))
        ids = np.array([piece.id for pieces in found for piece in pieces], np.int64)
        return ids, np.repeat(np.arange(len(words)), list(map(len, found)))


def _keeps_plain_words(tokenizer: tokenizers.Tokenizer) -> bool:
    """Tell whether a word of ASCII letters reaches the tokenizer's model as it is, as in a cased BERT."""
    return (
        isinstance(tokenizer.normalizer, tokenizers.normalizers.BertNormalizer)
        and not tokenizer.normalizer.lowercase
        and isinstance(tokenizer.pre_tokenizer, tokenizers.pre_tokenizers.BertPreTokenizer)
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )

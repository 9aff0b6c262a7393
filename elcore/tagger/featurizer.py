"""The features of spellings and of positions. A categorical feature is a hash of its kind and its value."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges, rows_of
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pieces import NO_PIECE, PieceSplitter
from elcore.text import PhraseMatcher, Spans, Tokenizer, Tokens, fold
from elcore.text.casing import case_classes, shape_hashes
from elcore.text.hashing import combine, hash_strings
from elcore.text.matcher import without_overlaps

ABSENT = np.uint64(0)
MAX_PIECES = 6


class FormFeatures(NamedTuple):
    """What follows from a spelling alone."""

    hashes: np.ndarray  # [forms, kinds]; the first kind is the word itself
    numbers: np.ndarray  # [forms, values]: p(c|w), the log count, the word vector
    pieces: np.ndarray  # [forms, 2, MAX_PIECES], of the word in lower case and with a capital; or [forms, 0, 0]


class Featurizer:
    """Stored models depend on each feature's position and value, so a change here needs a new format version."""

    def __init__(
        self, tokenizer: Tokenizer, lexicon: Lexicon, splitter: PieceSplitter | None, conjunctions: bool
    ) -> None:
        self.tokenizer, self.lexicon, self.splitter, self.conjunctions = tokenizer, lexicon, splitter, conjunctions

    def channels(self, tokens: Tokens) -> list[tuple[pa.StringArray, np.ndarray]]:
        """Return distinct spellings and each token's index into them: its own and, in Chinese, its word's."""
        if not self.tokenizer.by_character:
            return [(tokens.vocabulary, tokens.forms)]
        words = tokens.words
        return [(tokens.vocabulary, tokens.forms), (words.vocabulary, words.forms[tokens.word_of_token])]

    def forms(self, spellings: pa.StringArray) -> FormFeatures:
        keys, cases = fold(spellings), case_classes(spellings)
        word = hash_strings(keys)
        rows = self.lexicon.rows(word)
        capitals, counts = self.lexicon.capitals(rows)
        clusters = self.lexicon.clusters(rows)
        lengths = pc.utf8_length(keys).to_numpy()
        head = hash_strings(pc.replace_substring_regex(keys, "^.+-(.+)$", r"\1"))
        modifier = hash_strings(pc.replace_substring_regex(keys, "^([^-]+)-.+$", r"\1"))

        kinds: list[tuple[np.ndarray, ...]] = [(word,), (word, cases), (shape_hashes(spellings),)]
        kinds += [(cases, lengths.clip(max=12)), (head,), (modifier,)]
        kinds += [(hash_strings(pc.utf8_slice_codeunits(keys, 0, size)),) for size in (1, 2, 3, 4)]
        kinds += [(hash_strings(pc.utf8_slice_codeunits(keys, -size)),) for size in (1, 2, 3, 4, 5)]
        kinds += [(cases, capitals.argmax(1), (capitals.max(1) * 5).astype(np.int8), counts > 0)]
        kinds += [kind for cluster in clusters for kind in ((cluster,), (cluster, cases))]
        kinds += [(cluster,) for cluster in self.lexicon.clusters(self.lexicon.rows(head))[:1]]
        pieces = np.empty((len(keys), 0, 0), np.int64)
        if self.splitter:
            pieces = self._pieces(self.splitter, keys)
            kinds += [(cases, *(pieces != NO_PIECE).sum(2).T)]  # Names split into fewer pieces with a capital.
        hashes = np.stack([combine(kind, *values) for kind, values in enumerate(kinds)], 1)
        numbers = np.hstack((capitals, np.log1p(counts)[:, None] / 10, self.lexicon.vectors(rows)))
        return FormFeatures(hashes, numbers, pieces)

    def marks(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> np.ndarray:
        """Return [tokens, kinds]: the features that depend on a token's neighbours. Some are `ABSENT`."""
        firsts, lasts = tokens.sentences[:-1], tokens.sentences[1:] - 1
        columns = [_at(len(tokens), firsts, combine(0, tokens.cases[tokens.forms[firsts]]))]
        if len(self.lexicon.phrases):
            spans = self._phrases.longest(tokens)
            columns.append(_over(1, len(tokens), spans, self.lexicon.phrases["cluster"].to_numpy()[spans.label]))
        if dictionary:
            matches = dictionary.find(tokens)
            spans = without_overlaps(matches)
            columns.append(_over(2, len(tokens), spans, (spans.stop - spans.first).clip(max=5)))
            columns.append(_at(len(tokens), matches.first, combine(3, np.zeros_like(matches.first))))
            columns.append(_at(len(tokens), matches.stop - 1, combine(4, np.zeros_like(matches.first))))
        if tokens.word_offsets is not None:
            sizes = np.diff(tokens.word_offsets).clip(max=4)
            words = Spans(tokens.word_offsets[:-1], tokens.word_offsets[1:], sizes)
            columns.append(_over(5, len(tokens), words, sizes))

        def neighbours(of_form: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            values = of_form.astype(np.uint64)[tokens.forms]
            before, after = np.roll(values, 1), np.roll(values, -1)
            before[firsts] = after[lasts] = np.iinfo(np.uint32).max
            return before, values, after

        if self.conjunctions or self.tokenizer.by_character:
            keys = hash_strings(tokens.keys)
            word = neighbours(keys)
            kinds: list[tuple[np.ndarray, ...]] = [word[:2], word[1:]]
            if self.conjunctions:
                case = neighbours(tokens.cases)
                kinds += [case, (word[0], case[1]), (case[1], word[2]), (case[0], word[1], case[2])]
                for cluster in map(neighbours, self.lexicon.clusters(self.lexicon.rows(keys))[:1]):
                    kinds += [(cluster[0], case[1]), (case[1], cluster[2]), cluster[:2], cluster[1:]]
            columns += [combine(10 + kind, *values) for kind, values in enumerate(kinds)]
        return np.stack(columns, 1)

    def in_dictionary(self, marks: np.ndarray) -> np.ndarray:
        """Tell from `marks` that were made with a dictionary which tokens are in one of its names."""
        column = 2 if len(self.lexicon.phrases) else 1  # After those of a sentence's start and of any phrases.
        return marks[:, column] != ABSENT

    @cached_property
    def _phrases(self) -> PhraseMatcher:
        return PhraseMatcher(self.lexicon.phrases["phrase"], self.tokenizer)

    def _pieces(self, splitter: PieceSplitter, keys: pa.StringArray) -> np.ndarray:
        """Split the key, not the spelling, so that a word in capitals has the pieces that it normally has."""
        variants = pa.concat_arrays([keys, pc.utf8_title(keys)]).dictionary_encode()
        pieces = splitter(variants.dictionary, MAX_PIECES)[variants.indices.to_numpy()]
        return np.stack((pieces[: len(keys)], pieces[len(keys) :]), 1)


def _at(n_tokens: int, positions: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    column = np.full(n_tokens, ABSENT)
    column[positions] = hashes
    return column


def _over(kind: int, n_tokens: int, spans: Spans, values: np.ndarray) -> np.ndarray:
    """Mark the tokens of each span with its value, and with whether they start and end it."""
    positions, span = ranges(spans.first, spans.stop), rows_of(offsets_of(spans.stop - spans.first))
    is_first, is_last = positions == spans.first[span], positions == spans.stop[span] - 1
    return _at(n_tokens, positions, combine(kind, values[span], is_first, is_last))

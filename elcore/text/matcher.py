"""Finding phrases on token boundaries with Aho-Corasick."""

import math

import ahocorasick
import numpy as np

from elcore.arrays import offsets_of
from elcore.jit import kernel
from elcore.text.hashing import HashIndex, hash_strings
from elcore.text.tokenizer import Texts, Tokenizer
from elcore.text.tokens import Spans, Tokens

# pyahocorasick searches a node's children one by one, so a token is spelled as a few digits in a small base.
_DIGIT_BITS = 4
_DIGIT_MASK = (1 << _DIGIT_BITS) - 1
_SEPARATOR, _FIRST_DIGIT, _LATER_DIGIT = 1, 32, 64


class PhraseMatcher:
    """Matches by key, so case and width do not matter. No match crosses a sentence boundary.

    A match's label is the phrase's index; of phrases with the same keys, the first is reported.
    """

    def __init__(self, phrases: Texts, tokenizer: Tokenizer) -> None:
        tokens = tokenizer(phrases, segment=False)
        self._keys = HashIndex(np.unique(hash_strings(tokens.keys)))
        self._width = max(1, math.ceil(len(self._keys).bit_length() / _DIGIT_BITS))
        self._lengths = np.diff(tokens.documents)
        spelled = self._spell(self._key_ids(tokens))
        bounds = (tokens.documents * self._width).tolist()
        self._automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for phrase in np.flatnonzero(self._lengths)[::-1].tolist():
            self._automaton.add_word(spelled[bounds[phrase] : bounds[phrase + 1]], phrase)
        self._automaton.make_automaton()

    def find(self, tokens: Tokens) -> Spans:
        """Return every occurrence, nested and overlapping ones included, in order of `stop`."""
        ids = self._key_ids(tokens)
        known = np.flatnonzero(ids >= 0)
        # Only tokens that some phrase holds are spelled out; a separator stands for each stretch of others.
        continues = np.append(False, ids[:-1] >= 0)
        continues[tokens.sentences[:-1]] = False
        slots = offsets_of(2 - continues[known])
        stream = np.full(slots[-1], -1, np.int32)
        stream[slots[1:] - 1] = ids[known]
        found = self._automaton.iter(self._spell(stream)) if len(known) else ()
        matches = np.fromiter(found, np.dtype([("end", np.int64), ("phrase", np.int64)]))
        stop = known[np.searchsorted(slots[1:] - 1, matches["end"] // self._width)] + 1
        return Spans(stop - self._lengths[matches["phrase"]], stop, matches["phrase"].copy())

    def longest(self, tokens: Tokens) -> Spans:
        """Return the leftmost longest occurrences, which do not overlap."""
        return without_overlaps(self.find(tokens))

    def _key_ids(self, tokens: Tokens) -> np.ndarray:
        return self._keys.find(hash_strings(tokens.keys))[tokens.forms]

    def _spell(self, ids: np.ndarray) -> str:
        digits = np.empty((len(ids), self._width), np.uint8)
        for place in range(self._width):
            digit = (ids >> (_DIGIT_BITS * place)) & _DIGIT_MASK
            digits[:, place] = digit + (_LATER_DIGIT if place else _FIRST_DIGIT)
        digits[ids < 0] = _SEPARATOR
        return digits.tobytes().decode("ascii")


def without_overlaps(spans: Spans) -> Spans:
    """Keep spans from left to right, the longest of those that start together."""
    spans = spans.select(np.lexsort((-spans.stop, spans.first)))
    return spans.select(_first_fit(spans.first, spans.stop))


@kernel
def _first_fit(first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    kept = np.zeros(len(first), np.bool_)
    free = 0
    for span in range(len(first)):
        if first[span] >= free:
            kept[span], free = True, stop[span]
    return kept

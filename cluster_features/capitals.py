"""Which occurrences of a word say something about how it is capitalized."""

import numpy as np
import pyarrow.compute as pc

from elcore.arrays import offsets_of, row_sums
from elcore.text import CASES, Tokens
from elcore.text.casing import LOWER, UPPER


def count_cases(words: Tokens) -> np.ndarray:
    """Return counts [spellings, CASES] of the occurrences whose case the writer chose freely.

    That leaves out the first word of a sentence or after a colon, and sentences and documents set in capitals.
    """
    is_word = _per_token(words, r"\pL")
    free = ~_is_initial(words, is_word)
    cases = words.cases[words.forms]
    upper, lower = cases == UPPER, cases == LOWER
    for offsets in (words.sentences, words.documents):
        n_upper, n_lower, n_words = (row_sums(each, offsets) for each in (upper, lower, is_word))
        free &= np.repeat((2 * n_upper < n_words) | (5 * n_lower >= n_upper), np.diff(offsets))
    counts = np.zeros((len(words.vocabulary), len(CASES)), np.int64)
    counts[np.arange(len(counts)), words.cases] = np.bincount(words.forms[free], minlength=len(counts))
    return counts


def _is_initial(words: Tokens, is_word: np.ndarray) -> np.ndarray:
    """Mark the first word after each opening, looking past quotes, dashes and numbers."""
    openings = np.concatenate([words.sentences[:-1], np.flatnonzero(_per_token(words, "^:$"))])
    initial = np.zeros(len(words) + 1, np.bool_)
    word_places = np.append(np.flatnonzero(is_word), len(words))  # The last is for openings that no word follows.
    n_words_before = offsets_of(is_word)[openings]
    initial[word_places[n_words_before]] = True
    return initial[:-1]


def _per_token(words: Tokens, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(words.vocabulary, pattern).to_numpy(zero_copy_only=False)[words.forms]

"""What no mention can be, whichever model found it."""

import numpy as np
import pyarrow.compute as pc

from elcore.text import Spans, Tokens
from elcore.text.scanner import MAX_TOKEN_LENGTH

_SEPARATOR = r"^[\p{Pd},;:/，、；：]+$"


def trimmed(tokens: Tokens, spans: Spans) -> Spans:
    """Take dashes, commas and the like off both ends of each span. Some spans may become empty."""
    first, stop = spans.first.copy(), spans.stop.copy()
    rows = np.arange(len(first))
    while len(rows := rows[_is_separator(tokens, first[rows])]):
        first[rows] += 1
        rows = rows[first[rows] < stop[rows]]
    rows = np.flatnonzero(first < stop)
    while len(rows := rows[_is_separator(tokens, stop[rows] - 1)]):
        stop[rows] -= 1
    return Spans(first, stop, spans.label)


def could_be_names(tokens: Tokens, spans: Spans) -> np.ndarray:
    """Tell which spans are not empty and hold no part of a word so long that the tokenizer cut it up."""
    cut = np.flatnonzero(tokens.ends - tokens.starts >= MAX_TOKEN_LENGTH)
    following = cut[cut + 1 < len(tokens)] + 1
    remainders = following[tokens.starts[following] == tokens.ends[following - 1]]
    parts = np.union1d(cut, remainders)
    return (spans.first < spans.stop) & (parts.searchsorted(spans.first) == parts.searchsorted(spans.stop))


def _is_separator(tokens: Tokens, positions: np.ndarray) -> np.ndarray:
    spellings = tokens.vocabulary.take(tokens.forms[positions])
    return pc.match_substring_regex(spellings, _SEPARATOR).to_numpy(zero_copy_only=False)

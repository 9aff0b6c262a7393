"""Restoring likely capitals, because a pretrained encoder splits a word in capitals into meaningless pieces."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import ranges, row_sums, rows_of
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pieces import NO_PIECE, PieceSplitter
from elcore.text import Spans, Tokens
from elcore.text.casing import LOWER, MIXED, TITLE, UPPER
from elcore.text.folding import composed
from elcore.text.hashing import hash_strings

_MIN_COUNT = 3
_PARTICLE_LETTERS = 4

Spot = Callable[[Tokens], Spans]


def restored_spellings(
    tokens: Tokens, splitter: PieceSplitter, lexicon: Lexicon, spot: Spot | None, favour_names: bool
) -> tuple[pa.StringArray, np.ndarray]:
    """Return spellings and each token's index into them, with sentences in capitals respelled.

    A word gets the case that it has most in the archive, and failing that the one with the fewest pieces. A rare word
    that splits alike either way gets a capital only with `favour_names`, for models that never saw a name without one.
    The words of the names that `spot` finds get a capital in any event, but for short ones inside, like `van`.
    """
    spellings = pa.array(map(composed, tokens.vocabulary.to_pylist()), pa.string())
    uncased = _in_uncased_sentence(tokens)
    if not uncased.any():
        return spellings, tokens.forms

    used, inverse = np.unique(tokens.forms[uncased], return_inverse=True)
    upper = spellings.take(used)
    variants = pa.concat_arrays([pc.utf8_lower(upper), pc.utf8_title(upper), upper])  # In the order of CASES.
    n_pieces = (splitter(variants, 16) != NO_PIECE).sum(1).reshape(3, len(used))
    n_pieces[LOWER] += favour_names & (n_pieces[LOWER] > 2) & (n_pieces[LOWER] == n_pieces[TITLE])
    probabilities, counts = lexicon.capitals(lexicon.rows(hash_strings(tokens.keys.take(used))))
    probabilities[:, TITLE] += probabilities[:, MIXED]
    commonest, shortest = probabilities[:, LOWER : UPPER + 1].argmax(1), n_pieces.argmin(0)
    cases = np.where(counts >= _MIN_COUNT, commonest, shortest)[inverse]
    if spot:
        cases[(cases == LOWER) & _needs_capital(tokens, spot(tokens))[uncased]] = TITLE
    forms = tokens.forms.copy()
    forms[uncased] = len(spellings) + cases * len(used) + inverse
    return pa.concat_arrays([spellings, variants]), forms


def _in_uncased_sentence(tokens: Tokens) -> np.ndarray:
    if tokens.segmented is not None:
        return np.zeros(len(tokens), np.bool_)
    cases = tokens.cases[tokens.forms]
    has_small = np.isin(cases, (LOWER, MIXED)) | (cases == TITLE) & (tokens.ends - tokens.starts > 2)
    uncased_documents = row_sums(has_small, tokens.documents) == 0
    is_long = row_sums(cases == UPPER, tokens.sentences) >= 3
    uncased_sentences = (row_sums(has_small, tokens.sentences) == 0) & is_long
    return uncased_sentences[rows_of(tokens.sentences)] | uncased_documents[tokens.document_of_token]


def _needs_capital(tokens: Tokens, names: Spans) -> np.ndarray:
    needs = np.zeros(len(tokens), np.bool_)
    inside = ranges(names.first, names.stop)
    needs[inside] = (tokens.ends - tokens.starts)[inside] > _PARTICLE_LETTERS
    needs[names.first] = needs[names.stop - 1] = True
    return needs

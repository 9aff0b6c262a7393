"""Text without capitals. Lower-case documents are read as if in capitals, so that a model meets one kind."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import row_sums
from elcore.text import Tokens
from elcore.text.casing import has_capital


def in_capitals(tokens: Tokens, documents: np.ndarray) -> Tokens:
    """Return the tokens with the spellings of the documents in the boolean mask upper-cased."""
    if not documents.any():
        return tokens
    both = pa.concat_arrays([tokens.vocabulary, pc.utf8_upper(tokens.vocabulary)]).dictionary_encode()
    forms = both.indices.to_numpy()[tokens.forms + len(tokens.vocabulary) * documents[tokens.document_of_token]]
    used = pa.array(forms).dictionary_encode()
    return replace(tokens, forms=used.indices.to_numpy(), vocabulary=both.dictionary.take(used.dictionary))


def lower_case_in_capitals(tokens: Tokens) -> Tokens:
    """Upper-case the documents that have lower-case words and no capital at all."""
    if tokens.segmented is not None:
        return tokens
    cases = tokens.cases[tokens.forms]
    with_capitals = row_sums(has_capital(cases), tokens.documents)
    return in_capitals(tokens, (with_capitals == 0) & (np.diff(tokens.documents) > 0))

"""What a mention's spelling says: the name inside a compound, and whether it is a code or an abbreviation."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import row_at
from elcore.kb.index import AliasIndex, alias_keys
from elcore.kb.patterns import matches, replaced
from elcore.text import Spans, Tokens
from elcore.text.casing import LOWER, UPPER

IN_CAPITALS, CODE, DOTTED, LOWER_CASE, AFTER_TITLE = 1, 2, 4, 8, 16
"""A code is a few capitals by choice, and not because it is a dateline or all around it is in capitals."""

_BROKEN_WORD = r"(\p{Ll})- (\p{Ll})"
_COMPOUND = r"^(?:[a-zß-ÿ]{3,}-|ex-)*(\p{Lu}.*?)(?:-[a-zß-ÿ]{3,})*$"
_LONGEST_CODE = 5
_ENDS_DATELINE = r"^[-–—(/:,]+$"


def bare_names(spellings: pa.Array, aliases: AliasIndex) -> tuple[pa.Array, np.ndarray]:
    """Return the name in each spelling, and whether it stood in a compound such as kabinet-Rutte or VVD-leider."""
    hyphenated = pc.match_substring(spellings, "-").to_numpy(zero_copy_only=False)
    hyphenated[hyphenated] = aliases.find(alias_keys(spellings.filter(hyphenated))) < 0
    written = spellings.filter(hyphenated)
    broken = pc.match_substring(written, "- ")
    mended = pc.replace_substring(replaced(written.filter(broken), _BROKEN_WORD, r"\1\2"), "- ", "-")
    joined = pc.replace_with_mask(written, broken, mended)
    names = replaced(joined, _COMPOUND, r"\1")
    in_compound = np.zeros(len(spellings), np.bool_)
    in_compound[hyphenated] = pc.not_equal(names, joined).to_numpy(zero_copy_only=False)
    return pc.replace_with_mask(spellings, pa.array(hyphenated), names), in_compound


def shapes_of(tokens: Tokens, spans: Spans, spellings: pa.Array, titles: str) -> np.ndarray:
    """Return the bits above for each mention. `titles` is a pattern for the words that come before a surname."""
    distinct = spellings.dictionary_encode()
    documents = row_at(tokens.documents, spans.first)
    has_before, has_after = spans.first > tokens.documents[documents], spans.stop < tokens.documents[documents + 1]
    before, after = tokens.forms[spans.first - 1], tokens.forms[spans.stop.clip(max=len(tokens) - 1)]

    def spelled(pattern: str) -> np.ndarray:
        return matches(distinct.dictionary, pattern)[distinct.indices.to_numpy()]

    in_capitals = spelled(r"^\P{Ll}*\p{Lu}\P{Ll}*\p{Lu}\P{Ll}*$")
    few_letters = spelled(rf"^[ .&/0-9-]*([^ .&/0-9-][ .&/0-9-]*){{1,{_LONGEST_CODE}}}$")
    shouted = (tokens.cases == UPPER) & (pc.utf8_length(tokens.vocabulary).to_numpy() > _LONGEST_CODE)
    upper_before, upper_after = has_before & (tokens.cases[before] == UPPER), has_after & (tokens.cases[after] == UPPER)
    amid_capitals = (upper_before & (upper_after | shouted[before])) | (upper_after & shouted[after])
    opens_sentence = tokens.sentences[row_at(tokens.sentences, spans.first)] == spans.first
    next_token = tokens.vocabulary.take(after)
    dateline = opens_sentence & has_after & matches(next_token, _ENDS_DATELINE)
    dotted = spelled(r"\.") | (has_after & pc.equal(next_token, ".").to_numpy(zero_copy_only=False))
    after_title = has_before & _is_like(tokens, before, f"^({titles})$")
    after_title |= _is_like(tokens, tokens.forms[spans.first], f"^({titles})-")
    return (
        IN_CAPITALS * in_capitals
        | CODE * (in_capitals & few_letters & ~amid_capitals & ~dateline)
        | DOTTED * dotted
        | AFTER_TITLE * after_title
        | LOWER_CASE * (spelled(r"^\P{Lu}*$") & (tokens.cases[tokens.forms[spans.first]] == LOWER))
    )


def starts_with_title(tokens: Tokens, spans: Spans, titles: str) -> np.ndarray:
    is_long = spans.stop - spans.first > 1
    return is_long & _is_like(tokens, tokens.forms[spans.first], f"^({titles})$")


def _is_like(tokens: Tokens, forms: np.ndarray, pattern: str) -> np.ndarray:
    distinct, positions = np.unique(forms, return_inverse=True)
    return matches(tokens.keys.take(distinct), pattern)[positions]

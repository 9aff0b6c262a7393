"""Mending a tagger's mentions with what the KB knows.

Taggers cut up long names (Capelle aan den IJssel, De Block Maggie), stop at a hyphen at the end of a line, and pass
over a name inside a compound (kabinet-Rutte).
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from elcore.arrays import offsets_of, ranges, row_at
from elcore.kb import KnowledgeBase
from elcore.kb.forms import Form, plain
from elcore.kb.index import alias_keys, span_spellings
from elcore.kb.kinds import KNOWN, ORGANIZATION, PERSON, kind_bits
from elcore.kb.patterns import matches
from elcore.linker.spellings import bare_names
from elcore.text import Spans, Tokens
from elcore.text.casing import MIXED, has_capital
from elcore.text.matcher import without_overlaps

_REACH = 3  # How many tokens before a mention the name that holds it may start.
_LONGEST_IN_COMPOUND, _LONGEST_BEFORE_HYPHEN = 3, 4  # In tokens.
_LONG_BROKEN_NAME = 9  # In characters, with its hyphen and line end.
_UNTAGGED_SCORE = 0.5
_ANY_ENTITY = KNOWN + 1  # A kind that no type is compared with, so that an entity without a type shows too.


def with_whole_names(
    kb: KnowledgeBase, tokens: Tokens, spans: Spans, scores: np.ndarray, types: Sequence[str]
) -> tuple[Spans, np.ndarray]:
    """Replace the mentions that lie inside a name of the KB by one mention of it, with the score of the surest."""
    type_kinds = kind_bits(pa.array(types, pa.string())) & KNOWN
    is_near = np.zeros(len(tokens), np.bool_)
    is_near[ranges((spans.first - _REACH).clip(min=0), spans.first + 1)] = True
    compounds, broken = _compounds(kb, tokens), _broken_names(kb, tokens)
    taggable_kinds = np.bitwise_or.reduce(type_kinds)
    compounds = compounds.select(compounds.label & taggable_kinds != 0)
    stands_out = _stands_out(tokens, broken) & (broken.label & taggable_kinds != 0)
    untagged = _joined(compounds, broken.select(stands_out))  # These are mentions also where the tagger has none.
    names = _joined(untagged, _long_names(kb, tokens, is_near), broken.select(np.isin(broken.first, spans.first)))
    # The tagger's mentions that each name touches, and the tokens where they start and end together.
    first, stop = spans.stop.searchsorted(names.first, side="right"), spans.first.searchsorted(names.stop)
    start, end = np.r_[spans.first, 0][first], np.r_[spans.stop, 0][stop - 1]
    is_wider = (first < stop) & (names.first <= start) & (names.stop >= end)
    is_wider &= (stop - first > 1) | (names.stop - names.first > end - start)
    is_passed_over = (first == stop) & (np.arange(len(first)) < len(untagged.first))
    chosen = np.flatnonzero(is_wider | is_passed_over)
    chosen = without_overlaps(Spans(names.first[chosen], names.stop[chosen], chosen)).label
    if not len(chosen):
        return spans, scores
    names, first, stop = names.select(chosen), first[chosen], stop[chosen]

    inside, is_tagged = ranges(first, stop), first < stop
    surest = np.full(len(chosen), _UNTAGGED_SCORE, scores.dtype)
    surest[is_tagged] = np.maximum.reduceat(scores[inside], offsets_of(stop - first)[:-1][is_tagged])
    labels = _labels(names.label, np.r_[spans.label, 0][first], type_kinds)
    kept = np.setdiff1d(np.arange(len(scores)), inside)
    merged = _joined(spans.select(kept), names._replace(label=labels))
    order = np.argsort(merged.first)
    return merged.select(order), np.r_[scores[kept], surest][order]


def possible_names(kb: KnowledgeBase, tokens: Tokens) -> list[Spans]:
    """Return all that `with_whole_names` may take from the KB, whatever the tagger finds."""
    return [_compounds(kb, tokens), _broken_names(kb, tokens), _long_names(kb, tokens, np.ones(len(tokens), np.bool_))]


def _long_names(kb: KnowledgeBase, tokens: Tokens, is_wanted: np.ndarray) -> Spans:
    """Return the long names that start at the marked tokens, labelled with their entities' kinds."""
    may_start = may_end = _capitalized(tokens)
    if tokens.word_offsets is not None:
        is_boundary = np.zeros(len(tokens) + 1, np.bool_)
        is_boundary[tokens.word_offsets] = True
        may_start, may_end = is_boundary[:-1], is_boundary[1:]
    names = kb.forms.long_names.scan(tokens, np.flatnonzero(is_wanted & may_start))
    names = _in_one_sentence(tokens, names.select(may_end[names.stop - 1]))
    return names._replace(label=kb.forms.long_names.numbers("kinds", names.label))


def _broken_names(kb: KnowledgeBase, tokens: Tokens) -> Spans:
    """Return the names that go on after a hyphen and a gap, labelled with their entities' kinds."""
    hyphens = np.flatnonzero(tokens.forms[1:-1] == tokens.vocabulary.index("-").as_py()) + 1
    is_attached = tokens.starts[hyphens] == tokens.ends[hyphens - 1]
    hyphens = hyphens[is_attached & (tokens.starts[hyphens + 1] > tokens.ends[hyphens])]
    first = (hyphens[:, None] - np.arange(1, _LONGEST_BEFORE_HYPHEN + 1)).ravel()
    names = Spans(first, np.repeat(hyphens + 2, _LONGEST_BEFORE_HYPHEN), first).select(first >= 0)
    names = names.select(row_at(tokens.documents, names.first) == row_at(tokens.documents, names.stop - 1))
    kinds = _kinds_named(kb, bare_names(span_spellings(tokens, names), kb.names)[0], (Form.NAME, Form.ALIAS))
    return names._replace(label=kinds).select(kinds != 0)


def _compounds(kb: KnowledgeBase, tokens: Tokens) -> Spans:
    """Return the compounds around the name of a person or an organization, labelled with its kinds."""
    may_be_compound = tokens.cases == MIXED
    may_be_compound[may_be_compound] = matches(tokens.vocabulary.filter(may_be_compound), r"\p{Ll}-\p{Lu}|-\p{Ll}")
    hyphenated = np.flatnonzero(may_be_compound[tokens.forms])
    lengths = np.arange(1, _LONGEST_IN_COMPOUND + 1)
    first, stop = np.repeat(hyphenated, len(lengths)), (hyphenated[:, None] + lengths).ravel()
    names = Spans(first, stop, first).select(stop <= len(tokens))
    names = _in_one_sentence(tokens, names.select(_capitalized(tokens)[names.stop - 1]))
    spellings, in_compound = bare_names(span_spellings(tokens, names), kb.names)
    kinds = _kinds_named(kb, spellings, (Form.NAME, Form.ALIAS, Form.CODE, Form.SURNAME)) & (PERSON | ORGANIZATION)
    return names._replace(label=kinds).select(in_compound & (kinds != 0))


def _stands_out(tokens: Tokens, names: Spans) -> np.ndarray:
    """Mark the names that are long, and have a capital which no sentence's start explains."""
    is_long = tokens.ends[names.stop - 1] - tokens.starts[names.first] >= _LONG_BROKEN_NAME
    return is_long & _capitalized(tokens)[names.first] & ~np.isin(names.first, tokens.sentences)


def _capitalized(tokens: Tokens) -> np.ndarray:
    return has_capital(tokens.cases)[tokens.forms]


def _kinds_named(kb: KnowledgeBase, spellings: pa.Array, forms: Sequence[Form]) -> np.ndarray:
    """Return the kinds of all entities that have each spelling in one of these forms."""
    owners, entities, found = kb.forms.find(plain(alias_keys(spellings)))
    kinds, kept = np.zeros(len(spellings), np.int64), np.isin(found, forms)
    np.bitwise_or.at(kinds, owners[kept], kb.profiles["kinds"][entities[kept]] | _ANY_ENTITY)
    return kinds


def _labels(kinds: np.ndarray, tagged: np.ndarray, type_kinds: np.ndarray) -> np.ndarray:
    """Keep the tagger's type if an entity of that name has it, and else take one that such an entity has."""
    fits = kinds[:, None] & type_kinds != 0
    return np.where(fits[np.arange(len(tagged)), tagged] | ~fits.any(1), tagged, fits.argmax(1))


def _in_one_sentence(tokens: Tokens, spans: Spans) -> Spans:
    return spans.select(row_at(tokens.sentences, spans.first) == row_at(tokens.sentences, spans.stop - 1))


def _joined(*parts: Spans) -> Spans:
    return Spans(*map(np.concatenate, zip(*parts, strict=True)))

"""Whether an entity fits a mention's type, date and spelling."""

import numpy as np
import pyarrow.compute as pc

from elcore.kb import KnowledgeBase
from elcore.kb.index import pair_keys
from elcore.kb.kinds import KNOWN, ORGANIZATION, PERSON, PLACE, conflict, entity_kinds
from elcore.kb.meanings import OTHER_TYPE, WHOLE_ARCHIVE, Count
from elcore.linker.choices import NIL, Choices
from elcore.linker.mentions import NO_YEAR, Mentions
from elcore.linker.spellings import AFTER_TITLE, CODE, DOTTED, IN_CAPITALS, LOWER_CASE
from elcore.text.casing import LOWER

_ANNOUNCED_YEARS = 2  # Films, companies and events are named before they exist.
_CHILDHOOD = 15
_YEARS_IN_THE_NEWS = 1  # After a death, or before and after a term of office.
_DOUBT = 2.0  # In documents: what the archive's counts of a name are held against.


def possible(batch: Mentions, choices: Choices) -> np.ndarray:
    """Mark the rows whose way of matching suits how the mention is written. A code is never inflected or a slip."""
    shapes = batch.shapes[choices.mentions][choices.groups]
    as_it_stands = choices.feature("exact") + choices.feature("respelled") + choices.feature("irregular") > 0
    is_acronym, is_abbreviation = choices.feature("acronym") > 0, choices.feature("abbreviation") > 0
    allowed = np.select(
        [as_it_stands & (choices.feature("possessive") == 0), is_acronym, is_abbreviation],
        [True, shapes & IN_CAPITALS != 0, shapes & (DOTTED | IN_CAPITALS | LOWER_CASE) == DOTTED],
        default=shapes & CODE == 0,
    )
    allowed &= ~batch.is_word[choices.mentions][choices.groups] | (choices.feature("shortened") == 0)
    return allowed | (choices.entities == NIL)


def add_fit(kb: KnowledgeBase, batch: Mentions, choices: Choices, rows: np.ndarray) -> None:
    """Fill in the features of type, date and spelling, for rows that are not NIL."""
    mentions, entities = choices.mentions[choices.groups[rows]], choices.entities[rows]
    ours, theirs = batch.kinds[mentions], kinds_of(kb, batch, entities)
    early = kb.take("since", entities).fill_null(0).to_numpy() - batch.years[mentions]
    choices.fill(
        rows,
        misspelled_person=choices.feature("misspelled")[rows] * names_person(batch, mentions, theirs),
        type_match=ours & theirs != 0,
        type_conflict=conflict(ours, theirs),
        not_yet=early > 0,
        years_early=early > _ANNOUNCED_YEARS,
    )
    if batch.is_bare:
        _add_types(kb, batch, choices, rows, mentions, theirs)
        _add_spelling(kb, batch, choices, rows, mentions, theirs)
        for name in "place", "short_name", "one_of_many_aliases":  # These are about namesakes, which words lack.
            choices.feature(name)[rows] *= ~batch.is_word[mentions]
        years, profiles = batch.years[mentions], kb.profiles
        before_office = years < profiles["office_from"][entities] - _YEARS_IN_THE_NEWS
        after_office = years > profiles["office_until"][entities] + _YEARS_IN_THE_NEWS
        choices.fill(
            rows,
            child=(theirs & PERSON != 0) & (early > -_CHILDHOOD),
            ended=(years != NO_YEAR) & (years > profiles["until"][entities] + _YEARS_IN_THE_NEWS),
            out_of_office=(years != NO_YEAR) & (before_office | after_office),
        )


def kinds_of(kb: KnowledgeBase, batch: Mentions, entities: np.ndarray) -> np.ndarray:
    """A first-generation linker, whose mentions are not bare, has no profiles to look in."""
    return kb.profiles["kinds"][entities] if batch.is_bare else entity_kinds(kb.take("types", entities))


def names_person(batch: Mentions, mentions: np.ndarray, entity_kinds: np.ndarray) -> np.ndarray:
    return (batch.kinds[mentions] == PERSON) | (batch.capitalized[mentions] & (entity_kinds & PERSON != 0))


def _add_types(
    kb: KnowledgeBase, batch: Mentions, choices: Choices, rows: np.ndarray, mentions: np.ndarray, theirs: np.ndarray
) -> None:
    """A type that does not fit counts as far as the archive types the name so too. Fame does not make up for it."""
    ours = batch.kinds[mentions]
    is_adjective = choices.feature("derived")[rows] + choices.feature("irregular")[rows] > 0
    is_full_name = (theirs & PERSON != 0) & (batch.spans.stop - batch.spans.first > 1)[mentions]
    is_full_name &= choices.feature("exact")[rows] + choices.feature("surname_first")[rows] > 0
    misfits = {
        "type_conflict": conflict(ours, theirs),
        "organization_as_place": ((ours == ORGANIZATION) | batch.in_compound[mentions]) & (theirs & KNOWN == PLACE),
        "other_type": batch.of_other_type[mentions] & (theirs & KNOWN != 0) & (ours & theirs == 0) & ~is_adjective,
    }
    fitting, typed = _typed_in_archive(kb, batch, mentions, theirs)
    certainty = (1 - fitting / (typed + _DOUBT)) * np.where(is_full_name, 0.5, 1)
    usual_type = np.log(2 * (fitting + _DOUBT / 2) / (typed + _DOUBT)).clip(max=0)
    choices.fill(
        rows,
        **{name: misfit * certainty for name, misfit in misfits.items()},
        usual_type=usual_type * (theirs & KNOWN != 0) * ~is_adjective,
        part_of_person=(batch.fuller_person[mentions] >= 0) & (theirs & KNOWN != 0) & (theirs & PERSON == 0),
    )
    misfit = np.logical_or.reduce(list(misfits.values())) * certainty
    choices.feature("possessive")[rows] *= np.where(theirs & KNOWN == PLACE, 2, 1)
    for name in "prominence", "prominence_if_unlabelled", "prominence_if_indirect":
        choices.feature(name)[rows] -= misfit * choices.feature(name)[rows].clip(min=0)


def _typed_in_archive(
    kb: KnowledgeBase, batch: Mentions, mentions: np.ndarray, theirs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return in how many of the archive's documents each name has its entity's type, and in how many any type."""
    fitting, typed = np.zeros((2, len(mentions)))
    if len(kb.priors):
        _, first, positions = np.unique(batch.name_rows[mentions], return_index=True, return_inverse=True)
        names, scopes = batch.name_hashes[mentions[first]], np.full(len(first), WHOLE_ARCHIVE)
        for kind in PERSON, PLACE, ORGANIZATION, OTHER_TYPE:
            counts = kb.priors.count(Count.TYPE, scopes, names, np.full(len(first), kind))[positions]
            fitting += counts * (theirs & kind != 0)
            typed += counts
    return fitting, typed


def _add_spelling(
    kb: KnowledgeBase, batch: Mentions, choices: Choices, rows: np.ndarray, mentions: np.ndarray, theirs: np.ndarray
) -> None:
    """People and places are not written as codes, as the names of organizations often are."""
    shapes = batch.shapes[mentions]
    is_after_title = shapes & AFTER_TITLE != 0
    nil_rows = choices.offsets[choices.groups[rows]]
    choices.feature("first_name")[nil_rows[is_after_title]] = 0
    is_spelled = choices.feature("exact")[rows] + choices.feature("respelled")[rows] > 0
    alias_is_code = choices.feature("code")[rows] > 0
    mismatch = np.where(alias_is_code, shapes & (IN_CAPITALS | LOWER_CASE) == 0, shapes & CODE != 0)
    is_name, is_short = choices.feature("is_name")[rows] > 0, choices.feature("short_name")[rows] > 0
    gravity = np.select([is_name & (theirs & (PERSON | PLACE) == 0), is_name & ~is_short], [0, 0.5], default=1)
    choices.feature("misspelled_person")[rows] *= choices.feature("edit_rate")[rows] > 0
    amid_capitals = np.isin(batch.documents[mentions], batch.documents[batch.capitalized])
    lacks_capital = (shapes & LOWER_CASE != 0) & amid_capitals & (batch.kinds[mentions] & (PERSON | PLACE) != 0)
    same_case = np.zeros(len(choices.entities), np.bool_)
    same_case[rows] = is_name & (kb.profiles["spelling"][choices.entities[rows]] == batch.spelling_hashes[mentions])
    choices.fill(
        rows,
        other_case=is_name & (choices.maxima(same_case) & ~same_case)[rows],
        code_mismatch=(is_spelled & mismatch) * gravity,
        after_title=is_after_title * choices.feature("surname")[rows],
        common_word=_lower_case_share(kb, batch, mentions) * (shapes & (LOWER_CASE | CODE) == 0) + lacks_capital,
    )


def _lower_case_share(kb: KnowledgeBase, batch: Mentions, mentions: np.ndarray) -> np.ndarray:
    """Return how much of a common word each name is: by the archive's lower case, or else by its own document's."""
    tokens, keys, names = batch.tokens, batch.names.dictionary, batch.name_rows[mentions]
    name_of_form = np.where(tokens.cases == LOWER, pc.index_in(tokens.keys, keys).fill_null(-1).to_numpy(), -1)
    lower = np.flatnonzero(name_of_form[tokens.forms] >= 0)
    written_so = pair_keys(tokens.document_of_token[lower], name_of_form[tokens.forms[lower]])
    in_document = np.isin(pair_keys(batch.documents[mentions], names), written_so)
    used = kb.usage.find(keys)
    n_lower, n_all = (kb.usage.numbers(name, used)[names] for name in ("lower_count", "archive_count"))
    return (n_lower + in_document * _DOUBT) / (n_all + _DOUBT)

"""Gives each mention of a batch its candidates and their features."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elcore.arrays import budget_groups, row_sums
from elcore.kb import KnowledgeBase
from elcore.kb.kinds import PERSON, PLACE
from elcore.linker.candidates import candidates_of
from elcore.linker.choices import NIL, Choices
from elcore.linker.features import OVERLAPS, feature_rows
from elcore.linker.fit import add_fit, kinds_of, names_person, possible
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed, Overlapper
from elcore.linker.support import add_support
from elcore.text.hashing import combine

UNRESOLVED = -2
_REACH = 32
_ROWS_AT_ONCE = 1 << 16
_MAX_OVERLAP = 6
_OVERLAP_WITH_TOPICS = (0.2, 0.2, 0.3, 1.0)  # What each overlap adds where all of a description is topics already.
_HOPELESS = 10.0  # How far below its group's best score a candidate is dropped before its context is read.


class Weighed(NamedTuple):
    """The mentions of some whole documents. Those of one name, type and shape in a document share a group."""

    mentions: np.ndarray
    groups: np.ndarray  # [mentions]
    choices: Choices


class Chooser:
    """Bare mentions get written forms as candidates, and support. Others get what a first-generation linker knows."""

    def __init__(self, kb: KnowledgeBase, overlapper: Overlapper, batch: Mentions, text: Hashed) -> None:
        self._kb, self._overlapper, self._batch, self._text = kb, overlapper, batch, text
        self._of_name = candidates_of(kb, batch.names.dictionary, batch.bare_in)

    def weigh(self, mentions: np.ndarray, weights: np.ndarray, prune: bool) -> Iterator[Weighed]:
        """Yield, in parts of bounded size, all that holds for a name throughout its document.

        `mentions` are those of whole documents. With `prune`, candidates that are hopeless already are dropped.
        """
        batch = self._batch
        offsets = np.flatnonzero(np.diff(batch.documents[mentions], prepend=-1, append=-1))
        alike = combine(0, *(each[mentions] for each in (batch.spans.label, batch.shapes, batch.capitalized)))
        spellings = batch.spelling_hashes[mentions] if batch.is_bare else alike
        alike = combine(0, alike, batch.fuller[mentions] >= 0, spellings)
        order = np.lexsort((alike, batch.name_hashes[mentions], batch.documents[mentions]))
        mentions = mentions[order]
        group_keys = combine(0, alike[order], batch.documents[mentions], batch.name_hashes[mentions])
        is_first = np.diff(group_keys, prepend=0) != 0
        sizes = np.diff(self._of_name.offsets)[batch.name_rows[mentions]] * is_first
        for first, stop in pairwise(offsets[budget_groups(row_sums(sizes, offsets), _ROWS_AT_ONCE)]):
            part, leads = mentions[first:stop], is_first[first:stop]
            choices = self._weighed(part[leads], weights, prune)
            in_text_order = np.argsort(part)
            yield Weighed(part[in_text_order], np.cumsum(leads)[in_text_order] - 1, choices)

    def choices(self, weighed: Weighed, chosen: np.ndarray, answers: np.ndarray) -> Iterator[Choices]:
        """Yield, in parts of bounded size, a group for each of the `chosen` among `weighed` that may have a candidate.

        `answers` holds the entity, or NIL, of every mention in the batch that one of these is a short form of.
        """
        fuller = self._batch.fuller[weighed.mentions]
        followed = np.where(fuller >= 0, answers[fuller], UNRESOLVED)
        sizes = np.diff(weighed.choices.offsets)[weighed.groups]
        wanted = np.flatnonzero(chosen & ((sizes > 1) | (followed >= 0)))
        for first, stop in pairwise(budget_groups(sizes[wanted], _ROWS_AT_ONCE)):
            part = wanted[first:stop]
            choices = replace(weighed.choices.take(weighed.groups[part]), mentions=weighed.mentions[part])
            choices = self._with_followed(choices, followed[part])
            self._add_context(choices, followed[part])
            yield choices

    def _weighed(self, mentions: np.ndarray, weights: np.ndarray, prune: bool) -> Choices:
        kb, batch = self._kb, self._batch
        choices = replace(self._of_name.take(batch.name_rows[mentions]), mentions=mentions)
        if batch.is_bare:
            choices = choices.filter(possible(batch, choices))
        add_fit(kb, batch, choices, np.flatnonzero(choices.entities != NIL))
        if not batch.is_bare:
            return choices
        add_support(kb, batch, choices, weights)
        if not prune:
            return choices
        scores = choices.scores(weights)
        may_follow = (batch.fuller[mentions] >= 0)[choices.groups]
        return choices.filter((choices.entities == NIL) | may_follow | (scores > choices.maxima(scores) - _HOPELESS))

    def _with_followed(self, choices: Choices, followed: np.ndarray) -> Choices:
        """Add the entity of the fuller name, where the short form is no alias of it.

        Part of a place's name is mostly another place, a part without a capital is mostly a common word, and a part
        that is an entity's whole name is mostly that entity.
        """
        mentions = choices.mentions
        kinds = self._batch.kinds[mentions]
        may_follow = (kinds != PLACE) & self._batch.capitalized[mentions]
        if self._batch.is_bare:
            may_follow[choices.groups[choices.feature("is_name") > 0]] = False
        adding = (followed >= 0) & ((kinds == PERSON) | may_follow)
        adding[choices.groups[choices.entities == followed[choices.groups]]] = False
        groups = np.flatnonzero(adding)
        if not len(groups):
            return choices
        features = np.concatenate((choices.features, feature_rows(len(groups), follows_only=1)))
        choices = Choices.gather(
            mentions, np.r_[choices.groups, groups], np.r_[choices.entities, followed[groups]], features
        )
        add_fit(self._kb, self._batch, choices, np.flatnonzero(choices.feature("follows_only")))
        return choices

    def _add_context(self, choices: Choices, followed: np.ndarray) -> None:
        """Fill in the features that differ from one mention of a name to the next."""
        batch, rows = self._batch, np.flatnonzero(choices.entities != NIL)
        entities, mentions = choices.entities[rows], choices.mentions[choices.groups[rows]]
        overlap = self._overlapper.compare(self._text, batch, mentions, entities, _REACH)
        followed, kinds = followed[choices.groups[rows]], kinds_of(self._kb, batch, entities)
        follows, is_added = entities == followed, choices.feature("follows_only") > 0
        is_other = (followed != UNRESOLVED) & ~follows & (choices.feature("is_name")[rows] == 0)
        sums = overlap.sums.clip(max=_MAX_OVERLAP)
        if batch.is_bare:
            sums[self._kb.profiles["is_described"][entities] == 0] *= _OVERLAP_WITH_TOPICS
            # A surname that is also the first name of someone just named may be either.
            is_other &= (batch.kinds[batch.fuller[mentions]] == PERSON) & ~choices.maxima(is_added)[rows]
        else:
            is_other &= batch.kinds[mentions] == PERSON
        choices.fill(
            rows,
            **dict(zip(OVERLAPS, sums.T, strict=True)),
            follows=follows & ~is_added[rows],
            follows_person=follows & names_person(batch, mentions, kinds),
            follows_place=follows & (batch.kinds[mentions] == PLACE),
            other_person=is_other,
        )

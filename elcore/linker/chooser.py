"""Gives each mention of a batch its candidates and their features."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from elcore.arrays import budget_groups
from elcore.kb import KnowledgeBase
from elcore.linker.candidates import candidates_of
from elcore.linker.choices import NIL, Choices
from elcore.linker.features import OVERLAPS, feature_rows
from elcore.linker.kinds import PERSON, PLACE, conflict
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed, Overlapper

UNRESOLVED = -2
_REACH = 32
_ROWS_AT_ONCE = 1 << 16
_ANNOUNCED_YEARS = 2  # Films, companies and events are named before they exist.
_MAX_OVERLAP = 6


class Chooser:
    def __init__(self, kb: KnowledgeBase, overlapper: Overlapper, batch: Mentions, text: Hashed) -> None:
        self._kb, self._overlapper, self._batch, self._text = kb, overlapper, batch, text
        self._of_name = candidates_of(kb, batch.names.dictionary)

    def choices(self, mentions: np.ndarray, answers: np.ndarray) -> Iterator[Choices]:
        """Yield, in parts of bounded size, a group for each of `mentions` that may have a candidate.

        `answers` holds the entity, or NIL, of every mention in the batch that one of these is a short form of.
        """
        batch = self._batch
        followed = np.where(batch.fuller >= 0, answers[batch.fuller], UNRESOLVED)
        names = batch.names.indices.to_numpy()
        sizes = np.diff(self._of_name.offsets)[names]
        mentions = mentions[(sizes[mentions] > 1) | (followed[mentions] >= 0)]
        for first, stop in pairwise(budget_groups(sizes[mentions], _ROWS_AT_ONCE)):
            part = mentions[first:stop]
            choices = self._with_followed(replace(self._of_name.take(names[part]), mentions=part), followed)
            rows = np.flatnonzero(choices.entities != NIL)
            for name, values in self._in_context(choices, rows, followed).items():
                choices.feature(name)[rows] = values
            yield choices

    def _with_followed(self, choices: Choices, followed: np.ndarray) -> Choices:
        """Add the entity of the fuller name, where the short form is no alias of it.

        Part of a place's name is mostly another place, and a part without a capital is mostly a common word.
        """
        mentions = choices.mentions
        kinds, wanted = self._batch.kinds[mentions], followed[mentions]
        adding = (wanted >= 0) & ((kinds == PERSON) | ((kinds != PLACE) & self._batch.capitalized[mentions]))
        adding[choices.groups[choices.entities == wanted[choices.groups]]] = False
        groups = np.flatnonzero(adding)
        if not len(groups):
            return choices
        features = np.concatenate((choices.features, feature_rows(len(groups), follows_only=1)))
        return Choices.gather(
            mentions, np.r_[choices.groups, groups], np.r_[choices.entities, wanted[groups]], features
        )

    def _in_context(self, choices: Choices, rows: np.ndarray, followed: np.ndarray) -> dict[str, np.ndarray]:
        batch, entities, mentions = self._batch, choices.entities[rows], choices.mentions[choices.groups[rows]]
        overlap = self._overlapper.compare(self._text, batch, mentions, entities, _REACH)
        kinds, followed = batch.kinds[mentions], followed[mentions]
        early = self._kb.take("since", entities).fill_null(0).to_numpy() - batch.years[mentions]
        follows = entities == followed
        names_person = (kinds == PERSON) | (batch.capitalized[mentions] & (overlap.kinds & PERSON != 0))
        is_name = choices.feature("is_name")[rows] > 0
        return {
            "misspelled_person": choices.feature("misspelled")[rows] * names_person,
            "type_match": kinds & overlap.kinds != 0,
            "type_conflict": conflict(kinds, overlap.kinds),
            "not_yet": early > 0,
            "years_early": early > _ANNOUNCED_YEARS,
            **dict(zip(OVERLAPS, overlap.sums.clip(max=_MAX_OVERLAP).T, strict=True)),
            "follows": follows & (choices.feature("follows_only")[rows] == 0),
            "follows_person": follows & names_person,
            "other_person": (kinds == PERSON) & (followed != UNRESOLVED) & ~follows & ~is_name,
        }

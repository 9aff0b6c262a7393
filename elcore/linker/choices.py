"""What each mention may be linked to, as flat arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elcore.arrays import offsets_of, ranges, row_sums, rows_of
from elcore.linker.features import FEATURES, feature_rows

NIL = -1
MAX_SHORTLIST = 8
CERTAIN = 0.97
_PLAUSIBLE = 0.02


@dataclass(frozen=True)
class Choices:
    """A group of rows for each of `mentions`. A group starts with NIL, and goes on with the candidates."""

    mentions: np.ndarray  # [groups]
    offsets: np.ndarray  # [groups + 1]
    entities: np.ndarray  # [rows] a row of the KB, or NIL
    features: np.ndarray  # [rows, features]

    @classmethod
    def gather(cls, mentions: np.ndarray, groups: np.ndarray, entities: np.ndarray, features: np.ndarray) -> "Choices":
        """Sort loose rows into their groups, keeping their order within each."""
        order = np.argsort(groups, kind="stable")
        offsets = offsets_of(np.bincount(groups, minlength=len(mentions)))
        return cls(mentions, offsets, entities[order], features[order])

    @classmethod
    def join(cls, parts: Iterable["Choices"]) -> "Choices":
        none = np.zeros(0, np.int64)
        columns = [(part.mentions, np.diff(part.offsets), part.entities, part.features) for part in parts]
        mentions, sizes, entities, features = map(
            np.concatenate, zip((none, none, none, feature_rows(0)), *columns, strict=True)
        )
        return cls(mentions, offsets_of(sizes), entities, features)

    def __len__(self) -> int:
        return len(self.mentions)

    @cached_property
    def groups(self) -> np.ndarray:
        """The group of each row."""
        return rows_of(self.offsets)

    def feature(self, name: str) -> np.ndarray:
        return self.features[:, FEATURES[name]]

    def fill(self, rows: np.ndarray | slice, **features: np.ndarray) -> None:
        for name, values in features.items():
            self.features[rows, FEATURES[name]] = values

    def rows(self, groups: np.ndarray) -> np.ndarray:
        return ranges(self.offsets[groups], self.offsets[groups + 1])

    def take(self, groups: np.ndarray) -> "Choices":
        rows, sizes = self.rows(groups), self.offsets[groups + 1] - self.offsets[groups]
        return Choices(self.mentions[groups], offsets_of(sizes), self.entities[rows], self.features[rows])

    def filter(self, kept: np.ndarray) -> "Choices":
        """Keep the marked rows, and the groups that have any. Such a group's NIL must be marked."""
        sizes = row_sums(kept, self.offsets)
        return Choices(self.mentions[sizes > 0], offsets_of(sizes[sizes > 0]), self.entities[kept], self.features[kept])

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Weigh the features. A matrix product would round a row differently according to its place."""
        return np.einsum("rf,f->r", self.features, weights)

    def softmax(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(scores - self.maxima(scores))
        return odds / np.add.reduceat(odds, self.offsets[:-1])[self.groups]

    def maxima(self, values: np.ndarray) -> np.ndarray:
        """Return for each row the largest value in its group."""
        return np.maximum.reduceat(values, self.offsets[:-1])[self.groups]

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Return each group's row with the highest score, the first of equals."""
        rows = np.flatnonzero(scores == self.maxima(scores))
        return rows[np.searchsorted(rows, self.offsets[:-1])]

    def answers(self, probabilities: np.ndarray, min_score: float) -> np.ndarray:
        """Return each group's chosen row: the likeliest if it is above `min_score`, and else NIL's."""
        best = self.best(probabilities)
        return np.where(probabilities[best] > min_score, best, self.offsets[:-1])

    def shortlist(self, probabilities: np.ndarray) -> np.ndarray:
        """Mark, in the groups that are in doubt, NIL and the likeliest candidates that survive pruning.

        Su keeps the candidates that were labelled at least twice for the alias, and all if there are none. Here any
        other survives too if the text makes it plausible.
        """
        usual = self.feature("usual")
        is_nil = self.entities == NIL
        of_candidates = np.where(is_nil, 0, probabilities)
        kept = (usual == self.maxima(usual)) | (of_candidates >= _PLAUSIBLE * self.maxima(of_candidates))
        order = np.lexsort((-probabilities, ~kept | is_nil, self.groups))
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - self.offsets[self.groups]
        in_doubt = self.maxima(probabilities) < CERTAIN
        return in_doubt & (is_nil | (kept & (ranks < MAX_SHORTLIST)))

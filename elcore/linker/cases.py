"""Labelled mentions as the linker learns from them: with features that do not know their own labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from elcore.arrays import row_sums
from elcore.corpus import Example
from elcore.kb import Fold
from elcore.linker.choices import Choices
from elcore.linker.chooser import Chooser
from elcore.linker.gold import Gold
from elcore.linker.linker import Linker
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed

_MIN_TO_COMPARE, _COVERED, _CORRELATED = 100, 0.98, 0.9


@dataclass(frozen=True)
class Cases:
    """Choices with their right answers. Where the labelled entity is no candidate, the right answer is NIL."""

    batch: Mentions
    text: Hashed
    choices: Choices
    right: np.ndarray  # [rows]

    @classmethod
    def of(cls, linker: Linker, examples: Sequence[Example], folds: Sequence[Fold]) -> "Cases":
        """Give each example the features that its fold's KB gives it."""
        batch, entities, _ = Gold.of(examples, linker.tagger.tokenizer, linker.kb)
        batch, text = linker.prepared(batch), linker.overlapper.hash(batch.tokens)
        parts: list[Choices] = []
        for fold in folds if len(batch) else ():
            chooser = Chooser(fold.kb, linker.overlapper, batch, text)
            mentions = np.flatnonzero(np.isin(batch.documents, fold.indices))
            for weighed in chooser.weigh(mentions, linker.weights, prune=False):
                parts += chooser.choices(weighed, np.ones(len(weighed.mentions), np.bool_), entities)
        choices = Choices.join(parts)
        right = choices.entities == entities[choices.mentions[choices.groups]]
        right[choices.offsets[:-1]] |= row_sums(right, choices.offsets) == 0
        return cls(batch, text, choices, right)

    def filter(self, rows: np.ndarray) -> "Cases":
        return replace(self, choices=self.choices.filter(rows), right=self.right[rows])

    def in_doubt(self, weights: np.ndarray) -> "Cases":
        """Return the shortlists that the network would be asked about, and that hold the right answer."""
        kept = self.choices.shortlist(self.choices.softmax(self.choices.scores(weights)))
        return self.filter(kept & self.choices.maxima(kept & self.right))

    def n_right(self, scores: np.ndarray) -> int:
        return int(self.right[self.choices.best(scores)].sum())

    def log_loss(self, scores: np.ndarray) -> float:
        return -float(np.log(self.choices.softmax(scores)[self.right] + 1e-30).sum())


def without_own_popularity(
    folds: Sequence[Fold], examples: Sequence[Example], others: Sequence[Example] = ()
) -> Sequence[Fold]:
    """Take each fold's labels off the entities' popularity, if that evidently counts all these labels.

    A popularity that was counted in the labelled texts gives their answers away, as statistics would.
    """
    kb = folds[0].kb

    def counts(chosen: Iterable[Example]) -> np.ndarray:
        rows = kb.find([mention.entity_id for example in chosen for mention in example.mentions])
        return np.bincount(rows[rows >= 0], minlength=len(kb))

    popularity, total = kb.entities["popularity"].fill_null(0).to_numpy(), counts([*examples, *others])
    stated, counted = popularity[total > 0], total[total > 0]
    if len(counted) < _MIN_TO_COMPARE or not (stated.std() and counted.std()):
        return folds
    if np.mean(stated >= counted) < _COVERED or np.corrcoef(np.log1p([stated, counted]))[0, 1] < _CORRELATED:
        return folds
    return [
        Fold(rows, known.with_popularity((popularity - counts(examples[row] for row in rows)).clip(min=0)))
        for rows, known in folds
    ]

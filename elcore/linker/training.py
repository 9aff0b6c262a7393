"""Training the linker: first the features' weights, then the network, in turns with the tagger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from elcore.arrays import row_sums
from elcore.corpus import Example
from elcore.kb import Fold
from elcore.linker.choices import NIL, Choices
from elcore.linker.chooser import Chooser
from elcore.linker.gold import Gold
from elcore.linker.linker import Linker
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed
from elcore.text import Tokens

_PULL = 2.0  # How strongly the weights are held to their defaults.
_MIN_IN_DOUBT = 100  # Fewer mentions are too few for a network to learn from.
_HELD_OUT_EVERY = 10
_PASSES = 6
_MIN_PER_EPOCH = 1000
_BATCH_MENTIONS, _MIN_BATCHES = 128, 16
_SAME_NAME_RUN = 4
_TRUSTS = (0.0, 0.25, 0.5, 0.75, 1.0)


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
        text = linker.overlapper.hash(batch.tokens)
        choices = Choices.join(
            part
            for fold in (folds if len(batch) else ())
            for part in Chooser(fold.kb, linker.overlapper, batch, text).choices(
                np.flatnonzero(np.isin(batch.documents, fold.indices)), entities
            )
        )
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


def fit_weights(cases: Cases, defaults: np.ndarray) -> np.ndarray:
    """Return the weights that make the right answers likeliest, over all of a mention's candidates and NIL at once."""
    features = cases.choices.features.astype(np.float64)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = features @ weights, weights - defaults
        gradient = (cases.choices.softmax(scores) - cases.right) @ features
        return cases.log_loss(scores) + _PULL * moved @ moved / 2, gradient + _PULL * moved

    return minimize(objective, defaults, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x.astype(np.float32)


def prepare_linker(
    linker: Linker,
    folds: Sequence[Fold],
    examples: Sequence[Example],
    dev: Sequence[Example],
    report: Callable[[str], None],
) -> tuple[Cases, Cases] | None:
    """Fit the features' weights. Return the training and dev cases, if there are enough for a network."""
    cases = Cases.of(linker, examples, folds)
    labels = f"{len(cases.batch):,} labelled mentions"
    if outside := linker.kb.labelled(examples)[1]:
        labels += f", of which {outside:,} point outside the KB and count as NIL"
    report(f"Linking: {labels}.")
    if not len(cases.choices):
        return None
    linker.weights = fit_weights(cases, linker.weights)
    if len(cases.in_doubt(linker.weights).choices) < _MIN_IN_DOUBT:
        return None
    dev_cases = Cases.of(linker, dev, [Fold(np.arange(len(dev)), linker.kb)])
    if len(dev_cases.choices):
        return cases, dev_cases
    held_out = cases.batch.documents[cases.choices.mentions[cases.choices.groups]] % _HELD_OUT_EVERY == 1
    return cases.filter(~held_out), cases.filter(held_out)


class LinkingTask:
    """Trains the network on the mentions that the features leave in doubt, about `_PASSES` times in `epochs`."""

    name = "linking"

    def __init__(self, linker: Linker, cases: Cases, dev: Cases, epochs: int) -> None:
        self.linker, self.module = linker, linker.add_reader()
        self.cases, self.dev = cases.in_doubt(linker.weights), dev.in_doubt(linker.weights)
        self._n_dev = max(1, len(dev.choices))
        self._n_settled_right = dev.n_right(dev.choices.scores(linker.weights)) - self.dev.n_right(
            self.dev.choices.scores(linker.weights)
        )
        choices = self.cases.choices
        self._per_epoch = min(len(choices), max(_MIN_PER_EPOCH, len(choices) * _PASSES // epochs))
        self._entities = np.unique(choices.entities[choices.entities != NIL])
        self._descriptions = self.module.descriptions(self._entities)

    def texts(self) -> list[Tokens]:
        """Return the texts whose words need embeddings."""
        return [self._descriptions, self.cases.batch.tokens]

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Shuffle short runs of mentions of one name, whose candidates' descriptions are then encoded once."""
        names = self.cases.batch.names.indices.to_numpy()[self.cases.choices.mentions]
        order = np.lexsort((rng.random(len(names)), names))
        runs = rng.permutation(len(names) // _SAME_NAME_RUN + 1)[np.arange(len(names)) // _SAME_NAME_RUN]
        chosen = order[np.argsort(runs, kind="stable")][: self._per_epoch]
        return np.array_split(chosen, min(len(chosen), max(_MIN_BATCHES, len(chosen) // _BATCH_MENTIONS)))

    def loss(self, groups: np.ndarray) -> Tensor:
        cases = self.cases
        choices, right = cases.choices.take(groups), cases.right[cases.choices.rows(groups)]
        rows, slots = np.unique(
            self._entities.searchsorted(choices.entities[choices.entities != NIL]), return_inverse=True
        )
        offsets = self._descriptions.documents
        descriptions = self.module.read_descriptions(self._descriptions.select(offsets[rows], offsets[rows + 1]))
        corrections = self.module(cases.batch, cases.text, choices, descriptions.take(slots))
        scores = corrections + torch.from_numpy(choices.scores(self.linker.weights)).to(corrections)
        places = np.arange(len(scores)) - choices.offsets[choices.groups]
        table = scores.new_full((len(choices), places.max() + 1), -torch.inf)
        table[choices.groups, places] = scores
        return torch.nn.functional.cross_entropy(table, torch.from_numpy(places[right]).to(table.device))

    def dev_score(self) -> float:
        """Return the accuracy on the dev mentions that have a candidate."""
        scores = self.dev.choices.scores(self.linker.weights) + self._dev_corrections()
        return (self._n_settled_right + self.dev.n_right(scores)) / self._n_dev

    def calibrate(self) -> None:
        """Trust the network only as far as that makes the right dev answers likelier, which may be not at all."""
        scores, corrections = self.dev.choices.scores(self.linker.weights), self._dev_corrections()
        self.linker.trust = min(_TRUSTS, key=lambda trust: self.dev.log_loss(scores + trust * corrections))
        if not self.linker.trust:
            self.linker.reader = None

    def _dev_corrections(self) -> np.ndarray:
        self.module.forget()
        return self.module.corrections(self.dev.batch, self.dev.text, self.dev.choices)

"""Training the linker: first the features' weights and the cues, then the network, in turns with the tagger."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from elcore.corpus import Example
from elcore.kb import Fold
from elcore.linker.cases import Cases, without_own_popularity
from elcore.linker.choices import NIL
from elcore.linker.cues import Cues, find_cues
from elcore.linker.features import FEATURES, weight_bounds
from elcore.linker.linker import Linker, Trust
from elcore.text import Tokens

_WEIGHT_PULL, _CUE_PULL = 2.0, 3.0  # How strongly weights are held to their defaults, and cues to zero.
_SMALLEST_CUE = 0.01
_MIN_IN_DOUBT = 100  # Fewer mentions are too few for cues or a network to learn from.
_AFFORDABLE_LOSS, _MIN_LOST = 0.03, 20  # What the least link score may cost on dev, as a share and in mentions.
_HELD_OUT_EVERY = 10
_MENTIONS_TO_READ, _MIN_PASSES, _MAX_PASSES = 160_000, 3, 8
_MIN_PER_EPOCH, MAX_PASSES_PER_EPOCH = 500, 3
_BATCH_MENTIONS, _MIN_BATCHES = 128, 16
_SAME_NAME_RUN = 6
_TRUSTS = np.linspace(0, 1.2, 7).round(1).tolist()


def prepare_linker(
    linker: Linker,
    folds: Sequence[Fold],
    examples: Sequence[Example],
    dev: Sequence[Example],
    report: Callable[[str], None],
) -> tuple[Cases, "Judge"] | None:
    """Fit all but the network. Return the cases in doubt and the dev set's judge, if there are enough for a network.

    Where `dev` has no links, a tenth of the texts stands in for it.
    """
    cases = Cases.of(linker, examples, without_own_popularity(folds, examples))
    outside = linker.kb.labelled(examples)[1]
    report(f"Linking: {len(cases.batch):,} labelled mentions; {outside:,} point outside the KB and count as NIL.")
    if not len(cases.choices):
        return None
    linker.weights = _fit_weights(cases, linker.weights)
    dev_cases = Cases.of(linker, dev, without_own_popularity([Fold(np.arange(len(dev)), linker.kb)], dev, examples))
    if not len(dev_cases.choices):
        held_out = cases.batch.documents[cases.choices.mentions[cases.choices.groups]] % _HELD_OUT_EVERY == 1
        cases, dev_cases = cases.filter(~held_out), cases.filter(held_out)
    if _is_better_guessed(dev_cases, linker):
        linker.min_score = 0.0
        report("Linking: on dev, a doubtful link is right far more often than NIL, so the least link score is 0.")
    cases = cases.in_doubt(linker.weights)
    if len(cases.choices) < _MIN_IN_DOUBT:
        return None
    linker.cues = _fit_cues(linker, cases)
    judge = Judge(linker, linker.cues, dev_cases)
    judge.set_trust()
    return cases, judge


def _is_better_guessed(dev: Cases, linker: Linker) -> bool:
    """Tell a task such as word senses, where most mentions have many likely entities and hardly any is NIL."""
    choices = dev.choices
    probabilities = choices.softmax(choices.scores(linker.weights))
    n_right_if_sure = dev.right[choices.answers(probabilities, linker.min_score)].sum()
    loss = dev.n_right(probabilities) - n_right_if_sure
    return loss >= _MIN_LOST and loss > _AFFORDABLE_LOSS * len(choices)


def _fit_weights(cases: Cases, defaults: np.ndarray) -> np.ndarray:
    """Return the weights that make the right answers likeliest, over all of a mention's candidates and NIL at once."""
    features = cases.choices.features.astype(np.float64)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = features @ weights, weights - defaults
        gradient = (cases.choices.softmax(scores) - cases.right) @ features
        return cases.log_loss(scores) + _WEIGHT_PULL * moved @ moved / 2, gradient + _WEIGHT_PULL * moved

    bounds = [weight_bounds(name) for name in FEATURES]
    return minimize(objective, defaults, jac=True, bounds=bounds, options={"ftol": 1e-6}).x.astype(np.float32)


def _fit_cues(linker: Linker, cases: Cases) -> Cues:
    hashes, sizes = find_cues(linker.kb, cases.batch, cases.text, cases.choices)
    known = np.unique(hashes[cases.right][sizes[cases.right] > 0])
    start = np.zeros(len(known))
    matrix, base = Cues(known, start).matrix(hashes, sizes), cases.choices.scores(linker.weights)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = base + matrix @ weights.astype(np.float32)
        gradient = (cases.choices.softmax(scores) - cases.right) @ matrix
        return cases.log_loss(scores) + _CUE_PULL * weights @ weights / 2, gradient + _CUE_PULL * weights

    weights = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 25, "maxcor": 4}).x
    kept = np.abs(weights) >= _SMALLEST_CUE
    return Cues(known[kept], weights[kept].astype(np.float32))


class Judge:
    """Decides on dev cases how far to trust the cues and the network, which may be not at all."""

    def __init__(self, linker: Linker, cues: Cues, dev: Cases) -> None:
        self._linker, self._n_mentions = linker, max(1, len(dev.choices))
        self._cases = cases = dev.in_doubt(linker.weights)
        self._scores = cases.choices.scores(linker.weights)
        self._cues = cues.scores(linker.kb, cases.batch, cases.text, cases.choices)
        self._n_right_anyway = dev.n_right(dev.choices.scores(linker.weights)) - cases.n_right(self._scores)

    def set_trust(self) -> float:
        """Choose the trust that makes the right answers likeliest. Return the accuracy on mentions with candidates."""
        linker, cases = self._linker, self._cases
        network = np.zeros_like(self._scores)
        if linker.reader:
            linker.reader.forget()
            network = linker.reader.corrections(cases.batch, cases.text, cases.choices)

        def scores(trust: Trust) -> np.ndarray:
            return self._scores + trust.cues * self._cues + trust.network * network

        trusts = [Trust(*pair) for pair in product(_TRUSTS, _TRUSTS)]
        linker.trust = min(trusts, key=lambda trust: cases.log_loss(scores(trust)))
        return (self._n_right_anyway + cases.n_right(scores(linker.trust))) / self._n_mentions


class LinkingTask:
    """Trains the network on the cases in doubt. However many `epochs` there are, it sees each a few times."""

    name = "linking"

    def __init__(self, linker: Linker, cases: Cases, judge: Judge, epochs: int) -> None:
        self.linker, self.module, self.cases, self._judge = linker, linker.add_reader(), cases, judge
        choices = cases.choices
        passes = float(np.clip(_MENTIONS_TO_READ / len(choices), _MIN_PASSES, _MAX_PASSES))
        most = 1 if self.module.network.gist_width else MAX_PASSES_PER_EPOCH  # A pretrained encoder needs fewer.
        self._per_epoch = int(len(choices) * min(most, passes / epochs))
        self._entities = np.unique(choices.entities[choices.entities != NIL])
        self._descriptions = self.module.descriptions(self._entities)

    def texts(self) -> list[Tokens]:
        """Return the texts whose words need embeddings."""
        return [self._descriptions, self.cases.batch.tokens]

    def batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Shuffle short runs of mentions of one name, whose candidates' descriptions are then encoded once."""
        names = self.cases.batch.name_rows[self.cases.choices.mentions]
        size = max(self._per_epoch, min(len(names), _MIN_PER_EPOCH))
        passes = []
        for _ in range(-(-size // len(names))):
            order = np.lexsort((rng.random(len(names)), names))
            runs = rng.permutation(len(names) // _SAME_NAME_RUN + 1)[np.arange(len(names)) // _SAME_NAME_RUN]
            passes.append(order[np.argsort(runs, kind="stable")])
        return np.array_split(np.concatenate(passes)[:size], max(_MIN_BATCHES, size // _BATCH_MENTIONS))

    def loss(self, groups: np.ndarray) -> Tensor:
        cases = self.cases
        choices, right = cases.choices.take(groups), cases.right[cases.choices.rows(groups)]
        candidates = choices.entities[choices.entities != NIL]
        rows, slots = np.unique(self._entities.searchsorted(candidates), return_inverse=True)
        offsets = self._descriptions.documents
        descriptions = self.module.read_descriptions(self._descriptions.select(offsets[rows], offsets[rows + 1]))
        corrections = self.module(cases.batch, cases.text, choices, descriptions, slots)
        scores = corrections + torch.from_numpy(choices.scores(self.linker.weights)).to(corrections)
        places = np.arange(len(scores)) - choices.offsets[choices.groups]
        table = scores.new_full((len(choices), places.max() + 1), -torch.inf)
        table[choices.groups, places] = scores
        return torch.nn.functional.cross_entropy(table, torch.from_numpy(places[right]).to(table.device))

    def dev_score(self) -> float:
        """Return the dev accuracy, and leave the linker trusting the present weights as far as they deserve."""
        return self._judge.set_trust()

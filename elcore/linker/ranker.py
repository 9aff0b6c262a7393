"""Linking by features alone, which needs neither labels nor a network."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from elcore.kb import KnowledgeBase
from elcore.linker.choices import NIL, Choices
from elcore.linker.chooser import Chooser
from elcore.linker.features import DEFAULT_WEIGHTS
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed, Overlapper
from elcore.linker.whole_names import with_whole_names
from elcore.text import Spans, Tokenizer, Tokens

GENERATION = 2
"""The first knew only aliases and near spellings, and weighed each mention alone. Its models still link that way."""

MIN_SCORE = 0.5


class Decision(NamedTuple):
    """For each row of `choices`: its score by the features, what cues and network add, and its probability."""

    choices: Choices
    scores: np.ndarray
    corrections: np.ndarray  # [2, rows], NaN where one was not asked
    probabilities: np.ndarray

    def answers(self, min_score: float) -> np.ndarray:
        return self.choices.answers(self.probabilities, min_score)


class Ranker:
    def __init__(self, tokenizer: Tokenizer, kb: KnowledgeBase, generation: int = GENERATION) -> None:
        kb.check_language(tokenizer.language)
        self.tokenizer, self.kb, self.overlapper = tokenizer, kb, Overlapper(kb, tokenizer, steady=generation > 1)
        self.weights = np.array(list(DEFAULT_WEIGHTS.values()), np.float32)
        self.min_score, self.generation = MIN_SCORE, generation

    def complete(
        self, tokens: Tokens, spans: Spans, scores: np.ndarray, types: Sequence[str]
    ) -> tuple[Spans, np.ndarray]:
        """Return a tagger's mentions and their scores, with the KB's names whole."""
        if self.generation == 1 or not len(tokens):
            return spans, scores
        return with_whole_names(self.kb, tokens, spans, scores, types)

    def prepared(self, batch: Mentions) -> Mentions:
        """Return the mentions as `decide` sees them."""
        return batch.bare(self.kb.names, self.tokenizer.language) if self.generation > 1 else batch

    def decide(self, batch: Mentions, prune: bool = True) -> Iterator[Decision]:
        """Yield decisions on all mentions that have a candidate: full names first, then their short forms."""
        if not len(batch):
            return
        batch, text = self.prepared(batch), self.overlapper.hash(batch.tokens)
        chooser = Chooser(self.kb, self.overlapper, batch, text)
        answers, sureness = np.full(len(batch), NIL), np.zeros(len(batch))
        for weighed in chooser.weigh(np.arange(len(batch)), self.weights, prune):
            is_short = batch.fuller[weighed.mentions] >= 0
            for chosen in ~is_short, is_short:
                for choices in chooser.choices(weighed, chosen, answers):
                    decision = self._decide(batch, text, choices)
                    if batch.is_bare:
                        _hold_to_full_forms(decision, sureness[batch.fuller[choices.mentions]])
                    best = choices.best(decision.probabilities)
                    answers[choices.mentions] = choices.entities[best]
                    sureness[choices.mentions] = decision.probabilities[best]
                    yield decision

    def _decide(self, batch: Mentions, text: Hashed, choices: Choices) -> Decision:
        scores = choices.scores(self.weights)
        return Decision(choices, scores, np.full((2, len(scores)), np.nan, np.float32), choices.softmax(scores))


def _hold_to_full_forms(decision: Decision, sureness: np.ndarray) -> None:
    """Make no short form surer than the full form that it follows. What it loses goes to NIL."""
    choices, probabilities = decision.choices, decision.probabilities
    rows = np.flatnonzero(choices.feature("follows") + choices.feature("follows_only"))
    held = np.minimum(probabilities[rows], sureness[choices.groups[rows]])
    probabilities[choices.offsets[choices.groups[rows]]] += probabilities[rows] - held
    probabilities[rows] = held

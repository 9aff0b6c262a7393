"""The tagger's training task."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from elcore.arrays import budget_groups, offsets_of, ranges, row_at
from elcore.corpus import Example
from elcore.model import Model
from elcore.scoring import outcomes, tagging_scores
from elcore.tagger.tagger import Tagger, log_odds
from elcore.tagger.uncased import in_capitals
from elcore.text import PhraseMatcher, Spans, Tokenizer, Tokens
from elcore.text.matcher import without_overlaps

_MIN_BATCHES = 12  # A small corpus gets smaller batches.


def gold_spans(examples: Sequence[Example], tokens: Tokens, types: Sequence[str]) -> Spans:
    """Return the tokens under each mention, in the examples' order. The label of a type not in `types` is -1."""
    labels = {name: label for label, name in enumerate(types)}
    rows = [
        (document, mention.start, mention.end, labels.get(mention.type, -1))
        for document, example in enumerate(examples)
        for mention in example.mentions
    ]
    documents, starts, ends, label = np.array(rows, np.int64).reshape(-1, 4).T
    return Spans(*tokens.cover(documents, starts, ends), label)


@dataclass(frozen=True)
class Labelled:
    """Tokenized examples, the dictionary to read them with, and the share of them that one epoch sees."""

    tokens: Tokens
    gold: Spans
    dictionary: PhraseMatcher | None = None
    share: float = 1.0

    @classmethod
    def build(
        cls,
        examples: Sequence[Example],
        tokenizer: Tokenizer,
        types: Sequence[str],
        dictionary: PhraseMatcher | None,
        share: float = 1.0,
    ) -> "Labelled":
        """Of nested mentions the outer one is learned. One that runs over a sentence boundary is cut there."""
        tokens = tokenizer([example.text for example in examples])
        spans = gold_spans(examples, tokens, types)
        spans = without_overlaps(spans.select(spans.first < spans.stop))
        stop = np.minimum(spans.stop, tokens.sentences[row_at(tokens.sentences, spans.first) + 1])
        return cls(tokens, spans._replace(stop=stop), dictionary, share)

    def passages(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return the token offsets of runs of sentences of about `size` tokens, cut at other places each time."""
        firsts, documents = self.tokens.sentences[:-1], self.tokens.documents
        document = row_at(documents, firsts)
        phases = np.where(np.diff(documents) > size, rng.integers(size, size=len(documents) - 1), 0)
        passage = (firsts - documents[document] + phases[document]) // size
        is_first = (np.diff(passage, prepend=-1) != 0) | (np.diff(document, prepend=-1) != 0)
        return np.append(firsts[is_first], len(self.tokens))

    def select(self, first: np.ndarray, stop: np.ndarray) -> tuple[Tokens, Spans]:
        low, high = self.gold.first.searchsorted(first), self.gold.first.searchsorted(stop)
        spans = self.gold.select(ranges(low, high))
        shift = np.repeat(offsets_of(stop - first)[:-1] - first, high - low)
        return self.tokens.select(first, stop), Spans(spans.first + shift, spans.stop + shift, spans.label)


class Batching(NamedTuple):
    passage_tokens: int
    batch_tokens: int
    in_capitals: float  # The share of passages that are shown without case.
    sorted_run: int = 1  # So many passages at a time are sorted by length, so that a batch needs less padding.


class _Batch(NamedTuple):
    source: Labelled
    first: np.ndarray
    stop: np.ndarray
    in_capitals: np.ndarray


class TaggingTask:
    name = "tagging"

    def __init__(self, tagger: Tagger, sources: Sequence[Labelled], dev: Sequence[Example], batching: Batching) -> None:
        self.module, self.sources, self.dev, self.batching = tagger, sources, dev, batching
        self._batch_tokens = min(batching.batch_tokens, 1 + sum(len(each.tokens) for each in sources) // _MIN_BATCHES)

    def batches(self, rng: np.random.Generator) -> list[_Batch]:
        rate = 0 if self.module.tokenizer.by_character else self.batching.in_capitals
        batches = []
        for source in self.sources:
            offsets = source.passages(min(self.batching.passage_tokens, self._batch_tokens), rng)
            lengths = np.diff(offsets)
            order = rng.permutation(len(lengths))[: int(np.ceil(source.share * len(lengths)))]
            runs = np.arange(len(order)) // self.batching.sorted_run
            order = order[np.lexsort((lengths[order], runs))]
            first, stop, upper = offsets[order], offsets[order + 1], rng.random(len(order)) < rate
            cuts = budget_groups(stop - first, self._batch_tokens)
            batches += [_Batch(source, first[a:b], stop[a:b], upper[a:b]) for a, b in pairwise(cuts)]
        return batches

    def loss(self, batch: _Batch) -> Tensor:
        tokens, gold = batch.source.select(batch.first, batch.stop)
        scores = self.module(in_capitals(tokens, batch.in_capitals), batch.source.dictionary)
        return self.module.head.loss(scores, tokens.sentences, gold) / self._batch_tokens

    def dev_score(self) -> float | None:
        return tagging_scores(*self._dev_mentions())["f1"] if self.dev else None

    def calibrate(self) -> None:
        """Fit scores to the share of dev mentions that are right (Platt scaling). Few mentions change little."""
        if not self.dev:
            return
        self.module.calibration = neutral = self.module.calibration.new_tensor([1.0, 0.0])
        scores, right = outcomes(*self._dev_mentions())
        odds, targets = torch.from_numpy(log_odds(scores)), torch.from_numpy(right).double()
        line = neutral.double().cpu().requires_grad_()
        optimizer = torch.optim.LBFGS([line], line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            optimizer.zero_grad()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                line[0] * odds + line[1], targets, reduction="sum"
            )
            loss = loss + 2 * (line - neutral.cpu()).square().sum()
            loss.backward()
            return loss

        optimizer.step(objective)
        self.module.calibration = line.detach().to(neutral)

    def _dev_mentions(self) -> tuple[list, list]:
        """Return the labelled mentions and those found."""
        found = Model(self.module).annotate([example.text for example in self.dev])
        return [example.mentions for example in self.dev], found

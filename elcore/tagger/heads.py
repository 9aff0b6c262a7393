"""From token scores to spans: the CRF head and Su's pointer head."""

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import offsets_of, ranges, row_at
from elcore.tagger import lattice
from elcore.text import Spans
from elcore.text.matcher import without_overlaps


class Head(nn.Module):
    """Reads scores [tokens, n_scores]. Spans are in order, and neither overlap nor cross a sentence boundary."""

    n_scores: int

    def loss(self, scores: Tensor, sentences: np.ndarray, gold: Spans) -> Tensor:
        """Return the negative log-likelihood of `gold`, summed over the batch."""
        raise NotImplementedError

    def decode(self, scores: Tensor, sentences: np.ndarray) -> tuple[Spans, np.ndarray]:
        """Return the best spans and the probability of each."""
        raise NotImplementedError

    def type_scores(self, scores: Tensor, spans: Spans) -> np.ndarray:
        """Return [spans, types]: the log-odds of each type, given that the span is a mention."""
        raise NotImplementedError


class CrfHead(Head):
    """A linear-chain CRF over BIOES tags."""

    def __init__(self, n_types: int) -> None:
        super().__init__()
        self.n_scores = 4 * n_types + 1
        self.transitions = nn.Parameter(torch.zeros(self.n_scores, self.n_scores))
        self._barred = np.where(lattice.allowed_transitions(n_types), 0, -np.inf).astype(np.float32)

    def loss(self, scores: Tensor, sentences: np.ndarray, gold: Spans) -> Tensor:
        values, transitions = _array(scores), _array(self.transitions)
        weights = np.exp(transitions + self._barred, dtype=np.float64)
        log_z, tag_counts, pair_counts = lattice.expectations(values, weights, sentences)
        tags = _tags(gold, len(values))
        framed = np.insert(tags, sentences, 0)
        gold_score = values[np.arange(len(tags)), tags].sum() + transitions[framed[:-1], framed[1:]].sum()
        tag_counts[np.arange(len(tags)), tags] -= 1
        np.subtract.at(pair_counts, (framed[:-1], framed[1:]), 1)
        # The gradient is the expected counts less the gold ones; this linear form hands it to autograd.
        of_tags = (scores * scores.new_tensor(tag_counts)).sum()
        of_pairs = (self.transitions * scores.new_tensor(pair_counts)).sum()
        linear = of_tags + of_pairs
        return linear - linear.detach() + float(log_z - gold_score)

    def decode(self, scores: Tensor, sentences: np.ndarray) -> tuple[Spans, np.ndarray]:
        values, transitions = _array(scores), _array(self.transitions) + self._barred
        tags = lattice.viterbi(values, transitions, sentences)
        tagged = np.flatnonzero(tags)
        kinds = (tags[tagged] - 1) % 4 + 1
        first = tagged[np.isin(kinds, (lattice.BEGIN, lattice.SINGLE))]
        stop = tagged[np.isin(kinds, (lattice.END, lattice.SINGLE))] + 1
        weights = np.exp(transitions, dtype=np.float64)
        probabilities = lattice.path_probabilities(values, weights, sentences, tags, first, stop)
        return Spans(first, stop, (tags[first] - 1) // 4), probabilities

    def type_scores(self, scores: Tensor, spans: Spans) -> np.ndarray:
        """Score each span's path through each type's tags, from an O before it to an O after it."""
        values, transitions = _array(scores), _array(self.transitions)
        positions, offsets = ranges(spans.first, spans.stop), offsets_of(spans.stop - spans.first)
        kinds = _tags(spans._replace(label=0 * spans.label), len(values))[positions]
        tags = kinds[:, None] + np.arange(0, self.n_scores - 1, 4)
        before = np.roll(tags, 1, 0)
        before[offsets[:-1]] = 0
        steps = values[positions[:, None], tags] + transitions[before, tags]
        return np.add.reduceat(steps, offsets[:-1]) + transitions[tags[offsets[1:] - 1], 0]


class PointerHead(Head):
    """Says of each token and type whether a mention starts there and whether one ends there."""

    THRESHOLD = 0.4

    def __init__(self, n_types: int) -> None:
        super().__init__()
        self.n_scores = 2 * n_types

    def loss(self, scores: Tensor, sentences: np.ndarray, gold: Spans) -> Tensor:
        targets = np.zeros(scores.shape, np.float32)
        targets[gold.first, 2 * gold.label] = targets[gold.stop - 1, 2 * gold.label + 1] = 1
        return nn.functional.binary_cross_entropy_with_logits(scores, scores.new_tensor(targets), reduction="sum")

    def decode(self, scores: Tensor, sentences: np.ndarray) -> tuple[Spans, np.ndarray]:
        """Pair each start with the nearest end of its type in its sentence."""
        logits = _array(scores)
        starts, ends = (np.log(self.THRESHOLD / (1 - self.THRESHOLD)) < logits[:, side::2].T for side in (0, 1))
        # Flat positions run through one type after another, so the next end is of the same type or far away.
        start_slots, end_slots = np.flatnonzero(starts), np.append(np.flatnonzero(ends), starts.size)
        label, first = np.divmod(start_slots, len(logits))
        end_label, last = np.divmod(end_slots[end_slots.searchsorted(start_slots)], len(logits))
        paired = (label == end_label) & (row_at(sentences, first) == row_at(sentences, last))
        spans = without_overlaps(Spans(first, last + 1, label).select(paired))
        pairs = np.stack((logits[spans.first, 2 * spans.label], logits[spans.stop - 1, 2 * spans.label + 1]))
        return spans, (1 / (1 + np.exp(-pairs))).prod(0)

    def type_scores(self, scores: Tensor, spans: Spans) -> np.ndarray:
        logits = _array(scores)
        return logits[spans.first, 0::2] + logits[spans.stop - 1, 1::2]


def _tags(spans: Spans, n_tokens: int) -> np.ndarray:
    tags = np.zeros(n_tokens, np.int64)
    lengths, base = spans.stop - spans.first, 4 * spans.label
    tags[ranges(spans.first, spans.stop)] = np.repeat(base + lattice.INSIDE, lengths)
    tags[spans.first] = base + lattice.BEGIN
    tags[spans.stop - 1] = base + np.where(lengths == 1, lattice.SINGLE, lattice.END)
    return tags


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().contiguous().numpy()

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from elcore.tagger.heads import CrfHead, PointerHead
from elcore.text import Spans

N_TYPES = 2
NAMES = ["O", *(prefix + kind for kind in "ab" for prefix in "BIES")]


def spans_of(path):
    """Read a path by its names; return None if it is no valid BIOES sequence."""
    spans, opened = [], None
    for position, name in enumerate(NAMES[tag] for tag in path):
        if (name[0] in "IE") != (opened is not None) or (opened and opened[1] != name[1]):
            return None
        if name[0] in "BS":
            opened = (position, name[1])
        if name[0] in "ES":
            spans.append((opened[0], position + 1, "ab".index(opened[1])))
            opened = None
    return None if opened else spans


def enumerate_paths(head, scores):
    paths = [path for path in product(range(len(NAMES)), repeat=len(scores)) if spans_of(path) is not None]
    framed = torch.tensor([(0, *path, 0) for path in paths])
    totals = scores[torch.arange(len(scores)), framed[:, 1:-1]].sum(1) + head.transitions[
        framed[:, :-1], framed[:, 1:]
    ].sum(1)
    return [spans_of(path) for path in paths], totals.log_softmax(0)


def random_crf(seed):
    torch.manual_seed(seed)
    head = CrfHead(N_TYPES)
    torch.nn.init.normal_(head.transitions)
    scores = 2 * torch.randn(8, head.n_scores)
    scores[:, 0] += seed  # Later seeds have sentences that O wins, some by enough to be skipped.
    return head, scores.requires_grad_(), np.array([0, 4, 5, 8])


@pytest.mark.parametrize("seed", range(16))
def test_decoding_and_probabilities_match_exhaustive_search(seed):
    head, scores, sentences = random_crf(seed)
    expected = {}
    for first, stop in pairwise(sentences):
        readings, log_probabilities = enumerate_paths(head, scores[first:stop])
        for span in readings[log_probabilities.argmax()]:
            holds = torch.tensor([span in reading for reading in readings])
            expected[first + span[0], first + span[1], span[2]] = log_probabilities[holds].exp().sum().item()
    spans, probabilities = head.decode(scores, sentences)
    assert dict(zip(zip(*spans, strict=True), probabilities, strict=True)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_loss_and_gradients_match_exhaustive_search(seed):
    head, scores, sentences = random_crf(seed)
    expected = 0
    for (first, stop), gold in zip([(0, 4), (4, 5), (5, 8)], [[(0, 3, 1)], [(0, 1, 0)], []], strict=True):
        readings, log_probabilities = enumerate_paths(head, scores[first:stop])
        expected = expected - log_probabilities[readings.index(gold)]
    loss = head.loss(scores, sentences, Spans(np.array([0, 4]), np.array([3, 5]), np.array([1, 0])))
    assert loss.item() == pytest.approx(expected.item(), abs=1e-3)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, [scores, head.transitions]) for each in (loss, expected)), atol=1e-4, rtol=0
    )


def test_pointer_pairs_a_start_with_the_nearest_end_of_its_type_and_sentence():
    scores = torch.full((8, 2 * N_TYPES), -9.0)
    for token, column in [(0, 0), (1, 3), (2, 1), (3, 1), (4, 2), (5, 3), (6, 2), (6, 3), (7, 0)]:
        scores[token, column] = 0.0
    spans, probabilities = PointerHead(N_TYPES).decode(scores, np.array([0, 5, 8]))
    assert list(zip(*spans, strict=True)) == [(0, 3, 0), (6, 7, 1)]
    assert probabilities.tolist() == [0.25, 0.25]

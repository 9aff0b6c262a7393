import numpy as np
import pyarrow as pa
import pytest
import torch

from elcore.tagger.heads import CrfHead
from elcore.tagger.name_types import NameTypes
from elcore.text import Spans, Tokenizer
from elcore.training.name_votes import VOTES, count_name_types

TYPES = ("LOC", "ORG", "PER")
FOUND = [
    ("Trump", "ORG", 40),
    ("TRUMP", "PER", 35),
    ("Donald Trump", "PER", 90),
    ("Club Brugge", "ORG", 50),
    ("Brugge", "LOC", 9),
]


@pytest.fixture
def names(tmp_path):
    votes = pa.table(list(zip(*FOUND, strict=True)), schema=VOTES)
    count_name_types(votes, Tokenizer("nl"), TYPES).save(tmp_path / "names.arrow")
    return NameTypes.load(tmp_path / "names.arrow")


def decided(names, text, type_scores):
    tokens, scores = Tokenizer("nl")([text]), np.array([type_scores], np.float32)
    spans = Spans(np.array([0]), np.array([len(tokens)]), scores.argmax(1))
    return TYPES[names.decide(tokens, spans, scores, np.array([0.5]))[0].label[0]]


@pytest.mark.parametrize(
    ("text", "type_scores", "expected"),
    [
        ("Trump", [0, 3, 2], "PER"),  # By the votes of the full name.
        ("Trump", [0, 9, 0], "ORG"),  # A clear sentence still wins.
        ("Brugge", [1, 2, 0], "LOC"),  # Only a person's name votes for its last word.
        ("Trump Donald", [0, 3, 2], "ORG"),
        ("Gent", [1, 2, 0], "ORG"),
    ],
)
def test_the_archive_settles_a_doubtful_type(names, text, type_scores, expected):
    assert decided(names, text, type_scores) == expected


def test_type_scores_differ_as_the_likelihoods_of_the_labellings_do():
    torch.manual_seed(0)
    head, scores, sentences = CrfHead(3), torch.randn(7, 13), np.array([0, 7])
    torch.nn.init.normal_(head.transitions)
    first, stop = np.array([1, 5]), np.array([4, 6])
    ours = head.type_scores(scores, Spans(first, stop, np.zeros(2, int)))
    for row in range(2):
        labellings = [Spans(first[[row]], stop[[row]], np.array([label])) for label in range(3)]
        expected = -np.array([head.loss(scores, sentences, spans).item() for spans in labellings])
        assert ours[row] - ours[row, 0] == pytest.approx(expected - expected[0], abs=1e-4)

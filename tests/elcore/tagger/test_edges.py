import numpy as np
import pytest

from elcore.tagger.edges import could_be_names, trimmed
from elcore.text import Spans, Tokenizer


def kept(text, first, stop):
    tokens = Tokenizer("nl")([text])
    spans = trimmed(tokens, Spans(np.array(first), np.array(stop), np.zeros(len(first), int)))
    return tokens.span_texts(spans.select(could_be_names(tokens, spans)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ARNHEM -", ["ARNHEM"]),
        (", — Gent - Wevelgem : /", ["Gent - Wevelgem"]),
        ("- ,", []),
        ("Yahoo!", ["Yahoo!"]),
    ],
)
def test_separators_leave_the_ends_of_a_mention(text, expected):
    assert kept(text, [0], [len(Tokenizer("nl")([text]))]) == expected


def test_no_part_of_an_endless_word_is_a_mention():
    text = f"Gent X{'x' * 300_000}Brugge Luik"
    each_token = np.arange(len(Tokenizer("nl")([text])))
    assert kept(text, each_token, each_token + 1) == ["Gent", "Luik"]

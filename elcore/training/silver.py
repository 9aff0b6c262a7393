"""Sentences that a teacher labelled."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from elcore.corpus import Example
from elcore.training.layouts import joined, parts_of

Text = TypeVar("Text")
_HELD_OUT_EVERY, _MAX_HELD_OUT = 10, 2000
_SENTENCES_PER_DOCUMENT = 16


def hold_out(sentences: Sequence[Text]) -> tuple[list[Text], list[Text]]:
    """Return the sentences to learn from, and an even spread of others to stop by."""
    step = max(_HELD_OUT_EVERY, len(sentences) // _MAX_HELD_OUT)
    learned = [each for number, each in enumerate(sentences, 1) if number % step]
    return learned, list(sentences[step - 1 :: step])


def as_documents(sentences: Sequence[Example]) -> list[Example]:
    """Put sentences with the same rare name together, as a tagger learns document context only where names recur."""
    counts = Counter(_last_word(mention.text) for each in sentences for mention in each.mentions)

    def rarest_recurring(sentence: Example) -> str:
        words = [_last_word(mention.text) for mention in sentence.mentions]
        return min((word for word in words if counts[word] > 1), key=counts.__getitem__, default=sentence.text)

    return as_paragraphs(sorted(sentences, key=rarest_recurring), _SENTENCES_PER_DOCUMENT)


def as_paragraphs(passages: Sequence[Example], per_document: int) -> list[Example]:
    """Join so many passages at a time into a document, with an empty line after each."""
    groups = (passages[start : start + per_document] for start in range(0, len(passages), per_document))
    return [joined(part for each in group for part in (*parts_of(each), "\n\n")) for group in groups]


def _last_word(name: str) -> str:
    return name.rpartition(" ")[2]

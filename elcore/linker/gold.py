"""Labelled links, in the form in which the linker sees mentions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from elcore.corpus import Example
from elcore.kb import KnowledgeBase
from elcore.linker.mentions import Mentions
from elcore.text import Tokenizer
from elcore.training.tagging import gold_spans


class Gold(NamedTuple):
    batch: Mentions
    entities: np.ndarray  # For each of the batch's mentions; NIL too for an id that the KB lacks.
    positions: np.ndarray  # Where each stands among all the examples' mentions.

    @classmethod
    def of(cls, examples: Sequence[Example], tokenizer: Tokenizer, kb: KnowledgeBase) -> "Gold":
        """Take the mentions of the examples that have link labels. Whatever is not labelled plays no part."""
        tokens = tokenizer([example.text if example.linked else "" for example in examples])
        mentions = [mention for example in examples for mention in example.mentions]
        linked = np.array([example.linked for example in examples for _ in example.mentions], np.bool_)
        types = sorted({mention.type for mention in mentions})
        spans = gold_spans(examples, tokens, types)
        positions = np.flatnonzero(linked & (spans.first < spans.stop))
        positions = positions[np.argsort(spans.first[positions], kind="stable")]
        dates, spellings = [example.date for example in examples], [mentions[row].text for row in positions]
        collections = [example.collection for example in examples]
        batch = Mentions(tokens, spans.select(positions), types, dates, collections, pa.array(spellings, pa.string()))
        return cls(batch, kb.find([mention.entity_id for mention in mentions])[positions], positions)

"""Runs the network over the choices that the features leave in doubt."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import budget_groups, ranges, rows_of
from elcore.kb import KnowledgeBase
from elcore.linker.choices import NIL, Choices
from elcore.linker.descriptions import EntityCache, describe
from elcore.linker.mentions import Mentions
from elcore.linker.network import WIDTH, Encoded, Network
from elcore.linker.overlap import Hashed, Overlapper
from elcore.tagger.encoders import Encoder
from elcore.tagger.transformer import TransformerEncoder
from elcore.text import Tokenizer, Tokens

_CACHED_TOKENS = 1 << 19  # 128 MB of encoded descriptions
_ROWS_AT_ONCE = 1024


class Reader(nn.Module):
    """The network on top of the tagger's `encoder`, whose embeddings they share."""

    def __init__(self, encoder: Encoder, tokenizer: Tokenizer, kb: KnowledgeBase, overlapper: Overlapper) -> None:
        super().__init__()
        self.encoder, self.network = encoder, Network(encoder.width, isinstance(encoder, TransformerEncoder))
        self._tokenizer, self._kb, self._overlapper = tokenizer, kb, overlapper
        self._reach, self._description_tokens = (24, 48) if tokenizer.by_character else (12, 32)
        self._cache: EntityCache | None = None

    def forget(self) -> None:
        """Drop the encoded descriptions, as is due when the weights change."""
        self._cache = None

    def descriptions(self, entities: np.ndarray) -> Tokens:
        return describe(self._kb, self._tokenizer, entities, self._description_tokens)

    def read_descriptions(self, tokens: Tokens) -> Encoded:
        return self.network.read_descriptions(self.encoder.embed(tokens), tokens.documents)

    def forward(
        self, batch: Mentions, text: Hashed, choices: Choices, descriptions: Encoded, slots: np.ndarray
    ) -> Tensor:
        """Return what to add to each row's score. `slots` says where `descriptions` has each candidate."""
        low, high = batch.windows(choices.mentions, self._reach)
        windows, spans = batch.tokens.select(low, high), batch.spans.select(choices.mentions)
        positions, owners = ranges(low, high), rows_of(windows.documents)
        in_mention = (positions >= spans.first[owners]) & (positions < spans.stop[owners])
        texts = self.network.read_texts(self.encoder.embed(windows), windows.documents, in_mention)
        rows = choices.entities != NIL
        mentions = choices.mentions[choices.groups[rows]]
        marks = self._overlapper.compare(text, batch, mentions, choices.entities[rows], self._reach).marks
        return self.network(choices, texts, descriptions, slots, marks)

    @torch.no_grad()
    def corrections(self, batch: Mentions, text: Hashed, choices: Choices) -> np.ndarray:
        """Like `forward` for any number of choices, encoding only the descriptions that it has not met."""
        self._cache = cache = self._cache or self._new_cache()
        scores = [np.zeros(0, np.float32)]
        for first, stop in pairwise(budget_groups(np.diff(choices.offsets), _ROWS_AT_ONCE)):
            part = choices.take(np.arange(first, stop))
            slots = cache.slots(part.entities[part.entities != NIL])
            scores.append(self(batch, text, part, Encoded(*cache.stores), slots).cpu().numpy())
        return np.concatenate(scores)

    def _new_cache(self) -> EntityCache:
        length, empty = self._description_tokens, self.network.marks.weight.new_empty
        size = _CACHED_TOKENS // length

        def encode(entities: np.ndarray) -> Encoded:
            return self.read_descriptions(self.descriptions(entities)).padded_to(length)

        shapes = (length, WIDTH), (length,), (2 * WIDTH,), (self.network.gist_width,)
        return EntityCache(encode, *(empty(size, *shape) for shape in shapes))

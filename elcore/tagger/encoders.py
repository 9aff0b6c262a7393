"""The encoders over the featurizer: the linear one of the `crf` preset, and the BiLSTM."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import rows_of
from elcore.tagger.bilstm import BiLSTM
from elcore.tagger.embedder import Embedder, Part, PieceVectors, add_up, dropped
from elcore.tagger.featurizer import Featurizer
from elcore.tagger.int8 import Int8Network, rounded_inputs
from elcore.text import PhraseMatcher, Tokens

_WINDOW = np.arange(-2, 3)


class Encoder(nn.Module):
    """Gives each token `n_scores` numbers. The linker reads the `width` numbers that `embed` gives."""

    width: int

    def embed(self, tokens: Tokens) -> Tensor:
        raise NotImplementedError

    def forward(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> Tensor:
        raise NotImplementedError


class FeatureEncoder(Encoder):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder, self.width = embedder, embedder.width

    def embed(self, tokens: Tokens) -> Tensor:
        return self.embedder(tokens)


class WindowEncoder(FeatureEncoder):
    """Sums a weight for each feature of the token, of two neighbours on each side, and of their conjunctions."""

    def __init__(self, featurizer: Featurizer, pieces: PieceVectors | None, n_scores: int, dropout: float) -> None:
        super().__init__(Embedder(featurizer, pieces, len(_WINDOW) * n_scores, n_scores, dropout))
        self.n_scores = n_scores

    def forward(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> Tensor:
        sentence = np.pad(rows_of(tokens.sentences), 2, constant_values=-1)
        around = np.lib.stride_tricks.sliding_window_view
        inside = torch.from_numpy(around(sentence, len(_WINDOW)) == sentence[2:-2, None])
        scores = self.embedder.mark_part(tokens, dictionary).gather()
        for table, rows in self.embedder.form_parts(tokens):
            # A spelling's row holds what it adds at each of the five offsets.
            slots = around(np.pad(rows[:, 0] * len(_WINDOW), 2, "edge"), len(_WINDOW)) + np.arange(len(_WINDOW))
            scores = scores + nn.functional.embedding_bag(
                torch.from_numpy(slots).to(table.device),
                table.view(-1, self.n_scores),
                mode="sum",
                per_sample_weights=inside.to(table),
            )
        return scores


class LstmEncoder(FeatureEncoder):
    def __init__(
        self,
        featurizer: Featurizer,
        pieces: PieceVectors | None,
        n_scores: int,
        dropout: float,
        width: int,
        hidden_width: int,
    ) -> None:
        super().__init__(Embedder(featurizer, pieces, width, width, dropout))
        self.dropout = dropout
        self.lstm = BiLSTM(width, hidden_width)
        self.output = nn.Linear(2 * hidden_width, n_scores)
        self._int8: Int8Network | None = None

    def train(self, mode: bool = True) -> Self:
        self._int8 = None
        return super().train(mode)

    def forward(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> Tensor:
        if self.training or self.output.weight.is_cuda:
            parts = [*self.embedder.form_parts(tokens), self.embedder.mark_part(tokens, dictionary)]
            return self.in_floats(parts, tokens.sentences)
        return self.in_integers(self.rounded(tokens, dictionary)[0], tokens.sentences)

    def rounded(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's vector in 8 bits, and whether it is in a name of the dictionary."""
        embedder, marks = self.embedder, self.embedder.featurizer.marks(tokens, dictionary)
        is_listed = embedder.featurizer.in_dictionary(marks) if dictionary else np.zeros(len(tokens), np.bool_)
        return rounded_inputs([*embedder.form_parts(tokens), embedder.part_of_marks(marks)]), is_listed

    def in_integers(self, inputs: np.ndarray, sentences: np.ndarray) -> Tensor:
        self._int8 = self._int8 or Int8Network(self.lstm, self.output)
        return self._int8(inputs, sentences)

    def in_floats(self, parts: list[Part], sentences: np.ndarray) -> Tensor:
        rate = self.dropout if self.training else 0
        return self.output(dropped(self.lstm(dropped(add_up(parts).tanh(), rate), sentences), rate))

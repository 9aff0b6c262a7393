"""Su's network, which reads a mention's surroundings and a candidate's description.

The post feeds the overlap marks to the text's BiLSTM. Here they are added after it, so that one encoding of the text
serves all candidates, as one encoding of a description serves all mentions.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import ranges
from elcore.linker.choices import NIL, Choices
from elcore.linker.features import FEATURES
from elcore.linker.overlap import N_MARKS
from elcore.tagger.bilstm import BiLSTM
from elcore.tagger.embedder import dropped

WIDTH = 64
_HIDDEN_WIDTH = 64
_DROPOUT = 0.3
_FAR = 1e4


class Encoded(NamedTuple):
    states: Tensor  # [sequences, tokens, WIDTH]
    padding: Tensor  # [sequences, tokens]: 0 for a token, and far below any state for padding
    summary: Tensor  # [sequences, 2 * WIDTH]

    def take(self, rows: np.ndarray) -> "Encoded":
        indices = torch.from_numpy(rows).to(self.states.device)
        return Encoded(*(part.index_select(0, indices) for part in self))

    def padded_to(self, length: int) -> "Encoded":
        extra, pad = length - self.padding.shape[1], nn.functional.pad
        return Encoded(pad(self.states, (0, 0, 0, extra)), pad(self.padding, (0, extra), value=-_FAR), self.summary)


class Network(nn.Module):
    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.in_mention = nn.Embedding(2, input_width)
        self.text, self.description = _Reader(input_width), _Reader(input_width)
        self.marks = nn.Embedding(N_MARKS, WIDTH)
        self.candidate = _scorer(6 * WIDTH + len(FEATURES))
        self.expectation = nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.nil = _scorer(2 * WIDTH + len(FEATURES))
        for table in self.in_mention, self.marks:
            nn.init.normal_(table.weight, std=0.2)

    def read_texts(self, vectors: Tensor, offsets: np.ndarray, in_mention: np.ndarray) -> Encoded:
        """Encode windows [tokens, input_width] that lie end to end, each with its mention marked."""
        marked = torch.from_numpy(in_mention).to(vectors.device)
        return self.text(vectors + self.in_mention(marked.long()), offsets, marked)

    def read_descriptions(self, vectors: Tensor, offsets: np.ndarray) -> Encoded:
        return self.description(vectors, offsets, vectors.new_ones(len(vectors), dtype=torch.bool))

    def forward(self, choices: Choices, texts: Encoded, descriptions: Encoded, marks: np.ndarray) -> Tensor:
        """Return what to add to each row's score.

        `texts` has a row for each group; `descriptions` and `marks` have one for each candidate.
        """
        device = texts.states.device
        is_nil = choices.entities == NIL
        features = torch.from_numpy(choices.features).to(device).div(3).tanh()
        text = texts.take(choices.groups[~is_nil])
        marked = text.states + self.marks(torch.from_numpy(marks).to(device).long())
        affinity = marked @ descriptions.states.mT / WIDTH**0.5
        to_description = (affinity + descriptions.padding[:, None]).softmax(2) @ descriptions.states
        to_text = (affinity.mT + text.padding[:, None]).softmax(2) @ marked
        agreement = self.expectation(_drop(self, texts.summary))[choices.groups[~is_nil]] * descriptions.summary
        pooled = [
            torch.addcmul(text.padding[..., None], to_description, marked).amax(1),
            torch.addcmul(descriptions.padding[..., None], to_text, descriptions.states).amax(1),
            agreement,
            text.summary,
        ]
        of_candidates = self.candidate(torch.cat([_drop(self, torch.cat(pooled, 1)), features[~is_nil]], 1))
        # A direct path from the two summaries to the score; through the scorer alone, matching is slow to learn.
        of_candidates = of_candidates + agreement.sum(1, keepdim=True) / WIDTH**0.5
        of_nil = self.nil(torch.cat([_drop(self, texts.summary), features[is_nil]], 1))
        return torch.cat((of_candidates, of_nil))[np.argsort(np.argsort(is_nil, kind="stable")), 0]


class _Reader(nn.Module):
    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(input_width, _HIDDEN_WIDTH)
        self.output = nn.Linear(2 * _HIDDEN_WIDTH, WIDTH)
        self.shortcut = nn.Linear(input_width, WIDTH, bias=False)

    def forward(self, vectors: Tensor, offsets: np.ndarray, focus: Tensor) -> Encoded:
        """The summary is the mean of the tokens in `focus` beside the maximum of all."""
        vectors = _drop(self, vectors)
        states = self.output(self.lstm(vectors, offsets)) + self.shortcut(vectors)
        lengths = np.diff(offsets)
        shape = len(lengths), int(lengths.max())
        starts = np.arange(len(lengths)) * shape[1]
        slots = torch.from_numpy(ranges(starts, starts + lengths)).to(vectors.device)

        def padded(values: Tensor, filler: float) -> Tensor:
            blank = values.new_full((shape[0] * shape[1], *values.shape[1:]), filler)
            return blank.index_copy(0, slots, values).unflatten(0, shape)

        padding, weights = padded(states.new_zeros(len(states)), -_FAR), padded(focus.to(states), 0)
        states = padded(states, 0)
        mean = (weights[:, None] @ states)[:, 0] / weights.sum(1, keepdim=True)
        return Encoded(states, padding, torch.cat((mean, (states + padding[..., None]).amax(1)), 1))


def _scorer(input_width: int) -> nn.Module:
    """Return layers that start out at zero, so that training starts near the features' own scores."""
    output = nn.Linear(WIDTH, 1)
    for parameter in output.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.Linear(input_width, WIDTH), nn.ReLU(), output)


def _drop(module: nn.Module, values: Tensor) -> Tensor:
    return dropped(values, _DROPOUT if module.training else 0)

"""Su's network, which reads a mention's surroundings and a candidate's description.

The post feeds the overlap marks to the text's BiLSTM. Here they are added after it, so that one encoding of the text
serves all candidates, as one encoding of a description serves all mentions.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import ranges, rows_of
from elcore.devices import fast_float, mixed_precision
from elcore.linker.choices import NIL, Choices
from elcore.linker.features import FEATURES
from elcore.linker.overlap import N_MARKS
from elcore.tagger.bilstm import BiLSTM
from elcore.tagger.embedder import dropped

WIDTH = 64
_HIDDEN_WIDTH = 64
_DROPOUT = 0.3
_FAR = 1e4
_LIKENESS = 14.0  # What a cosine of 1 adds to a score when training starts.
_PAIRS_IN_CACHE = 48  # Attention over more pairs at once waits for memory on a CPU.


class Encoded(NamedTuple):
    states: Tensor  # [sequences, tokens, WIDTH]
    padding: Tensor  # [sequences, tokens]: 0 for a token, and far below any state for padding
    summary: Tensor  # [sequences, 2 * WIDTH]
    gist: Tensor  # [sequences, gist_width]: the direction of a pretrained encoder's own vectors

    def padded_to(self, length: int) -> "Encoded":
        extra, pad = length - self.padding.shape[1], nn.functional.pad
        states, padding = pad(self.states, (0, 0, 0, extra)), pad(self.padding, (0, extra), value=-_FAR)
        return self._replace(states=states, padding=padding)


class Network(nn.Module):
    """Over a `pretrained` encoder, the likeness of the two gists counts too: it means something before any training."""

    def __init__(self, input_width: int, pretrained: bool) -> None:
        super().__init__()
        self.gist_width = input_width if pretrained else 0
        self.in_mention = nn.Embedding(2, input_width)
        self.text, self.description = _Reader(input_width), _Reader(input_width)
        self.marks = nn.Embedding(N_MARKS, WIDTH)
        self.candidate = _scorer(6 * WIDTH + len(FEATURES))
        self.expectation = nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.nil = _scorer(2 * WIDTH + len(FEATURES))
        self.likeness = nn.Parameter(torch.tensor(_LIKENESS))
        for table in self.in_mention, self.marks:
            nn.init.normal_(table.weight, std=0.2)

    def load_stored(self, state: dict[str, Tensor], features: list[str]) -> None:
        """Take the weights of a network that knew these features. What it did not know gets no weight."""
        for name in "candidate.0.weight", "nil.0.weight":
            stored, n_others = state[name], state[name].shape[1] - len(features)
            columns = [*range(n_others), *(n_others + FEATURES[feature] for feature in features)]
            state[name] = stored.new_zeros(len(stored), n_others + len(FEATURES))
            state[name][:, columns] = stored
        self.load_state_dict({"likeness": torch.zeros(())} | state)

    def read_texts(self, vectors: Tensor, offsets: np.ndarray, in_mention: np.ndarray) -> Encoded:
        """Encode windows [tokens, input_width] that lie end to end, each with its mention marked."""
        marked, own = torch.from_numpy(in_mention).to(vectors.device), vectors[:, : self.gist_width]
        gist = (_direction(own, offsets) + _direction(own * marked[:, None], offsets)) / 2
        return self.text(vectors + self.in_mention(marked.long()), offsets, marked, gist)

    def read_descriptions(self, vectors: Tensor, offsets: np.ndarray) -> Encoded:
        everywhere = vectors.new_ones(len(vectors), dtype=torch.bool)
        return self.description(vectors, offsets, everywhere, _direction(vectors[:, : self.gist_width], offsets))

    def forward(
        self, choices: Choices, texts: Encoded, descriptions: Encoded, slots: np.ndarray, marks: np.ndarray
    ) -> Tensor:
        """Return what to add to each row's score.

        `texts` has a row for each group. For each candidate, `slots` has its row of `descriptions`, and `marks` a row.
        """
        device = texts.states.device
        is_nil = choices.entities == NIL
        features = torch.from_numpy(choices.features).to(device).div(3).tanh()
        pairs = [torch.from_numpy(each).to(device).long() for each in (choices.groups[~is_nil], slots, marks)]
        size = len(slots) if self.training or texts.states.is_cuda else _PAIRS_IN_CACHE
        parts = zip(*(each.split(size) for each in pairs), strict=True)
        attended = torch.cat([self._attend(texts, descriptions, *part) for part in parts])
        text, description, _ = pairs
        agreement = self.expectation(_drop(self, texts.summary))[text] * descriptions.summary[description]
        pooled = _drop(self, torch.cat((attended, agreement, texts.summary[text]), 1))
        of_candidates = self.candidate(torch.cat([pooled, features[~is_nil]], 1))[:, 0]
        # Direct paths to the score; through the scorer alone, matching is slow to learn.
        likeness = (texts.gist[text] * descriptions.gist[description]).sum(1)
        # Measured from a mention's closest candidate, it ranks the candidates and leaves the odds of NIL alone.
        likeness = likeness - likeness.new_full((len(choices),), -1).scatter_reduce(0, text, likeness, "amax")[text]
        of_candidates = of_candidates + agreement.sum(1) / WIDTH**0.5 + self.likeness * likeness
        of_nil = self.nil(torch.cat([_drop(self, texts.summary), features[is_nil]], 1))[:, 0]
        candidates_first = np.argsort(is_nil, kind="stable")
        return torch.cat((of_candidates, of_nil))[np.argsort(candidates_first)]

    def _attend(
        self, texts: Encoded, descriptions: Encoded, text_rows: Tensor, description_rows: Tensor, marks: Tensor
    ) -> Tensor:
        """Return [pairs, 2 * WIDTH]: each side times what it attends to in the other, pooled."""
        text, text_padding = (part.index_select(0, text_rows) for part in texts[:2])
        description, description_padding = (part.index_select(0, description_rows) for part in descriptions[:2])
        text = text + self.marks(marks)
        affinity = text @ description.mT / WIDTH**0.5
        to_description = (affinity + description_padding[:, None]).softmax(2) @ description
        to_text = (affinity + text_padding[..., None]).softmax(1).mT @ text
        sides = (text_padding, to_description, text), (description_padding, to_text, description)
        return torch.cat([(heard * own).add_(padding[..., None]).amax(1) for padding, heard, own in sides], 1)


class _Reader(nn.Module):
    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(input_width, _HIDDEN_WIDTH)
        self.output = nn.Linear(2 * _HIDDEN_WIDTH, WIDTH)
        self.shortcut = nn.Linear(input_width, WIDTH, bias=False)

    def forward(self, vectors: Tensor, offsets: np.ndarray, focus: Tensor, gist: Tensor) -> Encoded:
        """The summary is the mean of the tokens in `focus` beside the maximum of all."""
        vectors = _drop(self, vectors)
        with mixed_precision(vectors.device):
            low = vectors.to(fast_float(vectors.device))
            states = self.output(self.lstm(low, offsets)).float() + self.shortcut(low)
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
        return Encoded(states, padding, torch.cat((mean, (states + padding[..., None]).amax(1)), 1), gist)


def _direction(vectors: Tensor, offsets: np.ndarray) -> Tensor:
    """Return the sum of each sequence's vectors, scaled to length 1."""
    rows = torch.from_numpy(rows_of(offsets)).to(vectors.device)
    return nn.functional.normalize(vectors.new_zeros(len(offsets) - 1, vectors.shape[1]).index_add(0, rows, vectors))


def _scorer(input_width: int) -> nn.Module:
    """Return layers that start out at zero, so that training starts near the features' own scores."""
    output = nn.Linear(WIDTH, 1)
    for parameter in output.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.Linear(input_width, WIDTH), nn.ReLU(), output)


def _drop(module: nn.Module, values: Tensor) -> Tensor:
    return dropped(values, _DROPOUT if module.training else 0)

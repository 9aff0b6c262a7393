"""A pretrained transformer as the encoder. It reads whole documents, in overlapping windows."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from elcore.arrays import budget_groups, length_buckets, offsets_of, ranges, rows_of
from elcore.devices import mixed_precision
from elcore.tagger.embedder import apply_exactly
from elcore.tagger.encoders import Encoder
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pieces import NO_PIECE, PieceSplitter
from elcore.tagger.truecasing import Spot, restored_spellings
from elcore.text import PhraseMatcher, Tokens

WINDOW, MARGIN = 256, 24  # In pieces. A token has at least MARGIN of them on each side, where its document does.
_MAX_PIECES = 12
_PAD_TO = 8
_CALL_COST = 150  # What one more call costs in training on a CPU, in pieces of padding.
_BATCH_PIECES = {"cpu": 1024, "cuda": 32768}


class TransformerEncoder(Encoder):
    """Scores each token from the state of its first piece.

    A ready-made model scores its own labels; `tag_columns` [n_scores, labels] then adds a penalty to each, and a tag
    takes the best.
    """

    tag_columns: Tensor

    def __init__(
        self, network: Any, splitter: PieceSplitter, lexicon: Lexicon, spot: Spot | None, n_scores: int, n_labels: int
    ) -> None:
        super().__init__()
        self.network, self.splitter, self.lexicon, self._spot = network, splitter, lexicon, spot
        self.width = network.config.hidden_size
        self.output = nn.Linear(self.width, n_labels or n_scores)
        self.register_buffer("tag_columns", torch.zeros(n_scores, n_labels))
        self._is_ready_made = n_labels > 0
        self._before, self._after = splitter.frame()
        # RoBERTa's positions start at 2.
        self._window = min(WINDOW, getattr(network.config, "max_position_embeddings", WINDOW + _PAD_TO) - _PAD_TO)
        self._window -= len(self._before) + len(self._after)

    def forward(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> Tensor:
        scores = self.label_scores(tokens)
        return (scores[:, None] + self.tag_columns).amax(2) if self._is_ready_made else scores

    def label_scores(self, tokens: Tokens) -> Tensor:
        return self._read(tokens, partial(apply_exactly, self.output))

    def embed(self, tokens: Tokens) -> Tensor:
        return self._read(tokens, nn.Identity())

    def _read(self, tokens: Tokens, layer: Callable[[Tensor], Tensor]) -> Tensor:
        pieces, first_piece = self._pieces(tokens)
        starts, stops, cores = windows(first_piece[tokens.documents], self._window)
        window = np.searchsorted(cores, first_piece[:-1], side="right") - 1
        by_window = np.searchsorted(window, np.arange(len(starts) + 1))
        device = self.output.weight.device
        outputs, order = [], []
        for batch, width in self._batches(stops - starts + len(self._before) + len(self._after)):
            ids, mask = self._frame(pieces, starts[batch], stops[batch], width)
            # On a CPU the fused attention kernel has a slow backward pass.
            plain = sdpa_kernel(SDPBackend.MATH) if self.training and device.type == "cpu" else nullcontext()
            with mixed_precision(device), plain:
                states = self.network(input_ids=ids.to(device), attention_mask=mask.to(device)).last_hidden_state
            wanted = ranges(by_window[batch], by_window[batch + 1])
            rows = np.repeat(np.arange(len(batch)), by_window[batch + 1] - by_window[batch])
            outputs.append(layer(states[rows, first_piece[wanted] - starts[batch][rows] + len(self._before)].float()))
            order.append(wanted)
        return torch.cat(outputs)[np.argsort(np.concatenate(order))]

    def _pieces(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return all pieces, and the offsets of each token's. A token that the encoder cannot spell becomes `?`."""
        spellings, forms = restored_spellings(tokens, self.splitter, self.lexicon, self._spot, self._is_ready_made)
        table = self.splitter(spellings, _MAX_PIECES)
        table[table[:, 0] == NO_PIECE, 0] = self.splitter.unspellable
        padded = table[forms]
        return padded[padded != NO_PIECE], offsets_of((padded != NO_PIECE).sum(1))

    def _batches(self, lengths: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """Group windows. In annotation a window's padding follows from its own length, never from its neighbours'."""
        if self.training:
            return [(batch, int(lengths[batch[0]])) for batch in length_buckets(lengths, _CALL_COST)]
        widths = -(-lengths // _PAD_TO) * _PAD_TO
        order = np.argsort(widths, kind="stable")
        budget = _BATCH_PIECES[self.output.weight.device.type]
        return [
            (batch, int(widths[batch[0]]))
            for alike in np.split(order, np.flatnonzero(np.diff(widths[order])) + 1)
            for batch in np.split(alike, budget_groups(widths[alike], budget)[1:-1])
        ]

    def _frame(self, pieces: np.ndarray, starts: np.ndarray, stops: np.ndarray, width: int) -> tuple[Tensor, Tensor]:
        ids = np.full((len(starts), width), self.network.config.pad_token_id or 0)
        mask = np.zeros_like(ids)
        for row, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            framed = np.concatenate((self._before, pieces[start:stop], self._after))
            ids[row, : len(framed)], mask[row, : len(framed)] = framed, 1
        return torch.from_numpy(ids), torch.from_numpy(mask)


def windows(documents: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cover documents, given as piece offsets. Return each window's start and stop, and the start of its core.

    The cores are of equal length within a document and hold every piece exactly once.
    """
    lengths, margin = np.diff(documents), min(MARGIN, size // 4)
    counts = np.where(lengths > size, -(-lengths // (size - 2 * margin)), lengths > 0)
    document, rank = rows_of(offsets_of(counts)), ranges(0 * counts, counts)
    core_start, core_stop = (
        documents[document] + lengths[document] * place // counts[document] for place in (rank, rank + 1)
    )
    starts = np.maximum(core_start - margin, documents[document])
    return starts, np.minimum(core_stop + margin, documents[document + 1]), core_start

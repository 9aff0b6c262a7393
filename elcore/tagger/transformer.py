"""A pretrained transformer as the encoder. It reads whole documents, in overlapping windows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from elcore.arrays import length_buckets, offsets_of, ranges, row_at, rows_of
from elcore.budget import Budget
from elcore.devices import fast_integers, mixed_precision
from elcore.tagger.cache import SpellingCache
from elcore.tagger.embedder import apply_exactly
from elcore.tagger.encoders import Encoder
from elcore.tagger.int8_layers import round_layers
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pieces import NO_PIECE, PieceSplitter
from elcore.tagger.truecasing import Spot, restored_spellings
from elcore.text import PhraseMatcher, Tokens

WINDOW, MARGIN = 256, 24  # In pieces. A token has at least MARGIN of them on each side, where its document does.
_MAX_PIECES = 12
_PAD_TO = {"cpu": 8, "cuda": 32}
_SPARE_POSITIONS = 8  # RoBERTa's positions start at 2.
_CALL_COST = 150  # What one more call costs in training on a CPU, in pieces of padding.
_BATCH_PIECES = {"cpu": 1024, "cuda": 32768}
# Not cuDNN's kernel, which is compiled anew for each shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_PROBE = (
    "On 3 May , Angela Merkel met the board of Philips in New York . Volgens de Volkskrant sprak Mark Rutte "
    "( VVD ) gisteren in Den Haag . 新 华 社 报 道 ， 姚 明 在 上 海 。"
)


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
        limit = getattr(network.config, "max_position_embeddings", WINDOW + _SPARE_POSITIONS)
        self._positions = min(WINDOW, limit - _SPARE_POSITIONS)
        self._window = self._positions - len(self._before) - len(self._after)
        self._split = SpellingCache(self._split_anew)
        self._budgets = {kind: Budget(n_pieces) for kind, n_pieces in _BATCH_PIECES.items()}
        self.may_round = False  # Whether the next reading on a CPU may turn to integers for good.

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
        window = row_at(cores, first_piece[:-1])
        by_window = np.searchsorted(window, np.arange(len(starts) + 1))
        device = self.output.weight.device
        if self.may_round and device.type == "cpu" and fast_integers() != torch.float32:
            self._round()

        def read_windows(batch: np.ndarray, width: int, part: slice) -> tuple[Tensor, np.ndarray]:
            """Return the outputs of the tokens in the windows' cores, and those tokens."""
            batch = batch[part]
            wanted = ranges(by_window[batch], by_window[batch + 1])
            rows = np.repeat(np.arange(len(batch)), by_window[batch + 1] - by_window[batch])
            slots = rows * width + first_piece[wanted] - starts[batch][rows] + len(self._before)
            arrays = (*self._frame(pieces, starts[batch], stops[batch], width), slots)
            ids, mask, chosen = (torch.from_numpy(array).to(device) for array in arrays)
            # On a CPU the fused attention kernel has a slow backward pass.
            kernels = [SDPBackend.MATH] if self.training and device.type == "cpu" else _ATTENTION
            with mixed_precision(device), sdpa_kernel(kernels):
                states = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
            return layer(states.flatten(0, 1).index_select(0, chosen).float()), wanted

        results = []
        for batch, width in self._groups(stops - starts + len(self._before) + len(self._after)):
            work = partial(read_windows, batch, width)
            budget = self._budgets[device.type]
            results += [work(slice(None))] if self.training else budget.spend(np.full(len(batch), width), work)
        outputs, order = zip(*results, strict=True)
        return torch.cat(outputs)[np.argsort(np.concatenate(order), kind="stable")]

    def _round(self) -> None:
        table = self.splitter(pa.array(_PROBE.split()), _MAX_PIECES)
        pieces = table[table != NO_PIECE][: self._window]
        round_layers(self.network, torch.tensor([[*self._before, *pieces, *self._after]]))
        self.may_round = False

    def _pieces(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return all pieces, and the offsets of each token's."""
        spellings, forms = restored_spellings(tokens, self.splitter, self.lexicon, self._spot, self._is_ready_made)
        distinct = spellings.dictionary_encode()
        (known,), rows = self._split(distinct.dictionary)
        table = known.numpy()[rows[distinct.indices.to_numpy()]]
        counts = (table != NO_PIECE).sum(1)[forms]
        firsts = forms.astype(np.int64) * _MAX_PIECES
        return table.ravel()[ranges(firsts, firsts + counts)], offsets_of(counts)

    def _split_anew(self, spellings: pa.StringArray) -> list[Tensor]:
        """A token that the encoder cannot spell becomes `?`."""
        table = self.splitter(spellings, _MAX_PIECES)
        table[table[:, 0] == NO_PIECE, 0] = self.splitter.unspellable
        return [torch.from_numpy(table)]

    def _groups(self, lengths: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """Group windows. In annotation a window's padding follows from its own length, never from its neighbours'."""
        if self.training:
            return [(batch, int(lengths[batch[0]])) for batch in length_buckets(lengths, _CALL_COST)]
        step = _PAD_TO[self.output.weight.device.type]
        widths = np.minimum(-(-lengths // step) * step, self._positions)
        return [(np.flatnonzero(widths == width), width) for width in np.unique(widths).tolist()]

    def _frame(
        self, pieces: np.ndarray, starts: np.ndarray, stops: np.ndarray, width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return [windows, width]: the pieces between the special ones, and which of them are not padding."""
        ids = np.full((len(starts), width), self.network.config.pad_token_id or 0)
        columns, ends = np.arange(width), (stops - starts + len(self._before))[:, None]
        ids[:, : len(self._before)] = self._before
        ids[(columns >= len(self._before)) & (columns < ends)] = pieces[ranges(starts, stops)]
        ids[np.arange(len(starts))[:, None], ends + np.arange(len(self._after))] = self._after
        return ids, (columns < ends + len(self._after)).astype(np.int64)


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

"""Turning features into vectors. Whatever depends on a spelling alone is computed once and then looked up."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from elcore.devices import mixed_precision
from elcore.tagger.cache import SpellingCache
from elcore.tagger.featurizer import ABSENT, Featurizer
from elcore.tagger.pieces import NO_PIECE
from elcore.text import PhraseMatcher, Tokens
from elcore.text.hashing import HashIndex

PIECE_WIDTH = 128
_PIECE_DROPOUT = 0.45  # Before the projection, which would otherwise learn the training words by heart.
_MIN_COUNT = 3
_MARK_RARITY = 0.5


class Part(NamedTuple):
    """A share of each token's vector: the sum of `table`'s rows at `rows` [tokens, k]."""

    table: Tensor
    rows: np.ndarray

    def gather(self) -> Tensor:
        return functional.embedding_bag(torch.from_numpy(self.rows).to(self.table.device), self.table, mode="sum")


class FeatureTable(nn.Module):
    """A vector for each categorical feature met in training. Row 0 is zero and stands for all others."""

    hashes: Tensor
    counts: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rarity = 0.0
        self.weight = nn.Parameter(torch.zeros(1, width))
        self.register_buffer("hashes", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("counts", torch.zeros(0))
        self.register_load_state_dict_pre_hook(self._take_stored_size)
        self._index = HashIndex(np.zeros(0, np.uint64))

    def fit(self, hashes: np.ndarray, counts: np.ndarray, rarity: float) -> None:
        """Add a row for each recurring feature. In training, one met `rarity` times is dropped half the time."""
        self.rarity = rarity
        distinct, inverse = np.unique(hashes.ravel(), return_inverse=True)
        totals = np.bincount(inverse, np.broadcast_to(counts[:, None], hashes.shape).ravel(), len(distinct))
        new = (totals >= _MIN_COUNT) & (distinct != ABSENT) & (self.rows(distinct) == 0)
        self._set_rows(
            torch.cat((self.hashes, torch.from_numpy(distinct[new].view(np.int64)))),
            torch.cat((self.counts, torch.from_numpy(totals[new]).float())),
            functional.pad(self.weight.data, (0, 0, 0, int(new.sum()))),
        )

    def prune(self, n_rows: int) -> None:
        """Keep the features that weigh most in text like that of training."""
        merits = self.weight.data[1:].norm(dim=1) * self.counts.sqrt()
        kept = merits.argsort(descending=True, stable=True)[:n_rows]
        self._set_rows(self.hashes[kept], self.counts[kept], self.weight.data[functional.pad(kept + 1, (1, 0))])

    def rows(self, hashes: np.ndarray) -> np.ndarray:
        return self._index.find(hashes).astype(np.int64) + 1

    def forward(self, rows: np.ndarray) -> Part:
        """In training, drop features at random, rare ones most, and touch only the rows in use."""
        if not self.training:
            return Part(self.weight, rows)
        used, inverse = np.unique(rows.ravel(), return_inverse=True)
        indices = torch.from_numpy(used).to(self.weight.device)
        counts = functional.pad(self.counts, (1, 0))[indices]
        # Dropping a feature throughout the batch teaches what to do with a word that training never showed.
        kept = torch.rand_like(counts) < counts / (counts + self.rarity)
        table = functional.embedding(indices, self.weight, sparse=True) * kept[:, None]
        return Part(table, inverse.reshape(rows.shape))

    def _set_rows(self, hashes: Tensor, counts: Tensor, weight: Tensor) -> None:
        self.hashes, self.counts, self.weight.data = hashes, counts, weight
        self._index = HashIndex(hashes.cpu().numpy().view(np.uint64))

    def _take_stored_size(self, _: nn.Module, state: dict[str, Tensor], prefix: str, *rest: object) -> None:
        if len(state[f"{prefix}hashes"]) != len(self.hashes):
            self._set_rows(*(state[prefix + name].clone() for name in ("hashes", "counts", "weight")))


class PieceVectors(nn.Module):
    """A pretrained encoder's static word-piece embeddings. Training learns a projection; `freeze` applies it."""

    table: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.projection: nn.Module = nn.Identity()
        self.width, self._dropout = table.shape[1], 0.0
        self.register_buffer("table", table, persistent=False)

    @classmethod
    def to_project(cls, pretrained: Tensor, width: int = PIECE_WIDTH) -> "PieceVectors":
        vectors = cls(functional.normalize(pretrained.float() - pretrained.float().mean(0), dim=1))
        projection = nn.Linear(pretrained.shape[1], width, bias=False)
        nn.init.normal_(projection.weight, std=0.1)
        vectors.projection, vectors.width, vectors._dropout = projection, width, _PIECE_DROPOUT
        return vectors

    def freeze(self) -> None:
        with torch.no_grad():
            self.table, self.projection, self._dropout = self.projection(self.table).half(), nn.Identity(), 0.0

    def forward(self, pieces: Tensor) -> Tensor:
        """Map pieces [forms, variants, pieces] to [forms, variants * width]."""
        present = (pieces != NO_PIECE).flatten(0, 1)
        sizes = present.sum(1)
        found = pieces.flatten(0, 1)[present]
        vectors = dropped(self.table.index_select(0, found).float(), self._dropout if self.training else 0)
        sums = functional.embedding_bag(
            torch.arange(len(found)).to(found), vectors, sizes.cumsum(0) - sizes, mode="sum"
        )
        return self.projection(sums / sizes.clamp(min=1)[:, None].sqrt()).reshape(len(pieces), 2 * self.width)


class FormEmbedder(nn.Module):
    """Embeds distinct spellings."""

    def __init__(self, featurizer: Featurizer, pieces: PieceVectors | None, width: int, dropout: float) -> None:
        super().__init__()
        self.featurizer, self.dropout = featurizer, dropout
        self._embed_pieces = pieces.forward if pieces else None  # Not a child: the channels share it.
        n_numbers = featurizer.forms(pa.array(["a"])).numbers.shape[1]
        self.categories = FeatureTable(width)
        self.numbers = nn.Linear(n_numbers + (2 * pieces.width if pieces else 0), width)
        self._features, self._vectors = SpellingCache(self._featurize), SpellingCache(self._embed_exactly)

    def train(self, mode: bool = True) -> Self:
        self._vectors.clear()
        return super().train(mode)

    def forward(self, spellings: pa.StringArray) -> tuple[Tensor, np.ndarray]:
        """Return a table and the row of each spelling."""
        if not self.training:
            (table,), rows = self._vectors(spellings)
            return table, rows
        tables, rows = self._features(spellings)
        with mixed_precision(self.numbers.weight.device):
            categories, numbers = self._inputs(*(table[rows] for table in tables))
            return categories + self.numbers(dropped(numbers, self.dropout)), np.arange(len(rows))

    def _featurize(self, spellings: pa.StringArray) -> list[Tensor]:
        hashes, numbers, pieces = self.featurizer.forms(spellings)
        return [torch.from_numpy(array) for array in (self.categories.rows(hashes), numbers, pieces)]

    def _inputs(self, rows: Tensor, numbers: Tensor, pieces: Tensor) -> tuple[Tensor, Tensor]:
        device = self.numbers.weight.device
        numbers = numbers.to(device)
        if self._embed_pieces:
            numbers = torch.cat((numbers, self._embed_pieces(pieces.to(device))), 1)
        return self.categories(rows.numpy()).gather(), numbers

    @torch.no_grad()
    def _embed_exactly(self, spellings: pa.StringArray) -> list[Tensor]:
        categories, numbers = self._inputs(*self._featurize(spellings))
        return [categories + apply_exactly(self.numbers, numbers)]


class Embedder(nn.Module):
    """Gives each token a vector of `width`, from its spelling and, in Chinese, its word: Su's mixed embedding."""

    def __init__(
        self, featurizer: Featurizer, pieces: PieceVectors | None, width: int, mark_width: int, dropout: float
    ) -> None:
        super().__init__()
        self.featurizer, self.pieces, self.width = featurizer, pieces, width
        n_channels = 1 + featurizer.tokenizer.by_character
        self.channels = nn.ModuleList(FormEmbedder(featurizer, pieces, width, dropout) for _ in range(n_channels))
        self.marks = FeatureTable(mark_width)

    def fit(self, texts: list[tuple[Tokens, PhraseMatcher | None]], rarity: float) -> None:
        """Choose the features from the training texts, each with the dictionary that it is read with.

        A small corpus has no counts near `rarity`, so there it is lowered.
        """
        rarity = min(rarity, 1 + sum(len(tokens) for tokens, _ in texts) / 1000)
        channels = zip(*(self.featurizer.channels(tokens) for tokens, _ in texts), strict=True)
        for table, parts in zip(self._form_tables(), channels, strict=True):
            spellings = pa.concat_arrays([vocabulary for vocabulary, _ in parts])
            counts = np.concatenate([np.bincount(forms, minlength=len(vocabulary)) for vocabulary, forms in parts])
            table.fit(self.featurizer.forms(spellings).hashes, counts, rarity)
        marks = np.concatenate([self.featurizer.marks(*text).reshape(-1, 1) for text in texts])
        self.marks.fit(marks, np.ones(len(marks)), rarity * _MARK_RARITY)

    def form_parts(self, tokens: Tokens) -> list[Part]:
        parts = []
        for embedder, (spellings, forms) in zip(self.channels, self.featurizer.channels(tokens), strict=True):
            table, rows = embedder(spellings)
            parts.append(Part(table, rows[forms][:, None]))
        return parts

    def mark_part(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> Part:
        return self.part_of_marks(self.featurizer.marks(tokens, dictionary))

    def part_of_marks(self, marks: np.ndarray) -> Part:
        return self.marks(self.marks.rows(marks))

    def forward(self, tokens: Tokens) -> Tensor:
        """Return [tokens, width], without regard to each token's neighbours."""
        return 2 * (2 * add_up(self.form_parts(tokens))).sigmoid() - 1  # Which is tanh, and faster on a CPU.

    def _form_tables(self) -> list[FeatureTable]:
        return [module for module in self.channels.modules() if isinstance(module, FeatureTable)]


def apply_exactly(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Multiply in float64, as float32 products differ in their last bits with the size of the batch."""
    return functional.linear(inputs.double(), layer.weight.double(), layer.bias.double()).float()


def add_up(parts: list[Part]) -> Tensor:
    return sum((part.gather() for part in parts[1:]), parts[0].gather())


def dropped(values: Tensor, rate: float) -> Tensor:
    """Apply dropout, from random bytes: on a CPU, torch's own takes longer than the layers around it."""
    if not rate:
        return values
    noise = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
    kept = noise.view(torch.uint8)[: values.numel()].view(values.shape) >= round(256 * rate)
    return values * kept.to(values.dtype).div_(1 - rate)

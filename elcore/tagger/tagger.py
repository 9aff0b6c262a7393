"""The tagger: one encoder and one head, and their place in a model folder."""

import json
import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from elcore.arrays import ranges
from elcore.arrow_files import map_table, write_table
from elcore.devices import fast_float
from elcore.tagger.context import share_in_document, width_with_context
from elcore.tagger.edges import could_be_names, trimmed
from elcore.tagger.embedder import PieceVectors
from elcore.tagger.encoders import Encoder, FeatureEncoder, LstmEncoder, WindowEncoder
from elcore.tagger.featurizer import Featurizer
from elcore.tagger.gate import Gate, Stretches
from elcore.tagger.heads import CrfHead, Head, PointerHead
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.name_types import NameTypes
from elcore.tagger.pieces import SPLITTER_FILE, PieceSplitter
from elcore.tagger.transformer import TransformerEncoder
from elcore.tagger.uncased import lower_case_in_capitals
from elcore.tagger.weights import read_weights, write_weights
from elcore.text import PhraseMatcher, Spans, Tokenizer, Tokens

Preset = Literal["crf", "lstm", "transformer"]
HeadName = Literal["crf", "pointer"]
_STORED_APART = ("encoder.network.", "spotter.")
_NAME_TYPES, _GATE, _DICTIONARY = "name_types.arrow", "gate.safetensors", "dictionary.arrow"
_ANY_TIME = nullcontext()


@dataclass(frozen=True)
class Architecture:
    preset: Preset
    types: tuple[str, ...]
    head: HeadName = "crf"
    context: bool = True
    width: int = 96
    hidden_width: int = 96
    dropout: float = 0.0
    n_labels: int = 0  # The size of a ready-made model's own label set.


@dataclass(frozen=True)
class Pretrained:
    """What a tagger does not learn from nothing: an encoder's static embeddings, or its whole network."""

    splitter: PieceSplitter | None = None
    vectors: PieceVectors | None = None
    network: Any = None
    spotter: "Tagger | None" = None  # Shows the network where text without capitals has names.
    stored: Path | None = None  # Where the network's weights lie, if it holds them rounded and cannot learn.


class Tagger(nn.Module):
    calibration: Tensor  # The slope and intercept that turn the head's log-odds into true ones.

    def __init__(
        self, architecture: Architecture, tokenizer: Tokenizer, lexicon: Lexicon, pretrained: Pretrained
    ) -> None:
        super().__init__()
        self.architecture, self.tokenizer, self.lexicon, self.pretrained = architecture, tokenizer, lexicon, pretrained
        self.head: Head = {"crf": CrfHead, "pointer": PointerHead}[architecture.head](len(architecture.types))
        self.encoder = self._build_encoder()
        self.spotter = pretrained.spotter  # As a child it has dropout in training, and errs as it will on new text.
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        self.use_aliases(None)
        self.name_types: NameTypes | None = None
        self.gate: Gate | None = None

    def _build_encoder(self) -> Encoder:
        plan, pretrained = self.architecture, self.pretrained
        n_scores = width_with_context(self.head.n_scores) if plan.context else self.head.n_scores
        if plan.preset == "transformer":
            assert pretrained.splitter
            spot = pretrained.spotter.spans if pretrained.spotter else None
            return TransformerEncoder(
                pretrained.network, pretrained.splitter, self.lexicon, spot, n_scores, plan.n_labels
            )
        featurizer = Featurizer(self.tokenizer, self.lexicon, pretrained.splitter, conjunctions=plan.preset == "crf")
        if plan.preset == "crf":
            return WindowEncoder(featurizer, pretrained.vectors, n_scores, plan.dropout)
        return LstmEncoder(featurizer, pretrained.vectors, n_scores, plan.dropout, plan.width, plan.hidden_width)

    def use_aliases(self, aliases: pa.StringArray | None) -> None:
        """Set the dictionary of the dictionary-match feature."""
        self.aliases = aliases if isinstance(self.encoder, FeatureEncoder) else None
        self.dictionary = PhraseMatcher(self.aliases, self.tokenizer) if self.aliases else None

    def forward(self, tokens: Tokens, dictionary: PhraseMatcher | None) -> Tensor:
        """Return the head's scores for a batch that has tokens."""
        tokens = lower_case_in_capitals(tokens)
        outputs = self.encoder(tokens, dictionary)
        return share_in_document(outputs, tokens) if self.architecture.context else outputs

    @torch.no_grad()
    def read(self, tokens: Tokens, wanted: Spans | None = None) -> tuple[Tensor, Stretches]:
        """Return the head's scores for the tokens that are worth reading. A GPU reads them all."""
        if self.gate is None or self.training or self.calibration.is_cuda:
            return self(tokens, self.dictionary), Stretches.everything(tokens)
        assert isinstance(self.encoder, LstmEncoder)
        tokens = lower_case_in_capitals(tokens)
        inputs, is_wanted = self.encoder.rounded(tokens, self.dictionary)
        if wanted is not None:
            is_wanted[ranges(wanted.first, wanted.stop)] = True
        read = self.gate.stretches(tokens, inputs, is_wanted)
        outputs = self.encoder.in_integers(inputs[read.tokens], read.offsets)
        scores = share_in_document(outputs, tokens, read.tokens) if self.architecture.context else outputs
        return scores, read

    @torch.no_grad()
    def tag(
        self, tokens: Tokens, turn: AbstractContextManager[object] = _ANY_TIME, wanted: Spans | None = None
    ) -> tuple[Spans, np.ndarray]:
        """Return the mentions in order, labelled by index into `architecture.types`, and the probability of each.

        Threads that tag at once must share a lock as their `turn`, since the encoder has caches. The gate skips
        neither a `wanted` span nor a name of the dictionary.
        """
        nothing = Spans(*np.zeros((3, 0), np.int64)), np.zeros(0, np.float32)
        if not len(tokens):
            return nothing
        with turn:
            scores, read = self.read(tokens, wanted)
        if not len(scores := scores.cpu()):
            return nothing
        among_read, probabilities = self.head.decode(scores, read.offsets)
        place_in_text = np.arange(len(tokens))[read.tokens]
        n_skipped = place_in_text[among_read.first] - among_read.first  # Before each mention.
        spans = trimmed(tokens, _moved(among_read, n_skipped))
        kept = could_be_names(tokens, spans)
        spans, probabilities = spans.select(kept), probabilities[kept]
        if self.name_types and kept.any():
            type_scores = self.head.type_scores(scores, _moved(spans, -n_skipped[kept]))
            spans, probabilities = self.name_types.decide(tokens, spans, type_scores, probabilities)
        slope, intercept = self.calibration.tolist()
        return spans, (1 / (1 + np.exp(-slope * log_odds(probabilities) - intercept))).astype(np.float32)

    def spans(self, tokens: Tokens) -> Spans:
        return self.tag(tokens)[0]

    def save(self, folder: Path, compact: bool = False) -> None:
        """With `compact`, large tables are rounded to 8 bits."""
        folder.mkdir()
        about = {"architecture": asdict(self.architecture), "tokenizer": asdict(self.tokenizer)}
        (folder / "tagger.json").write_text(json.dumps(about | {"origins": self.lexicon.origins}, indent=1), "utf-8")
        weights = {name: value for name, value in self.state_dict().items() if not name.startswith(_STORED_APART)}
        write_weights(weights, folder / "weights.safetensors", compact)
        self.lexicon.save(folder)
        if self.name_types:
            self.name_types.save(folder / _NAME_TYPES)
        if self.gate:
            self.gate.save(folder / _GATE)
        if self.aliases is not None:
            write_table(pa.table({"alias": self.aliases}), folder / _DICTIONARY)
        if self.pretrained.splitter:
            self.pretrained.splitter.save(folder)
        if self.pretrained.vectors:
            write_weights({"table": self.pretrained.vectors.table}, folder / "pieces.safetensors", compact)
        if self.pretrained.stored:
            shutil.copytree(self.pretrained.stored, folder / "encoder", copy_function=shutil.copyfile)
        elif self.pretrained.network:
            self.pretrained.network.save_pretrained(folder / "encoder")
        if self.spotter:
            self.spotter.save(folder / "spotter")

    @classmethod
    def load(cls, folder: Path, device: torch.device, features: Path | None = None, exact: bool = False) -> "Tagger":
        """Open a saved tagger, with the tables of an extended feature folder if one is given.

        With `exact`, a transformer's weights are not rounded to the device's fastest type, so that they can learn.
        """
        about = json.loads((folder / "tagger.json").read_text("utf-8"))
        architecture = Architecture(**_frozen(about["architecture"]))
        tokenizer = Tokenizer(**_frozen(about["tokenizer"]))
        lexicon = Lexicon.load(folder, about["origins"])
        if features:
            lexicon = lexicon.replaced_by(Lexicon.from_features(features, tokenizer.language))
        tagger = cls(architecture, tokenizer, lexicon, _load_pretrained(folder, device, features, exact))
        apart = {name: value for name, value in tagger.state_dict().items() if name.startswith(_STORED_APART)}
        tagger.load_state_dict(read_weights(folder / "weights.safetensors") | apart)
        if (folder / _DICTIONARY).exists():
            tagger.use_aliases(map_table(folder / _DICTIONARY)["alias"].combine_chunks())
        if (folder / _NAME_TYPES).exists():
            tagger.name_types = NameTypes.load(folder / _NAME_TYPES)
        if (folder / _GATE).exists():
            tagger.gate = Gate.load(folder / _GATE)
        if isinstance(tagger.encoder, TransformerEncoder):
            tagger.encoder.may_round = not exact
        return tagger.to(device).eval().requires_grad_(False)


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.astype(np.float64).clip(1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


def _moved(spans: Spans, by: np.ndarray) -> Spans:
    return Spans(spans.first + by, spans.stop + by, spans.label)


def _load_pretrained(folder: Path, device: torch.device, features: Path | None, exact: bool) -> Pretrained:
    if not (folder / SPLITTER_FILE).exists():
        return Pretrained()
    if (folder / "encoder").exists():
        from elcore.tagger.pretrained import read_network

        network = read_network(folder / "encoder", dtype=torch.float32 if exact else fast_float(device))
        spotter = Tagger.load(folder / "spotter", device, features) if (folder / "spotter").exists() else None
        stored = None if exact else folder / "encoder"
        return Pretrained(PieceSplitter.load(folder), network=network, spotter=spotter, stored=stored)
    vectors = PieceVectors(read_weights(folder / "pieces.safetensors")["table"])
    return Pretrained(PieceSplitter.load(folder), vectors)


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}

"""The linker: features decide the clear cases; cues and the network weigh in on those in doubt."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load_file, save_file

from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.linker.choices import NIL, Choices
from elcore.linker.chooser import Chooser
from elcore.linker.cues import Cues
from elcore.linker.features import DEFAULT_WEIGHTS, FEATURES
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed, Overlapper
from elcore.linker.reader import Reader
from elcore.tagger.tagger import Tagger
from elcore.text import Spans, Tokens

_SETTINGS, _CUES, _NETWORK, _KB = "linker.json", "cues.arrow", "network.safetensors", "kb"


class Trust(NamedTuple):
    """What the corrections are multiplied by."""

    cues: float = 0.0
    network: float = 0.0


class Decision(NamedTuple):
    """For each row of `choices`: its score by the features, what cues and network add, and its probability."""

    choices: Choices
    scores: np.ndarray
    corrections: np.ndarray  # [2, rows], NaN where one was not asked
    probabilities: np.ndarray


class Linker:
    """Links with the default weights alone until it is trained."""

    def __init__(self, tagger: Tagger, kb: KnowledgeBase) -> None:
        kb.check_language(tagger.tokenizer.language)
        self.tagger, self.kb = tagger, kb
        self.overlapper = Overlapper(kb, tagger.tokenizer)
        self.weights = np.array(list(DEFAULT_WEIGHTS.values()), np.float32)
        self.reader: Reader | None = None
        self.cues: Cues | None = None
        self.trust = Trust()

    @classmethod
    def load(cls, folder: Path, tagger: Tagger, kb: KnowledgeBase | None = None) -> "Linker":
        """Open a model's linker, with `kb` in place of its own. A model without one gets an untrained linker."""
        if kb is not None and not folder.exists():
            return cls(tagger, kb)
        own = KnowledgeBase.load(folder / _KB)
        linker = cls(tagger, own if kb is None else kb.succeeding(own))
        settings = json.loads((folder / _SETTINGS).read_text("utf-8"))
        if list(settings["weights"]) != list(FEATURES):
            raise InputError(f"{folder}: was trained by another version of Yearmark. Train it again.")
        linker.weights = np.array(list(settings["weights"].values()), np.float32)
        linker.trust = Trust(**settings["trust"])
        if linker.trust.cues:
            linker.cues = Cues.load(folder / _CUES)
        if linker.trust.network:
            network = linker.add_reader().network
            # A stored network without `likeness` was trained without that path.
            network.load_state_dict({"likeness": torch.zeros(())} | load_file(folder / _NETWORK))
            network.to(tagger.calibration.device).eval().requires_grad_(False)
        return linker

    def save(self, folder: Path) -> None:
        self.kb.save(folder / _KB)
        settings = {"weights": dict(zip(FEATURES, self.weights.tolist(), strict=True)), "trust": self.trust._asdict()}
        (folder / _SETTINGS).write_text(json.dumps(settings, indent=1), "utf-8")
        if self.cues and self.trust.cues:
            self.cues.save(folder / _CUES)
        if self.reader and self.trust.network:
            save_file(self.reader.network.state_dict(), folder / _NETWORK)

    def add_reader(self) -> Reader:
        self.reader = Reader(self.tagger.encoder, self.tagger.tokenizer, self.kb, self.overlapper)
        return self.reader

    def link(
        self, tokens: Tokens, spans: Spans, types: Sequence[str], dates: Any = None
    ) -> tuple[pa.StringArray, np.ndarray]:
        """Return each mention's entity id and the probability that it is right; null and NaN for NIL."""
        entities, probabilities = np.full(len(spans.first), NIL), np.zeros(len(spans.first), np.float32)
        for decision in self.decide(Mentions(tokens, spans, types, dates)):
            mentions, best = decision.choices.mentions, decision.choices.best(decision.probabilities)
            entities[mentions], probabilities[mentions] = decision.choices.entities[best], decision.probabilities[best]
        probabilities[entities == NIL] = np.nan
        return self.kb.take("entity_id", entities).cast(pa.string()), probabilities

    def decide(self, batch: Mentions) -> Iterator[Decision]:
        """Yield decisions on all mentions that have a candidate: full names first, then their short forms."""
        if not len(batch):
            return
        text = self.overlapper.hash(batch.tokens)
        chooser = Chooser(self.kb, self.overlapper, batch, text)
        answers = np.full(len(batch), NIL)
        for mentions in np.flatnonzero(batch.fuller < 0), np.flatnonzero(batch.fuller >= 0):
            for choices in chooser.choices(mentions, answers):
                decision = self._decide(batch, text, choices)
                answers[choices.mentions] = choices.entities[choices.best(decision.probabilities)]
                yield decision

    def _decide(self, batch: Mentions, text: Hashed, choices: Choices) -> Decision:
        scores = choices.scores(self.weights)
        probabilities, corrections = choices.softmax(scores), np.full((2, len(scores)), np.nan, np.float32)
        if any(self.trust) and (kept := choices.shortlist(probabilities)).any():
            doubtful = choices.filter(kept)
            if self.cues and self.trust.cues:
                corrections[0, kept] = self.trust.cues * self.cues.scores(self.kb, batch, text, doubtful)
            if self.reader and self.trust.network:
                corrections[1, kept] = self.trust.network * self.reader.corrections(batch, text, doubtful)
            probabilities[choices.maxima(kept)] = 0
            probabilities[kept] = doubtful.softmax(scores[kept] + np.nansum(corrections[:, kept], 0))
        return Decision(choices, scores, corrections, probabilities)

"""The linker: features decide the clear cases; cues and the network weigh in on those in doubt."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from safetensors.torch import load_file, save_file

from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.linker.choices import NIL, Choices
from elcore.linker.cues import Cues
from elcore.linker.features import FEATURES
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed
from elcore.linker.ranker import GENERATION, Decision, Ranker
from elcore.linker.reader import Reader
from elcore.tagger.tagger import Tagger
from elcore.text import Spans, Tokens

_SETTINGS, _CUES, _NETWORK, _KB = "linker.json", "cues.arrow", "network.safetensors", "kb"
# Such a linker has learned nothing that it could lose, so a new KB brings it up to date.
_UNTRAINED_FIRST_GENERATION = {"exact": 4.0, "prior": 1.0, "words": 1.5, "nil": 0.0}


class Trust(NamedTuple):
    """What the corrections are multiplied by."""

    cues: float = 0.0
    network: float = 0.0


class Linker(Ranker):
    """Links with the default weights alone until it is trained."""

    def __init__(self, tagger: Tagger, kb: KnowledgeBase, generation: int = GENERATION) -> None:
        super().__init__(tagger.tokenizer, kb, generation)
        self.tagger = tagger
        self.reader: Reader | None = None
        self.cues: Cues | None = None
        self.trust = Trust()

    @classmethod
    def load(cls, folder: Path, tagger: Tagger, kb: KnowledgeBase | None = None) -> "Linker":
        """Open a model's linker, with `kb` in place of its own. A model without one gets an untrained linker."""
        if kb is not None and not folder.exists():
            return cls(tagger, kb)
        own = KnowledgeBase.load(folder / _KB)
        settings = json.loads((folder / _SETTINGS).read_text("utf-8"))
        generation, weights = settings.get("generation", 1), settings["weights"]
        if not weights.keys() <= FEATURES.keys():
            raise InputError(f"{folder}: was trained by a later version of Yearmark. Upgrade Yearmark to use it.")
        if kb is not None and generation == 1 and _UNTRAINED_FIRST_GENERATION.items() <= weights.items():
            return cls(tagger, kb.succeeding(own))
        linker = cls(tagger, own if kb is None else kb.succeeding(own), generation)
        linker.min_score = settings.get("min_score", 0.0)
        linker.weights = np.array([weights.get(name, 0) for name in FEATURES], np.float32)
        linker.trust = Trust(**settings["trust"])
        if linker.trust.cues:
            linker.cues = Cues.load(folder / _CUES)
        if linker.trust.network:
            network = linker.add_reader().network
            network.load_stored(load_file(folder / _NETWORK), list(weights))
            network.to(tagger.calibration.device).eval().requires_grad_(False)
        return linker

    def save(self, folder: Path) -> None:
        self.kb.save(folder / _KB)
        settings = {
            "generation": self.generation,
            "min_score": self.min_score,
            "weights": dict(zip(FEATURES, self.weights.tolist(), strict=True)),
            "trust": self.trust._asdict(),
        }
        (folder / _SETTINGS).write_text(json.dumps(settings, indent=1), "utf-8")
        if self.cues and self.trust.cues:
            self.cues.save(folder / _CUES)
        if self.reader and self.trust.network:
            save_file(self.reader.network.state_dict(), folder / _NETWORK)

    def add_reader(self) -> Reader:
        self.reader = Reader(self.tagger.encoder, self.tagger.tokenizer, self.kb, self.overlapper)
        return self.reader

    def link(
        self, tokens: Tokens, spans: Spans, types: Sequence[str], dates: Any = None, collections: Any = None
    ) -> tuple[pa.StringArray, np.ndarray]:
        """Return each mention's entity id and the probability that it is right.

        They are null and NaN for NIL, and where no entity is above `min_score`.
        """
        entities, probabilities = np.full(len(spans.first), NIL), np.zeros(len(spans.first), np.float32)
        for decision in self.decide(Mentions(tokens, spans, types, dates, collections)):
            mentions, rows = decision.choices.mentions, decision.answers(self.min_score)
            entities[mentions], probabilities[mentions] = decision.choices.entities[rows], decision.probabilities[rows]
        probabilities[entities == NIL] = np.nan
        return self.kb.take("entity_id", entities).cast(pa.string()), probabilities

    def _decide(self, batch: Mentions, text: Hashed, choices: Choices) -> Decision:
        decision = super()._decide(batch, text, choices)
        _, scores, corrections, probabilities = decision
        if any(self.trust) and (kept := choices.shortlist(probabilities)).any():
            doubtful = choices.filter(kept)
            if self.cues and self.trust.cues:
                corrections[0, kept] = self.trust.cues * self.cues.scores(self.kb, batch, text, doubtful)
            if self.reader and self.trust.network:
                corrections[1, kept] = self.trust.network * self.reader.corrections(batch, text, doubtful)
            probabilities[choices.maxima(kept)] = 0
            probabilities[kept] = doubtful.softmax(scores[kept] + np.nansum(corrections[:, kept], 0))
        return decision

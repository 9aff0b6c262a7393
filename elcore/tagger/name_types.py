"""What a whole archive says about the type of each name. It is counted once and then stored in the model."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from elcore.arrays import offsets_of, ranges
from elcore.arrow_files import map_table, write_table
from elcore.text import Spans, Tokens
from elcore.text.hashing import HashIndex, combine, hash_strings

_SMOOTHING = 0.5
_WEIGHT = 3.0  # Of the archive's log-odds, against those that the model reads from the text.


class NameTypes:
    """`votes` [names, types] belongs to the names whose keys have `hashes`."""

    def __init__(self, hashes: np.ndarray, votes: np.ndarray) -> None:
        self.hashes, self.votes = hashes, votes
        self._index = HashIndex(hashes)

    @classmethod
    def load(cls, path: Path) -> "NameTypes":
        hashes, *votes = (column.to_numpy() for column in map_table(path).columns)
        return cls(hashes, np.stack(votes, 1))

    def save(self, path: Path) -> None:
        votes = {f"votes_{label}": column for label, column in enumerate(self.votes.T)}
        write_table(pa.table({"hash": self.hashes, **votes}), path)

    def decide(
        self, tokens: Tokens, spans: Spans, type_scores: np.ndarray, probabilities: np.ndarray
    ) -> tuple[Spans, np.ndarray]:
        """Weigh the head's `type_scores` [spans, types] against the votes. Return the new labels and probabilities."""
        names = self._index.find(name_hashes(tokens, spans))
        known = np.flatnonzero(names >= 0)
        alone = _softmax(type_scores[known])
        together = _softmax(type_scores[known] + _WEIGHT * np.log(self.votes[names[known]] + _SMOOTHING))
        is_name = np.minimum(1, probabilities[known] / alone[np.arange(len(known)), spans.label[known]].clip(1e-9))
        labels, probabilities = spans.label.copy(), probabilities.copy()
        labels[known] = together.argmax(1)
        # The votes are the model's own, so they decide the type but count only by half towards its probability.
        probabilities[known] = is_name * (alone + together)[np.arange(len(known)), labels[known]] / 2
        return spans._replace(label=labels), probabilities


def name_hashes(tokens: Tokens, spans: Spans) -> np.ndarray:
    """Hash each span's keys, with their places in it."""
    positions, lengths = ranges(spans.first, spans.stop), spans.stop - spans.first
    keys = hash_strings(tokens.keys)[tokens.forms[positions]]
    placed = combine(0, positions - np.repeat(spans.first, lengths), keys, keys)
    return np.add.reduceat(placed, offsets_of(lengths)[:-1])


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)

"""A tiny network that tells from a token's own features whether it may be in a name. The `lstm` skips the rest."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from elcore.arrays import row_sums
from elcore.jit import kernel
from elcore.tagger.int8 import Int8Linear
from elcore.tagger.weights import read_weights, write_weights
from elcore.text import Tokens
from elcore.text.casing import CASELESS, LOWER, UPPER


class Stretches(NamedTuple):
    """The tokens that are read, and the offsets among them of the runs that are read as one."""

    tokens: np.ndarray | slice
    offsets: np.ndarray

    @classmethod
    def everything(cls, tokens: Tokens) -> "Stretches":
        return cls(slice(None), tokens.sentences)


class Gate:
    """`weights` has a hidden layer (`weight`, `bias`), the `output` weights, a `threshold`, and the `reach`.

    The reach is how many tokens are read on each side of one that passes, within its sentence.
    """

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.weights, self._hidden = weights, Int8Linear(weights["weight"], weights["bias"])

    @classmethod
    def load(cls, path: Path) -> "Gate":
        return cls(read_weights(path))

    def save(self, path: Path) -> None:
        write_weights(self.weights, path, compact=False)

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """Score the tokens' rounded vectors."""
        products = torch.empty(len(inputs), len(self._hidden.bias), dtype=torch.int32)
        self._hidden.multiply(torch.from_numpy(inputs), products)
        return _output(products.numpy(), self._hidden.scale, self._hidden.bias, self.weights["output"].numpy())

    def stretches(self, tokens: Tokens, inputs: np.ndarray, wanted: np.ndarray) -> Stretches:
        """Choose what to read: around the tokens that pass or are `wanted`, and sentences whose case says nothing."""
        may_be_name = self.scores(inputs) >= float(self.weights["threshold"])
        passes = may_be_name | wanted | lacks_case(tokens)
        return Stretches(*_around(passes, tokens.sentences, int(self.weights["reach"])))


def lacks_case(tokens: Tokens) -> np.ndarray:
    """Mark the tokens of sentences all in lower case or all in capitals, in a language that tells names by capitals."""
    if tokens.segmented is not None:
        return np.zeros(len(tokens), np.bool_)
    cases = tokens.cases[tokens.forms]
    n_words, n_lower, n_upper = (
        row_sums(marked, tokens.sentences) for marked in (cases != CASELESS, cases == LOWER, cases == UPPER)
    )
    in_lower_case, in_capitals = (n_words > 0) & (n_lower == n_words), (n_lower == 0) & (n_upper > 0)
    return np.repeat(in_lower_case | in_capitals, np.diff(tokens.sentences))


@kernel
def _output(products: np.ndarray, scale: np.ndarray, bias: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scores = np.empty(len(products), np.float32)
    for token in range(len(products)):
        total = np.float32(0)
        for j in range(len(weights)):
            total += max(np.float32(products[token, j]) * scale[j] + bias[j], np.float32(0)) * weights[j]
        scores[token] = total
    return scores


@kernel
def _around(passes: np.ndarray, sentences: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    kept, offsets = np.empty(len(passes), np.int64), np.empty(len(passes) + 1, np.int64)
    n_kept = n_runs = 0
    for sentence in range(len(sentences) - 1):
        start, end, read_until = sentences[sentence], sentences[sentence + 1], -1
        for token in range(start, end):
            if not passes[token]:
                continue
            first = max(start, token - reach)
            if first > read_until:
                offsets[n_runs], n_runs, read_until = n_kept, n_runs + 1, first
            while read_until < min(end, token + reach + 1):
                kept[n_kept], n_kept, read_until = read_until, n_kept + 1, read_until + 1
    offsets[n_runs] = n_kept
    return kept[:n_kept], offsets[: n_runs + 1]

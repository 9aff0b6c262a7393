"""Cues: a weight for each word beside or near a mention, with each entity and each type that it was labelled with.

They remember what the network must generalize, and the two together do better than either.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from elcore.arrays import offsets_of
from elcore.arrow_files import map_table, write_table
from elcore.kb import KnowledgeBase
from elcore.linker.choices import Choices
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Hashed
from elcore.text.hashing import HashIndex, combine, hash_strings

_REACH = {False: 16, True: 32}  # By whether tokens are characters.
_SIDE_TOKENS = (3, 6)
_NEAR_SIZE, _SIDE_SIZE, _TYPE_SIZE = 0.6, 0.5, 0.7  # A smaller value holds a weight closer to zero.
_NO_WORD = np.uint64(1)


class Cues:
    """Cues name entities by id, so they stay valid when the KB is replaced."""

    def __init__(self, hashes: np.ndarray, weights: np.ndarray) -> None:
        self._index, self.weights = HashIndex(hashes), weights

    @classmethod
    def load(cls, path: Path) -> "Cues":
        table = map_table(path)
        return cls(table["hash"].to_numpy(), table["weight"].to_numpy())

    def save(self, path: Path) -> None:
        write_table(pa.table({"hash": self._index.hashes, "weight": self.weights}), path)

    def matrix(self, hashes: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
        """Turn what `find_cues` returned into [rows, cues]. Times `weights`, it gives each row's score."""
        columns = self._index.find(hashes)
        known = (columns >= 0) & (sizes > 0)
        return sparse.csr_array(
            (sizes[known], columns[known], offsets_of(known.sum(1))), (len(hashes), len(self._index))
        )

    def scores(self, kb: KnowledgeBase, batch: Mentions, text: Hashed, choices: Choices) -> np.ndarray:
        return self.matrix(*find_cues(kb, batch, text, choices)) @ self.weights


def find_cues(kb: KnowledgeBase, batch: Mentions, text: Hashed, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of each row's cues and their sizes, both [rows, cues]. An absent cue has size 0."""
    words, sizes = (part[choices.groups] for part in _surroundings(batch, text, choices.mentions))
    types = pc.binary_join(kb.take("types", choices.entities), pa.scalar("|", pa.large_string()))
    ids, types = (
        hash_strings(each.fill_null("\n").cast(pa.string())) for each in (kb.take("entity_id", choices.entities), types)
    )
    hashes = [combine(kind, owners, np.zeros_like(owners))[:, None] ^ words for kind, owners in enumerate((ids, types))]
    return np.hstack(hashes), np.hstack((sizes, sizes * _TYPE_SIZE))


def _surroundings(batch: Mentions, text: Hashed, mentions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return hashes of the mention and its neighbours by place, of the words near it, and of those on each side."""
    reach = _REACH[batch.tokens.segmented is not None]
    low, high = (bound[:, None] for bound in batch.windows(mentions, reach))
    first, stop = batch.spans.first[mentions], batch.spans.stop[mentions]
    places = np.hstack((first[:, None] - 1 - np.arange(reach), stop[:, None] + np.arange(reach)))
    inside = (places >= low) & (places < high)
    keys, words = (np.where(inside, hashes[places * inside], _NO_WORD) for hashes in (text.keys, text.words))
    before, after = keys[:, :2].T, keys[:, reach : reach + 2].T
    beside = [
        (text.keys[first], text.words[first], text.words[stop - 1]),
        *((each,) for each in (words[:, 0], words[:, reach], before[1], after[1])),
        before,
        after,
        (before[0], after[0]),
    ]
    hashes = [np.column_stack([combine(kind, *parts) for kind, parts in enumerate(beside)]), np.sort(words)]
    sizes = [np.ones(hashes[0].shape), _counts_once(hashes[1]) * _NEAR_SIZE]
    for kind, (start, length) in enumerate(product((0, reach), _SIDE_TOKENS), len(beside)):
        side = np.sort(keys[:, start : start + length])
        hashes.append(combine(kind, side.ravel()).reshape(side.shape))
        sizes.append(_counts_once(side) * _SIDE_SIZE)
    return np.hstack(hashes), np.hstack(sizes, dtype=np.float32)


def _counts_once(sorted_hashes: np.ndarray) -> np.ndarray:
    return (sorted_hashes != _NO_WORD) & (np.diff(sorted_hashes, prepend=_NO_WORD) != 0)

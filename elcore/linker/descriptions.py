"""Entities' descriptions as tokens, and a cache for whatever is computed from them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb import KnowledgeBase
from elcore.text import Tokenizer, Tokens

_CHARACTERS_PER_WORD = 8
_COMPUTED_AT_ONCE = 8192


def describe(kb: KnowledgeBase, tokenizer: Tokenizer, entities: np.ndarray, max_tokens: int) -> Tokens:
    """Return a document for each entity, never an empty one: its name, its types and the start of its description."""
    name, types, description = (kb.take(part, entities) for part in ("name", "types", "description"))
    newline = pa.scalar("\n", pa.large_string())
    texts = pc.binary_join_element_wise(name, pc.binary_join(types, newline), description, newline)
    length = max_tokens * (2 if tokenizer.by_character else _CHARACTERS_PER_WORD)
    tokens = tokenizer([text[:length] + "\n." for text in texts.to_pylist()])
    first = tokens.documents[:-1]
    return tokens.select(first, np.minimum(tokens.documents[1:], first + max_tokens))


class EntityCache:
    """Keeps the rows that `compute` returns for entities, in arrays or tensors of bounded size.

    A full cache starts afresh, and one call may ask for at most as many entities as it holds.
    """

    def __init__(self, compute: Callable[[np.ndarray], tuple[Any, ...]], *stores: Any) -> None:
        self.stores = stores
        self._compute = compute
        self.capacity = len(stores[0])
        self._entities, self._slots = np.zeros((2, 0), np.int64)  # Sorted by entity.

    def slots(self, entities: np.ndarray) -> np.ndarray:
        """Return where `stores` hold each entity, until the next call."""
        wanted, positions = np.unique(entities, return_inverse=True)
        missing = wanted[~np.isin(wanted, self._entities, assume_unique=True)]
        if len(self._entities) + len(missing) > self.capacity:
            self._entities, self._slots, missing = self._entities[:0], self._slots[:0], wanted
        for start in range(0, len(missing), _COMPUTED_AT_ONCE):
            self._add(missing[start : start + _COMPUTED_AT_ONCE])
        return self._slots[self._entities.searchsorted(wanted)][positions]

    def _add(self, entities: np.ndarray) -> None:
        first, stop = len(self._slots), len(self._slots) + len(entities)
        for store, rows in zip(self.stores, self._compute(entities), strict=True):
            store[first:stop] = rows
        places = self._entities.searchsorted(entities)
        self._entities = np.insert(self._entities, places, entities)
        self._slots = np.insert(self._slots, places, np.arange(first, stop))

"""Entities' descriptions as tokens, and a cache for whatever is computed from them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb import KnowledgeBase
from elcore.text import Tokenizer, Tokens

_CHARACTERS_PER_WORD = 8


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
        self._slots: dict[int, int] = {}

    def clear(self) -> None:
        self._slots.clear()

    def slots(self, entities: np.ndarray) -> np.ndarray:
        """Return where `stores` hold each entity, until the next call."""
        distinct, positions = np.unique(entities, return_inverse=True)
        wanted = distinct.tolist()
        missing = [entity for entity in wanted if entity not in self._slots]
        if len(self._slots) + len(missing) > len(self.stores[0]):
            self.clear()
            missing = wanted
        if missing:
            first = len(self._slots)
            for store, rows in zip(self.stores, self._compute(np.array(missing)), strict=True):
                store[first : first + len(missing)] = rows
            self._slots.update(zip(missing, range(first, first + len(missing)), strict=True))
        return np.array([self._slots[entity] for entity in wanted], np.int64)[positions]

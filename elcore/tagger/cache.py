"""Remembering what was computed for each spelling."""

from collections.abc import Callable
from itertools import count, repeat

import numpy as np
import pyarrow as pa
from torch import Tensor

_AT_ONCE = 2048  # More spellings would not fit the processor's cache.


class SpellingCache:
    """Computes table rows only for spellings that it has not met. It starts afresh when full, so memory is bounded."""

    def __init__(self, compute: Callable[[pa.StringArray], list[Tensor]], capacity: int = 200_000) -> None:
        self._compute, self._capacity = compute, capacity
        self._rows: dict[str, int] = {}
        self._tables: list[Tensor] = []

    def clear(self) -> None:
        self._rows, self._tables = {}, []

    def __call__(self, spellings: pa.StringArray) -> tuple[list[Tensor], np.ndarray]:
        """Return the tables, and the row of each of the distinct `spellings`. Both hold until the next call."""
        listed = spellings.to_pylist()
        rows = np.fromiter(map(self._rows.get, listed, repeat(-1)), np.int64, len(listed))
        new = np.flatnonzero(rows < 0)
        if self._tables and len(self._rows) + len(new) > len(self._tables[0]):
            self.clear()
            new = np.arange(len(listed))
        capacity = max(self._capacity, len(new))
        for start in range(0, len(new), _AT_ONCE):
            self._add(spellings.take(new[start : start + _AT_ONCE]), capacity)
        if not self._tables:  # There are no spellings, but the caller still needs tables of the right shapes.
            self._add(spellings.take(new), capacity)
        rows[new] = np.arange(len(self._rows) - len(new), len(self._rows))
        return self._tables, rows

    def _add(self, spellings: pa.StringArray, capacity: int) -> None:
        values, first = self._compute(spellings), len(self._rows)
        self._tables = self._tables or [value.new_empty(capacity, *value.shape[1:]) for value in values]
        for table, value in zip(self._tables, values, strict=True):
            table[first : first + len(spellings)] = value
        self._rows.update(zip(spellings.to_pylist(), count(first)))

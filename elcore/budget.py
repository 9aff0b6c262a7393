"""Fitting work into a GPU's memory."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch

from elcore.arrays import offsets_of

Result = TypeVar("Result")
_SUCCESSES_TO_GROW = 16


class Budget:
    """How much work to take on at once. It halves when memory runs out, and grows back to `most` while none does."""

    def __init__(self, most: int) -> None:
        self.most = self.size = most
        self._successes = 0

    def spend(self, sizes: np.ndarray, work: Callable[[slice], Result]) -> list[Result]:
        """Call `work` on runs of items, in order. It fails only if a single item is too much."""
        totals, first, results = offsets_of(sizes), 0, []
        while first < len(sizes):
            n_fitting = int(totals.searchsorted(totals[first] + self.size, side="right")) - 1
            stop = max(first + 1, n_fitting)
            try:
                results.append(work(slice(first, stop)))
            except torch.OutOfMemoryError:
                if stop == first + 1:
                    raise
                self.size, self._successes = max(1, int(totals[stop] - totals[first]) // 2), 0
            else:
                first = stop
                self._count_success()
        return results

    def _count_success(self) -> None:
        self._successes += 1
        if self._successes >= _SUCCESSES_TO_GROW:
            self.size, self._successes = min(self.most, 2 * self.size), 0

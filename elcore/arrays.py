"""Ragged arrays: rows lie end to end in one array, and `offsets` (one more than there are rows) bounds them."""

import numpy as np
import numpy.typing as npt

_BUCKET_ELEMENTS = 1 << 18


def offsets_of(lengths: npt.ArrayLike) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def rows_of(offsets: np.ndarray) -> np.ndarray:
    """Return the row of each element."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def row_at(offsets: np.ndarray, elements: np.ndarray) -> np.ndarray:
    """Return the row of the given elements."""
    return np.searchsorted(offsets, elements, side="right") - 1


def row_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sum integers or booleans by row; an empty row gives 0."""
    return np.diff(offsets_of(values)[offsets])


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, stop)` for every pair."""
    lengths = stops - starts
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def budget_groups(sizes: np.ndarray, budget: int) -> np.ndarray:
    """Return the offsets of runs of items that sum to at most `budget`; a larger item stands alone."""
    totals = offsets_of(sizes)
    cuts = [0]
    while cuts[-1] < len(sizes):
        cuts.append(max(cuts[-1] + 1, int(np.searchsorted(totals, totals[cuts[-1]] + budget, side="right")) - 1))
    return np.array(cuts)


def length_buckets(lengths: np.ndarray, call_cost: int) -> list[np.ndarray]:
    """Group the rows that are not empty, longest first, until padding the rest would cost more than another call."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    buckets = []
    while len(order):
        longest = lengths[order[0]]
        fitting = lengths[order[: max(1, _BUCKET_ELEMENTS // longest)]]
        size = np.count_nonzero(np.cumsum(longest - fitting) <= call_cost + np.cumsum(fitting) // 8)
        buckets.append(order[:size])
        order = order[size:]
    return buckets

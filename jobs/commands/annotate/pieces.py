"""Divides the work by characters: into pieces, whose results survive a crash, and those into tasks.

The unit is a cell: the documents of one year whose ids hash alike. Cells are numbered in the order of their years.
"""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as F

from elcore.arrays import offsets_of

CELLS_PER_YEAR = 512
CELL = f"(y + 1) * {CELLS_PER_YEAR} + pmod(hash(id), {CELLS_PER_YEAR})"
TASKS_PER_CORE = 4


@dataclass(frozen=True)
class Cells:
    """Ascending cell numbers, and the characters in each."""

    numbers: np.ndarray
    characters: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def years(self) -> list[int]:
        return (np.unique(self.numbers // CELLS_PER_YEAR) - 1).tolist()

    def split(self, budget: float) -> tuple["Cells", "Cells"]:
        """Cut off a piece of about `budget` characters: whole years if one fits, else a part of the first."""
        totals = np.cumsum(self.characters)
        fitting = max(1, int(np.searchsorted(totals, budget, side="right")))
        year_ends = np.flatnonzero(np.diff(self.numbers // CELLS_PER_YEAR, append=-1)) + 1
        stop = int(max(year_ends[year_ends <= fitting], default=fitting))
        if totals[-1] <= 1.25 * budget:  # A small remainder is not worth a Spark job of its own.
            stop = len(self)
        return Cells(self.numbers[:stop], self.characters[:stop]), Cells(self.numbers[stop:], self.characters[stop:])

    def tasks(self, count: int) -> np.ndarray:
        """Give each cell one of at most `count` tasks: runs of equal size, numbered from the largest down.

        Runs keep a year in few files. The order starts a giant document first, so that nothing waits for it.
        """
        ends = offsets_of(self.characters)
        middles = (ends[:-1] + ends[1:]) / 2
        _, runs = np.unique((middles * count // ends[-1]).astype(int), return_inverse=True)
        largest_first = np.argsort(-np.bincount(runs, self.characters), kind="stable")
        task_of_run = np.argsort(largest_first)
        return task_of_run[runs]

    def task_column(self, tasks: np.ndarray) -> Column:
        """Return the expression that takes the column `cell` to its task."""
        firsts = np.flatnonzero(np.diff(tasks, prepend=-1))
        starts, numbers = (", ".join(map(str, values[firsts])) for values in (self.numbers, tasks))
        return F.expr(f"element_at(array({numbers}), size(filter(array({starts}), first -> first <= cell)))")


def task_count(characters: int, cores: int, task_size: float) -> int:
    """Return whole rounds of tasks over the cores; fewer for work so small that loading the model would dominate."""
    worthwhile = max(1, int(characters // (task_size / 64)))
    return min(worthwhile, cores * int(np.ceil(characters / task_size / cores)))

import numpy as np
import pytest

from jobs.commands.annotate.pieces import CELLS_PER_YEAR, Cells


def cells_of(characters_by_year):
    numbers = [(year + 1) * CELLS_PER_YEAR + n for year, sizes in characters_by_year.items() for n in range(len(sizes))]
    return Cells(np.array(numbers), np.concatenate(list(characters_by_year.values())))


def test_small_years_share_a_piece_and_a_huge_year_takes_several():
    todo, pieces = cells_of({-1: [10], 2019: [20, 20], 2020: [40] * 6}), []
    while len(todo):
        piece, todo = todo.split(100)
        pieces.append((piece.years, piece.characters.sum()))
    assert pieces == [([-1, 2019], 50), ([2020], 80), ([2020], 80), ([2020], 80)]


@pytest.mark.parametrize("seed", range(5))
def test_tasks_are_balanced_by_characters(seed):
    sizes = np.random.default_rng(seed).lognormal(8, 1.5, 500).astype(int) + 1
    loads = np.bincount(cells_of({2020: sizes}).tasks(8), sizes)
    assert loads.max() <= sizes.sum() / 8 + sizes.max()
    assert list(loads) == sorted(loads, reverse=True)


def test_spark_sends_each_cell_to_its_task(spark):
    cells = cells_of({2019: [1, 1, 1], 2020: [1000, 1, 1]})
    tasks = cells.tasks(4)
    frame = spark.sql(f"SELECT explode(array({', '.join(map(str, cells.numbers))})) AS cell")
    assert [task for (task,) in frame.select(cells.task_column(tasks)).collect()] == tasks.tolist()
    assert np.flatnonzero(tasks == 0).tolist() == [3]

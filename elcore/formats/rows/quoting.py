"""Cut the lines of a CSV file into rows, so that a stray quote costs only its own line."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from elcore.formats.records import MAX_CHARACTERS, MAX_ROW_CHARACTERS, MAX_VALUES, TOO_LONG, TOO_MANY_VALUES

STRAY_QUOTE = "a quote is not closed or doubled"
_NUMBER = re.compile(r"\d+")
_NUMBERS_OF_PROOF = 4
_LINES_OF_PROOF = 50

csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS + 1))


def split_rows(
    lines: Iterable[str], number: int, delimiter: str, width: int, is_padded: bool
) -> Iterator[tuple[int, list[str] | str, str]]:
    """Yield each row's line number, its cells or the reason that it has none, and its raw text.

    `number` is that of the first line, and `width` the number of columns. After a stray quote, reading goes on at the
    very next line.
    """
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []
    size = n_values = 0

    def feed() -> Iterator[str]:
        nonlocal size, n_values
        while line := (again.popleft() if again else next(source, "")):
            if not taken:
                size = n_values = 0
            size += len(line)
            n_values += line.count(delimiter) + 1
            taken.append(line)
            if size > MAX_ROW_CHARACTERS or n_values > MAX_VALUES:
                raise csv.Error
            yield line
            # A line that is read again, and ends inside a quote, would run into the same fault as the first time.
            if taken and again:
                raise csv.Error

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=is_padded):
                if len(taken) > 1 and width > 1 and _are_rows(taken, delimiter, width):
                    raise csv.Error
                yield number, cells, "".join(taken)
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield number, _without_quoting(taken[0], delimiter), taken[0]
            number += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _without_quoting(line: str, delimiter: str) -> list[str] | str:
    if len(line) > MAX_CHARACTERS:
        return TOO_LONG
    if line.count(delimiter) >= MAX_VALUES:
        return TOO_MANY_VALUES
    # Plain TSV has no quoting, so there a cell may well start with a quote.
    return line.rstrip("\r\n").split("\t") if delimiter == "\t" else STRAY_QUOTE


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Tell whether a quoted cell holds whole rows, as when one quote opens by accident and another closes it.

    Nearly every line must have the table's width. Prose has no tabs, but it has commas, so these need more proof:
    very many such lines, or ids and dates that are written as in the first line.
    """
    if delimiter == "\t" and all(line.count("\t") == width - 1 and line[0] != "\t" for line in lines):
        return True
    first, *others = (line for line in lines if not line.isspace())
    rows = [line for line in others if line.count(delimiter) == width - 1]
    if not rows or len(rows) < 0.9 * len(others):
        return False
    if len(rows) >= _LINES_OF_PROOF:
        return True
    *before, opened = next(csv.reader([first], delimiter=delimiter))
    model = list(map(_shape, [*before, "", *opened.split(delimiter)[1:]]))
    pairs = (pair for row in rows for pair in zip(map(_shape, row.split(delimiter)), model, strict=False))
    n_numbers = sum(shape.count("0") for shape, wanted in pairs if shape == wanted)
    return len(model) >= width and n_numbers >= _NUMBERS_OF_PROOF


def _shape(cell: str) -> str:
    return _NUMBER.sub("0", cell.strip())

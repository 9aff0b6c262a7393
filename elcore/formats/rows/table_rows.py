"""Rows of CSV and TSV files, as programs and spreadsheets save them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO

from elcore.formats.records import (
    UNREADABLE,
    Record,
    field_key,
    has_wrong_bytes,
    no_field,
    wrong_bytes,
)
from elcore.formats.rows.quoting import split_rows
from elcore.formats.streams import bounded_lines

_DELIMITERS = ",;\t|"
_HEADER_LINES = 30


def scan_table(stream: IO[str], required: Sequence[str], encoding: str) -> Iterator[Record]:
    """Yield a record for every row, keyed by `field_key`; its position is the line where it starts.

    The header is the first line that names all `required` columns, which also settles the delimiter. Empty rows and
    repeats of the header are skipped. `stream` must not translate line ends.
    """
    lines = bounded_lines(stream)
    head = list(islice(lines, _HEADER_LINES))
    found = _find_header(head, required)
    if found is None:
        if any(line.strip() for line in head):
            yield Record(1, {}, f"{UNREADABLE}: {_why_no_header(head, required, encoding)}", head[0])
        return
    index, delimiter, header = found
    is_padded = delimiter + " " in head[index]
    rows = split_rows(chain(head[index + 1 :], lines), index + 2, delimiter, len(header), is_padded)
    for number, cells, raw in rows:
        if has_wrong_bytes(raw):
            yield Record(number, {}, wrong_bytes(encoding), raw)
        elif isinstance(cells, str):
            yield Record(number, {}, cells, raw)
        elif any(map(str.strip, cells)) and not _is_header(cells, header):
            yield _record(number, cells, raw, header, required)


def _record(number: int, cells: list[str], raw: str, header: list[str], required: Sequence[str]) -> Record:
    if len(cells) > len(header) and any(map(str.strip, cells[len(header) :])):
        return Record(number, {}, "more cells than the header; quote cells that hold the delimiter", raw)
    if len(cells) < len(header):
        if any(field_key(name) in header[len(cells) :] for name in required):
            return Record(number, {}, "fewer cells than the header; quote cells that hold a line break", raw)
        cells += [""] * (len(header) - len(cells))
    return Record(number, dict(zip(header, cells, strict=False)), None, raw)


def _is_header(cells: list[str], header: list[str]) -> bool:
    return len(cells[0]) < 100 and field_key(cells[0]) == header[0] and _names(cells) == header


def _names(cells: list[str]) -> list[str]:
    """Return column keys up to the last named column. A repeated name gets a number, so that the first one wins."""
    keys = [field_key(cell) for cell in cells]
    while keys and not keys[-1]:
        keys.pop()
    return [f"{key}_{index + 1}" if key and key in keys[:index] else key for index, key in enumerate(keys)]


def _readings(line: str) -> list[tuple[str, list[str]]]:
    """Return a line's column names under each delimiter, the most columns first."""
    line = line[:100_000].replace("\0", "\ufffd")
    readings = [(each, _names(next(csv.reader([line], delimiter=each, skipinitialspace=True)))) for each in _DELIMITERS]
    return sorted(readings, key=lambda reading: -len(reading[1]))


def _find_header(head: list[str], required: Sequence[str]) -> tuple[int, str, list[str]] | None:
    wanted = set(map(field_key, required))
    for index, line in enumerate(head):
        for delimiter, names in _readings(line):
            if names and wanted <= set(names):
                return index, delimiter, names
    return None


def _why_no_header(head: list[str], required: Sequence[str], encoding: str) -> str:
    if has_wrong_bytes(head[0]):
        return wrong_bytes(encoding)
    rows = [_readings(line)[0][1] for line in head]
    names = next((row for row in rows if len(row) > 1), max(rows, key=len))
    return no_field(next(name for name in required if field_key(name) not in names), names)

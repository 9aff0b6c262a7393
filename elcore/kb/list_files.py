"""The rows of an authority list, whether it is CSV, JSON, Parquet or a file of GeoNames."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from elcore.errors import InputError
from elcore.formats.exports import unguarded
from elcore.formats.files import open_text, read_table
from elcore.formats.records import MAX_DEPTH, TOO_DEEP, UNREADABLE, field_key, without_surrogates
from elcore.formats.rows.table_rows import scan_table
from elcore.formats.streams import bounded_lines

Cells = dict[str, list[str]]
"""The values in each column, by `field_key`."""

GEONAMES_LINE = re.compile(r"\d+\t([^\t]*\t){3}(-?[\d.]+\t){2}[A-Z]?\t([^\t]*\t){11}[^\t]*\s*")
_FEATURE_CLASSES = {
    **{"A": "region", "H": "water", "L": "area", "P": "city", "R": "road"},
    **{"S": "building", "T": "mountain", "U": "undersea", "V": "forest"},
}


class Rows(NamedTuple):
    header: list[str]
    rows: Iterator[tuple[int, Cells]]
    """Each with its line or item number."""


class Number(str):
    """A value that the file holds as a number, so that its point is a decimal point."""


def table_rows(path: str | Path, encoding: str, id_columns: Sequence[str]) -> Rows:
    """The header is the first line that names one of `id_columns`."""
    reason = "holds no entities"
    for name in id_columns:
        with open_text(path, encoding, newline="") as stream:
            first = next(scan_table(stream, [name], encoding), None)
        if first is None:
            raise InputError(f"{path}: holds no entities.")
        if not (first.reason or "").startswith(UNREADABLE):
            rows = read_table(path, [name], encoding)
            header = list(next(read_table(path, [name], encoding))[1])
            return Rows(header, ((line, {key: [unguarded(cell)] for key, cell in row.items()}) for line, row in rows))
        if name in (id_columns[0], "id"):
            reason = str(first.reason).removeprefix(f"{UNREADABLE}: ")
    raise InputError(f"{path}:1: {reason}. Pass --id-column, or add a header row if there is none.")


def record_rows(path: str | Path, read: Callable[[], Iterator[tuple[int, dict[str, Any]]]]) -> Rows:
    """Objects of JSON or Parquet may differ in their fields, so they are read once more for the header."""

    def rows() -> Iterator[tuple[int, Cells]]:
        return ((number, _flat(record, f"{path}:{number}")) for number, record in read())

    return Rows(list(dict.fromkeys(name for _, cells in rows() for name in cells)), rows())


def geonames_rows(path: str | Path, encoding: str) -> Rows:
    """Read the table `geoname`, as in `NL.zip` or `cities500.txt`. It has no header and no quoting."""

    def rows() -> Iterator[tuple[int, Cells]]:
        with open_text(path, encoding) as stream:
            for number, line in enumerate(bounded_lines(stream), 1):
                if GEONAMES_LINE.fullmatch(line):
                    yield number, _place(line.split("\t"))
                elif line.strip():
                    raise InputError(f"{path}:{number}: expected the 19 columns of GeoNames, found {line[:80]!r}.")

    return Rows(list(_place([""] * 19)), rows())


def _place(cells: list[str]) -> Cells:
    id, name, ascii_name, other_names, latitude, longitude, feature_class, feature, country = cells[:9]
    return {
        "id": [id],
        "name": [name],
        "aliases": [alias for alias in (ascii_name, *other_names.split(",")) if alias != name],
        "type": ["place", _FEATURE_CLASSES.get(feature_class, "")],
        "popularity": [cells[14]],
        "feature": [feature],
        "country": [country],
        "latitude": [latitude],
        "longitude": [longitude],
    }


def _flat(record: dict[str, Any], place: str) -> Cells:
    """Lists give several values, and nested objects columns such as `birth.date`."""
    cells: Cells = {}

    def add(name: str, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: {TOO_DEEP}.")
        if isinstance(value, dict):
            for key, each in value.items():
                add(f"{name}.{field_key(key)}".lstrip("."), each, depth + 1)
        elif isinstance(value, list | tuple) and value:
            for each in value:
                add(name, each, depth + 1)
        else:
            cells.setdefault(name, []).append(_as_text(value))

    add("", record, 0)
    return cells


def _as_text(value: Any) -> str:
    if value is None or value != value or value == []:
        return ""
    if isinstance(value, float | Decimal):
        return Number(str(value).removesuffix(".0"))
    if isinstance(value, dt.date):
        return value.isoformat()[:10]
    return value.decode(errors="replace") if isinstance(value, bytes) else without_surrogates(str(value))

"""The rows of an authority list, whether it is CSV, JSON, Parquet or a file of GeoNames."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from elcore.errors import InputError
from elcore.formats.files import blaming, open_from_start, open_text, read_json_lines, read_table
from elcore.formats.records import MAX_DEPTH, SURROGATE, TOO_DEEP, UNREADABLE, ArchiveFile, field_key, wrong_bytes
from elcore.formats.rows.table_rows import scan_table
from elcore.formats.sources import BUNDLES
from elcore.formats.streams import bounded_lines, decode, format_suffix, open_bytes

Cells = dict[str, list[str]]
"""The values in each column, by `field_key`."""

GEONAMES_LINE = re.compile(r"\d+\t([^\t]*\t){3}(-?[\d.]+\t){2}[A-Z]?\t([^\t]*\t){11}[^\t]*")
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
            return Rows(header, ((line, {key: [cell] for key, cell in row.items()}) for line, row in rows))
        if name in (id_columns[0], "id"):
            reason = str(first.reason).removeprefix(f"{UNREADABLE}: ")
    raise InputError(f"{path}:1: {reason}. Pass --id-column, or add a header row if there is none.")


def json_rows(path: str | Path, encoding: str) -> Rows:
    def rows() -> Iterator[tuple[int, Cells]]:
        return ((line, _flat(record, f"{path}:{line}")) for line, record in read_json_lines(path, encoding))

    return Rows(list(dict.fromkeys(name for _, cells in rows() for name in cells)), rows())


def parquet_rows(path: str | Path) -> Rows:
    """Read a file, or a folder of them."""
    import pyarrow.dataset

    def rows() -> Iterator[tuple[int, Cells]]:
        try:
            batches = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive").to_batches()
            records = (record for batch in batches for record in batch.to_pylist())
            yield from ((number, _flat(record, f"{path}:{number}")) for number, record in enumerate(records, 1))
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"{path}: the file is damaged or cut short ({error}).") from None

    return Rows(list(dict.fromkeys(name for _, cells in rows() for name in cells)), rows())


def geonames_rows(path: str | Path, encoding: str) -> Rows:
    """Read the table `geoname`, as in `NL.zip` or `cities500.txt`. It has no header and no quoting."""

    def rows() -> Iterator[tuple[int, Cells]]:
        with open_only_member(path, encoding) as stream:
            for number, line in enumerate(bounded_lines(stream), 1):
                if GEONAMES_LINE.fullmatch(line):
                    yield number, _place(line.split("\t"))
                elif line.strip():
                    raise InputError(f"{path}:{number}: expected the 19 columns of GeoNames, found {line[:80]!r}.")

    return Rows(list(_place([""] * 19)), rows())


@contextmanager
def open_only_member(path: str | Path, encoding: str) -> Iterator[IO[str]]:
    """Open a text file, or the one file that a zip file holds beside its README."""
    open_bundle = BUNDLES.get(format_suffix(path))
    if open_bundle is None:
        with open_text(path, encoding) as stream:
            yield stream
        return
    with blaming(path), open_bundle(ArchiveFile(str(path), 0, 0, ""), encoding, open_from_start) as bundle:
        members = list(bundle.files())
        if len(members) != 1:
            raise InputError(f"{path}: holds {len(members)} files. Unpack it, and name the ones to read.")
        try:
            with open_bytes(members[0].path, bundle.open) as binary:
                yield decode(binary, encoding, "strict")
        except UnicodeError:
            raise InputError(f"{path}: {wrong_bytes(encoding)}.") from None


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
    return value.decode(errors="replace") if isinstance(value, bytes) else SURROGATE.sub("\ufffd", str(value))

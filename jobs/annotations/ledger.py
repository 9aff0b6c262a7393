"""What `annotate` remembers about its inputs. Without it, files are read and compared again.

_ledger/_manifest.json   a `Ledger`
_ledger/files.parquet    a `KnownFile` a row, sorted by path
_keys/NAME/y=YEAR/       the `KEYS` of the documents in those files
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from elcore.formats.listing import FILES, Listing
from elcore.formats.names import Names
from elcore.formats.records import ArchiveFile, ReadOptions
from jobs.storage.fingerprints import fingerprint

FILES_NAME = "files.parquet"
KEYS = {
    "id": "string",
    "date": "string",
    "collection": "string",
    "text_hash": "string",
    "source": "string",
    "position": "long",
    "revision": "string",
    "sketch": "binary",
    "characters": "int",
    "held": "boolean",  # The file gave this document before it was damaged, and no longer does.
}
SCHEMA = pa.schema(
    [
        *FILES,
        ("options", pa.int64()),
        ("reading", pa.int64()),
        ("years", pa.list_(pa.int32())),
        ("documents", pa.list_(pa.int64())),
        ("rejected", pa.int64()),
        ("failed", pa.bool_()),
        ("damaged", pa.bool_()),
        ("tolerated", pa.list_(pa.int32())),
        ("doubted_years", pa.list_(pa.int32())),
        ("gone", pa.bool_()),
    ]
)


@dataclass(slots=True)
class KnownFile:
    """An input file as it was when last read."""

    path: str
    size: int
    modified: int
    pages: list[str] | None
    options: int
    """The `options_id` that it was read with."""
    reading: int
    """A random number that is new each time the file is read."""
    years: list[int] = field(default_factory=list)
    """The years in which it has keys, with the count of each in `documents`. Held keys do not count."""
    documents: list[int] = field(default_factory=list)
    rejected: int = 0
    failed: bool = False
    """Whether it could not be read to its end."""
    damaged: bool = False
    """Whether documents that seem to have left it may only have become unreadable."""
    tolerated: list[int] = field(default_factory=list)
    """Hashes of the rows that were bad from the start, so that no published document can be hiding in them."""
    doubted_years: list[int] = field(default_factory=list)
    """Years not to prune while it is damaged, because it is not known which of their documents are this file's."""
    gone: bool = False


class SettledYear(BaseModel):
    """A year that needs no work for as long as its signature holds, and what its last plan counted."""

    signature: str
    conflicts: int
    absent: int
    """Published documents that --prune would remove."""
    stale: int
    """Those of them that no known file holds."""


def no_files() -> Listing:
    return Listing(SCHEMA.empty_table(), Names({}))


class Ledger(BaseModel, frozen=True):
    """`keys` names, for each year, the folder of its keys. `model`, `kb` and `read_options` are the last run's."""

    keys: dict[int, str] = {}
    settled: dict[int, SettledYear] = {}
    last_run: str | None = None
    model: str | None = None
    kb: str | None = None
    read_options: dict[str, Any] = {}
    load_files: Callable[[], Listing] = Field(default=no_files, exclude=True)
    """Reads the table of files, which has the columns of `SCHEMA`."""

    def archive_files(self, years: Collection[int] | None = None) -> list[ArchiveFile]:
        """Return the files that were read: all, or those with documents of these years."""
        known = self.load_files()
        table = known.table if years is None else in_years(known.table, years)
        return list(Listing(table, known.names).files())


def read_files(path: Path) -> pa.Table:
    """Read a row group at a time, which needs no memory beside the table."""
    file = pq.ParquetFile(path, pre_buffer=False)
    return pa.Table.from_batches(file.iter_batches(8192, use_threads=False), file.schema_arrow).cast(SCHEMA)


def options_id(options: ReadOptions) -> int:
    """Hash the options that differ from their defaults, so that a new option leaves the hash as it is."""
    defaults = asdict(ReadOptions())
    changed = sorted((name, value) for name, value in asdict(options).items() if value != defaults[name])
    return int(fingerprint(changed, length=15), base=16)


def as_table(files: Iterable[KnownFile]) -> pa.Table:
    """Convert files a few thousand at a time, so that millions never are Python objects at once."""
    files, parts = iter(files), [SCHEMA.empty_table()]
    while chunk := list(islice(files, 8192)):
        parts.append(pa.table({name: [getattr(file, name) for file in chunk] for name in SCHEMA.names}, SCHEMA))
    return pa.concat_tables(parts)


def years_of(files: pa.Table, column: str = "years") -> set[int]:
    return set(pc.unique(pc.list_flatten(files[column])).to_pylist())


def in_years(files: pa.Table, years: Collection[int]) -> pa.Table:
    """Return the files that have keys in any of these years."""
    wanted = pc.is_in(pc.list_flatten(files["years"]), pa.array(list(years), pa.int32()))
    chosen = np.zeros(len(files), np.bool_)
    chosen[pc.list_parent_indices(files["years"]).filter(wanted).to_numpy()] = True
    return files.filter(chosen)


def sum_by_year(files: pa.Table, column: str) -> dict[int, int]:
    """Add up a column that has a number for each file, or one for each of its years. Sums wrap around."""
    values = files[column]
    is_by_year = pa.types.is_list(values.type)
    values = pc.list_flatten(values) if is_by_year else values.take(pc.list_parent_indices(files["years"]))
    sums = pa.table({"year": pc.list_flatten(files["years"]), "value": values}).group_by("year", use_threads=False)
    return {row["year"]: row["value_sum"] for row in sums.aggregate([("value", "sum")]).to_pylist()}

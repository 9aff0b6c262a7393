"""Tonight's files beside the ledger's: which must be read, which are gone, and which have become damaged."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.formats.listing import each_value, where
from elcore.formats.records import ReadOptions, storable
from elcore.formats.sources import file_format, named_by_path
from jobs.annotations.ledger import SCHEMA, KnownFile, as_table, options_id, years_of
from jobs.commands.annotate.reading import Reading
from jobs.storage import is_table, locate


@dataclass(frozen=True)
class Inputs:
    """All that is known about the input once it has been read. The tables have the ledger's columns."""

    reading: Reading
    read: pa.Table
    """The files that were read tonight."""
    earlier: pa.Table
    """Those of them that the ledger had, as it had them."""
    skipped: pa.Table
    """The files that were given and need no reading."""
    others: pa.Table
    """The known files that were not given."""
    vanished: pa.Table
    """Those of them that are first missed tonight."""
    touched: set[int]
    """The years of the files that were read, have vanished or have come back."""

    @property
    def given(self) -> pa.Table:
        return pa.concat_tables([self.skipped, self.read])


def needs_reading(listed: pa.Table, known: pa.Table, options: ReadOptions) -> pa.Array:
    """Tell for each listed file whether it is new, has changed, or could not be read last time."""
    before = known.select(["size", "modified", "options", "failed"]).take(rows_in(known, listed))
    same = pc.and_(is_same_version(listed, before), pc.equal(before["options"], options_id(options)))
    return pc.invert(pc.and_not(same, before["failed"]).fill_null(False))


def combine(listed: pa.Table, known: pa.Table, reading: Reading, options: ReadOptions) -> Inputs:
    """Set what was read against what was known."""
    is_given, is_read = _is_among(known, listed), _is_among(known, reading.files)
    earlier, skipped, others = (where(known, mask) for mask in (is_read, is_given & ~is_read, ~is_given))
    was_gone = others["gone"].to_numpy()
    is_gone = was_gone.copy()
    is_gone[~was_gone] = _are_deleted(where(others, ~was_gone)["path"], listed["path"][0].as_py())
    vanished, returned = where(others, is_gone & ~was_gone), skipped.filter(skipped["gone"])
    read = _with_history(reading.files, earlier, known, years_of(vanished), options)
    return Inputs(
        reading=reading,
        read=read,
        earlier=earlier,
        skipped=_with_gone(skipped, np.zeros(len(skipped), np.bool_)),
        others=_with_gone(others, is_gone),
        vanished=vanished,
        touched=set().union(*map(years_of, (read, earlier, vanished, returned))),
    )


def rows_in(table: pa.Table, wanted: pa.Table) -> pa.Array:
    """Return the row in `table` of each wanted file, or null."""
    if table["path"].equals(wanted["path"]):
        return pa.array(np.arange(len(table)))
    if not len(wanted):
        return pa.array([], pa.int64())
    return pc.index_in(wanted["path"], table["path"]).combine_chunks()


def is_same_version(files: pa.Table, before: pa.Table) -> pa.ChunkedArray:
    """Compare two tables row by row."""
    return pc.and_(pc.equal(files["size"], before["size"]), pc.equal(files["modified"], before["modified"]))


def _is_among(files: pa.Table, others: pa.Table) -> np.ndarray:
    return rows_in(others, files).is_valid().to_numpy(zero_copy_only=False)


def _with_gone(files: pa.Table, gone: np.ndarray) -> pa.Table:
    return files.set_column(SCHEMA.get_field_index("gone"), "gone", pa.array(gone))


def _are_deleted(paths: pa.ChunkedArray, given: str) -> list[bool]:
    """List each folder once for a run of its files. What cannot be listed is taken to be there.

    A table is always given whole, so if the path `given` is a part of one, the parts that it lacks are gone.
    """
    deleted: list[bool] = []
    for folder, siblings in groupby(each_value(paths), posixpath.dirname):
        if is_table(folder):
            deleted += [folder == posixpath.dirname(given) for _ in siblings]
            continue
        fs, full = locate(folder or "/")
        try:
            names = set(map(storable, fs.names(full)))
        except OSError:
            names = None
        deleted += [names is not None and posixpath.basename(path) not in names for path in siblings]
    return deleted


def _with_history(
    read: pa.Table, earlier: pa.Table, known: pa.Table, vanished_years: set[int], options: ReadOptions
) -> pa.Table:
    """Judge the files that show any fault. The others are as if seen for the first time."""
    has_fault = pc.or_(pc.greater(read["rejected"], 0), pc.equal(pc.list_value_length(read["years"]), 0))
    faulty = read.filter(has_fault)
    if not len(faulty):
        return read
    tolerated = set(pc.list_flatten(known["tolerated"]).to_pylist())
    before = earlier.take(rows_in(earlier, faulty))
    judged = (
        _judge(file, old, tolerated) if old.path else _judge_new(file, tolerated, vanished_years, options)
        for file, old in zip(_entries(faulty), _entries(before), strict=True)
    )
    return pa.concat_tables([read.filter(pc.invert(has_fault)), as_table(judged)])


def _judge(file: KnownFile, before: KnownFile, tolerated: set[int]) -> KnownFile:
    """A damaged file keeps the years that it had, for the keys that it holds back."""
    emptied = bool(before.years or before.doubted_years) and not file.years
    if not (file.failed or emptied or set(file.tolerated) - tolerated):
        return file
    lost_years = sorted(set(before.years) - set(file.years))
    return replace(
        file,
        damaged=True,
        years=file.years + lost_years,
        documents=file.documents + [0] * len(lost_years),
        tolerated=sorted(tolerated.intersection(file.tolerated)),
        doubted_years=before.doubted_years,
    )


def _judge_new(file: KnownFile, tolerated: set[int], vanished_years: set[int], options: ReadOptions) -> KnownFile:
    """A new file has given nothing, so it holds nothing back, unless it may be a bad copy of a table that vanished."""
    has_rows = file_format(file.path, options) is not None and not named_by_path(file.path, options)
    is_suspect = file.failed or not file.years or set(file.tolerated) - tolerated
    if not (has_rows and is_suspect and vanished_years):
        return file
    still_tolerated = sorted(tolerated.intersection(file.tolerated))
    return replace(file, damaged=True, tolerated=still_tolerated, doubted_years=sorted(vanished_years))


def _entries(files: pa.Table) -> Iterator[KnownFile]:
    return (KnownFile(**row) for batch in files.to_batches(8192) for row in batch.to_pylist())

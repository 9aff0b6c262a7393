"""Rows of a Parquet file."""

from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from elcore.formats.dates import DATE_NAME
from elcore.formats.records import UNREADABLE, Record, Share, field_key, no_field

_BATCH_BYTES = 4 << 20


def scan_parquet(stream: IO[bytes], fields: Sequence[str], text_field: str, share: Share) -> Iterator[Record]:
    """Yield a record for every row, reading only the columns that hold `fields`. Position is the row number."""
    file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="ms", buffer_size=1 << 20, pre_buffer=False)
    names = file.schema_arrow.names
    columns = columns_with(names, fields)
    if "date" in fields and not any(_holds(name, "date") for name in columns):  # For `check_start` to suggest.
        columns += [name for name in names if DATE_NAME.search(name) and name not in columns]
    if not any(_holds(name, text_field) for name in columns):
        if share.part == 0:
            yield Record(1, {}, f"{UNREADABLE}: {no_field(text_field, names)}")
        return
    by_group = file.num_row_groups >= 4 * share.n_parts
    first = 1
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        if group.num_rows and (share.has(index) or not by_group):
            n_rows = min(1024, max(1, _BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
            position = first
            for batch in file.iter_batches(n_rows, [index], columns, use_threads=False):
                yield from (each for each in arrow_records(batch, position) if by_group or share.has(each.position))
                position += batch.num_rows
        first += group.num_rows


def columns_with(columns: Sequence[str], fields: Sequence[str]) -> list[str]:
    """Return the columns that hold any of these fields, nested or not."""
    return [column for column in columns if any(_holds(column, field) for field in fields)]


def _holds(column: str, field: str) -> bool:
    return field_key(column) in (field_key(field), field_key(field.partition(".")[0]))


def arrow_records(batch: pa.RecordBatch, first: int) -> list[Record]:
    try:
        return [Record(number, row) for number, row in enumerate(batch.to_pylist(maps_as_pydicts="lossy"), first)]
    except (ValueError, OverflowError) as error:
        if batch.num_rows == 1:
            return [Record(first, {}, "a value is not valid for its Parquet type", str(error))]
        return [each for row in range(batch.num_rows) for each in arrow_records(batch.slice(row, 1), first + row)]

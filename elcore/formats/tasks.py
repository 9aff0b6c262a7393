"""Divide an archive over tasks of equal size, and read one task as Arrow batches."""

import heapq
import math
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import pyarrow as pa

from elcore.formats.documents import Row, read_documents, record_reader
from elcore.formats.read_ahead import reading_ahead
from elcore.formats.records import ArchiveFile, ReadOptions, Record, Share
from elcore.formats.sources import file_format
from elcore.formats.streams import Opener, open_local, uncompressed_name

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "date": pa.string(),
        "year": pa.int32(),
        "text": pa.string(),
        "source": pa.string(),
        "position": pa.int64(),
        "reason": pa.string(),
        "raw": pa.string(),
        "revision": pa.string(),
        "collection": pa.string(),
    }
)
BATCH_CHARACTERS = 1 << 20
BATCH_ROWS = 20_000
_MIN_TASK_BYTES = 1 << 19
_MAX_TASK_BYTES = 1 << 27
_MAX_PARTS = 32

Task = list[tuple[ArchiveFile, Share]]
Batches = Iterator[pa.RecordBatch]
ReadTask = Callable[[Task, ReadOptions, Opener], Batches]


def plan_tasks(files: Sequence[ArchiveFile], options: ReadOptions, n_cores: int) -> list[Task]:
    """Return tasks with about as much text each, a whole number of them per core.

    A large file is shared by several tasks. Each passes over all of it but parses only its own rows, which costs
    little beside annotating them, and needs no shuffle even for gzip.
    """
    weights = [_weight(file, options) for file in files]
    total = sum(weights)
    n_tasks = max(1, min(n_cores * math.ceil(total / _MAX_TASK_BYTES / n_cores), total // _MIN_TASK_BYTES))
    pieces = []
    for file, weight in zip(files, weights, strict=True):
        n_parts = min(math.ceil(4 * weight * n_tasks / total), n_tasks, n_cores, _MAX_PARTS)
        pieces += [(weight / n_parts, file, Share(part, n_parts)) for part in range(n_parts)]
    tasks: list[Task] = [[] for _ in range(n_tasks)]
    loads = [(0.0, index) for index in range(n_tasks)]
    for size, file, share in sorted(pieces, key=lambda piece: -piece[0]):
        load, index = loads[0]
        heapq.heapreplace(loads, (load + size, index))
        tasks[index].append((file, share))
    return [sorted(task) for task in tasks if task]


def read_task(task: Task, options: ReadOptions, opener: Opener) -> Batches:
    """Yield a task's rows in batches of `SCHEMA`."""
    return _in_batches(row for file, share in task for row in read_documents(file, options, opener, share))


def read_table_rows(options: ReadOptions, work: Callable[[Batches], Batches], batches: Batches) -> Batches:
    """Do as `TaskReader` does, for the rows of a table as `fields`, `source` and `position`."""
    from elcore.formats.rows.parquet_rows import arrow_records

    reader_of = cache(lambda part: record_reader(part, options))

    def read(record: Record, part: str, position: int) -> Row:
        return reader_of(part)(record._replace(position=position))

    def rows_of(batch: pa.RecordBatch) -> Iterator[Row]:
        records = arrow_records(pa.RecordBatch.from_struct_array(batch["fields"]), 1)
        return map(read, records, batch["source"].to_pylist(), batch["position"].to_pylist())

    yield from work(_in_batches(row for batch in batches for row in rows_of(batch)))


def _in_batches(all_rows: Iterable[Row]) -> Batches:
    """Close each batch once it has `BATCH_CHARACTERS`."""
    rows: list[Row] = []
    size = 0
    for row in all_rows:
        rows.append(row)
        size += len(row.text or row.raw or "")
        if size >= BATCH_CHARACTERS or len(rows) >= BATCH_ROWS:
            yield _batch(rows)
            rows, size = [], 0
    if rows:
        yield _batch(rows)


class TaskReader:
    """The function that executors run: from batches of task numbers to those tasks' rows, through `work`."""

    def __init__(
        self,
        tasks: list[Task],
        options: ReadOptions,
        opener: Opener,
        work: Callable[[Batches], Batches] = iter,
        read: ReadTask = read_task,
    ) -> None:
        # Every task receives the whole plan, which may list millions of files, and unpacks only its own part.
        self._tasks = [zlib.compress(pickle.dumps(task)) for task in tasks]
        self._options, self._opener, self._work, self._read = options, opener, work, read

    def __call__(self, numbers: Iterable[pa.RecordBatch]) -> Batches:
        tasks = (pickle.loads(zlib.decompress(self._tasks[n])) for batch in numbers for n in batch[0].to_pylist())
        yield from self._work(batch for task in tasks for batch in self._batches(task))

    def _batches(self, task: Task) -> Batches:
        remote = [] if self._opener is open_local else [file for file, _ in task]
        with reading_ahead(remote, self._opener) as opener:
            yield from self._read(task, self._options, opener)


def _weight(file: ArchiveFile, options: ReadOptions) -> int:
    """Estimate a file's bytes of text, plus the cost of opening it."""
    kind = file_format(file.path, options)
    is_compressed = uncompressed_name(file.path) != file.path or file.path.lower().endswith(".zip")
    factor = 3.5 if is_compressed else 2 if kind == "parquet" else 1
    return int(file.size * factor / (10 if file.pages else 1)) + 1000


def _batch(rows: list[Row]) -> pa.RecordBatch:
    return pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=SCHEMA)

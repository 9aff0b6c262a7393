"""What the benchmarks that run inside one process share."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from elcore.formats.streams import open_local
from elcore.formats.tasks import plan_tasks, read_task
from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.storage.listing import list_files


def seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    """Return the time that a call takes, and its result."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def archive_batches(archive: str) -> Iterator[pa.RecordBatch]:
    settings = ArchiveSettings(archive=archive)
    options = settings.read_options()
    for task in plan_tasks(list_files(None, settings), options, 1):
        yield from read_task(task, options, open_local)

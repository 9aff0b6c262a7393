"""Read an archive on Spark: the driver lists and plans, the executors parse."""

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from elcore.errors import InputError
from elcore.formats.listing import select_files
from elcore.formats.probe import check_start
from elcore.formats.records import ArchiveFile
from elcore.formats.streams import Opener, open_local
from elcore.formats.tasks import SCHEMA, Batches, TaskReader, plan_tasks
from jobs.commands.shared.archive_settings import ArchiveOptions
from jobs.storage import has_scheme, locate
from jobs.storage.hadoop_streams import HadoopOpener, open_hadoop

_WILDCARD = re.compile(r"[*?\[{]")

Found = Iterator[tuple[str, int, int]]


def list_files(spark: SparkSession | None, settings: ArchiveOptions, probe: bool = True) -> list[ArchiveFile]:
    """Return the archive's files, sorted. Raise InputError if there are none, or if `probe_files` does.

    A local archive needs no Spark, so a job can check it before it starts one.
    """
    fs, path = locate(str(settings.archive), spark)
    is_glob = _WILDCARD.search(path) is not None and not fs.exists(path)
    if is_glob:
        root = "/".join(takewhile(lambda part: not _WILDCARD.search(part), path.split("/")))
    else:
        root = path if fs.is_folder(path) else posixpath.dirname(path)
    if _is_local(path):
        root, path = root.removeprefix("file://"), path.removeprefix("file://")
        found = _walk_local(_glob(path) if is_glob else [path])
    else:
        found = _walk_hadoop(path, is_glob)
    files = select_files(root, found)
    if not files:
        raise InputError(f"{settings.archive}: no archive files here. Check --archive.")
    if probe:
        probe_files(files, settings)
    return files


def read_archive(
    spark: SparkSession, settings: ArchiveOptions, files: Sequence[ArchiveFile] | None = None
) -> DataFrame:
    """Return `id, date, year, text, source, position, reason, raw`: a row for each row of the files.

    `reason` is null for a document. Partitions hold about as much text each.
    """
    return map_archive(spark, settings, iter, from_arrow_schema(SCHEMA), files)


def map_archive(
    spark: SparkSession,
    settings: ArchiveOptions,
    work: Callable[[Batches], Batches],
    schema: StructType | str,
    files: Sequence[ArchiveFile] | None = None,
) -> DataFrame:
    """Like `read_archive(...).mapInArrow(work, schema)`, but in one Python worker, so text never passes the JVM."""
    files = list_files(spark, settings) if files is None else files
    options = settings.read_options()
    tasks = plan_tasks(files, options, spark.sparkContext.defaultParallelism)
    opener = open_local if _all_local(files) else _executor_opener(spark)
    numbers = spark.range(len(tasks), numPartitions=max(1, len(tasks)))
    return numbers.mapInArrow(TaskReader(tasks, options, opener, work), schema)


def _is_local(path: str) -> bool:
    return path.startswith("file:") or not has_scheme(path)


def _all_local(files: Sequence[ArchiveFile]) -> bool:
    return all(_is_local(file.path) for file in files)


def _glob(pattern: str) -> list[str]:
    """Expand a pattern, with `{a,b}` as in Hadoop."""
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        return [path for option in choice[1].split(",") for path in _glob(before + option + after)]
    return glob.glob(pattern, recursive=True)  # noqa: PTH207


def _walk_local(paths: list[str]) -> Found:
    """Links are followed, but a folder is entered once."""
    entered = set()
    paths = sorted(paths, reverse=True)
    while paths:
        path = Path(paths.pop())
        if not path.is_dir():
            if path.exists() or path.is_symlink():
                status = path.stat() if path.exists() else path.lstat()
                yield str(path), status.st_size, status.st_mtime_ns // 1_000_000
        elif (real := path.resolve()) not in entered:
            entered.add(real)
            try:
                paths += sorted(map(str, path.iterdir()), reverse=True)
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}.") from None


def _hadoop() -> tuple[Any, Any]:
    """Return the running driver's JVM and Hadoop configuration."""
    spark: Any = SparkSession.active()
    return spark._jvm, spark._jsparkSession.sessionState().newHadoopConf()


def _walk_hadoop(path: str, is_glob: bool) -> Found:
    jvm, configuration = _hadoop()
    location = jvm.org.apache.hadoop.fs.Path(path)
    system = location.getFileSystem(configuration)
    if is_glob:
        tops = [status.getPath() for status in system.globStatus(location) or []]
    else:
        tops = [location] if system.exists(location) else []
    for top in tops:
        statuses = system.listFiles(top, True)
        while statuses.hasNext():
            status = statuses.next()
            yield status.getPath().toString(), status.getLen(), status.getModificationTime()


def _executor_opener(spark: SparkSession) -> Opener:
    jvm, configuration = _hadoop()
    jars = [jar.removeprefix("file:") for jar in spark.sparkContext.getConf().get("spark.jars", "").split(",")]
    class_path = os.pathsep.join(filter(None, [jvm.System.getProperty("java.class.path"), *jars]))
    text = jvm.java.io.StringWriter()
    configuration.writeXml(text)
    return HadoopOpener(class_path, text.toString())


def probe_files(files: Sequence[ArchiveFile], settings: ArchiveOptions) -> None:
    """Check the start of the archive, so that a wrong option stops the job before any work is done."""
    opener = open_local if _all_local(files) else partial(open_hadoop, *_hadoop())
    check_start(files, settings.read_options(), opener)

"""Files and folders, through the driver's JVM."""

import atexit
import json
import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from elcore.errors import InputError
from elcore.formats.listing import Found
from elcore.formats.streams import Opener
from jobs.storage.base import FileSystem, fixed_start
from jobs.storage.hadoop.lease import Lease
from jobs.storage.hadoop.streams import SETTINGS_PROPERTY, JvmOpener, WorkerOpener, as_os_error
from jobs.storage.hadoop.walk import Entry, as_entries, as_entry, glob, walk


class HadoopFileSystem(FileSystem):
    """The file system that holds `path`, such as HDFS or S3A."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark: Any = spark
        jvm: Any = spark._jvm
        self._path = jvm.org.apache.hadoop.fs.Path
        self._print_array = jvm.org.apache.commons.lang3.ArrayUtils.toString
        self._lease: Lease | None = None
        self._configuration = self._spark._jsparkSession.sessionState().newHadoopConf()
        try:
            self._hadoop = self._path(path).getFileSystem(self._configuration)
        except Py4JJavaError as error:
            reason = error.java_exception.getMessage()
            raise InputError(f"{path}: {reason}. Check the scheme, and that its connector is given to Spark.") from None

    def qualify(self, path: str) -> str:
        """Return a path with its scheme and authority."""
        return self._hadoop.makeQualified(self._path(path)).toString()

    def exists(self, path: str) -> bool:
        return self._hadoop.exists(self._path(path))

    def is_folder(self, path: str) -> bool:
        return self._hadoop.isDirectory(self._path(path))

    def names(self, folder: str) -> list[str]:
        return sorted(entry.name for entry in self._entries_of(folder))

    def stamp(self, path: str) -> tuple[int, int]:
        status = self._status(path)
        return status.getLen(), status.getModificationTime()

    def glob_without_choices(self, pattern: str) -> list[str]:
        top = fixed_start(pattern)
        parts = [part for part in pattern[len(top) :].split("/") if part]
        return [entry.path for start in self._look_up([top]) for entry in glob(self._entries_of, start, parts)]

    def walk(self, tops: list[str], skips: Callable[[str], bool]) -> Iterator[Found]:
        return walk(self._entries_of, self._look_up(tops), skips)

    def opener(self, for_executors: bool = False) -> Opener:
        jvm, context = self._spark._jvm, self._spark.sparkContext
        if not for_executors:
            return JvmOpener(jvm, self._configuration)
        context._jsc.sc().conf().set(SETTINGS_PROPERTY, "")  # The event log hides only the properties that are in here.
        context.setLocalProperty(SETTINGS_PROPERTY, json.dumps(self._own_settings()))
        jars = [jar.removeprefix("file:") for jar in context.getConf().get("spark.jars", "").split(",")]
        return WorkerOpener(os.pathsep.join(filter(None, [jvm.System.getProperty("java.class.path"), *jars])))

    def read(self, path: str) -> bytes:
        stream = self._hadoop.open(self._path(path))
        try:
            return bytes(stream.readAllBytes())
        finally:
            stream.close()

    def write(self, path: str, content: bytes) -> None:
        stream = self._hadoop.create(self._to_change(path), True)
        try:
            stream.write(content)
        finally:
            stream.close()

    def make_folder(self, path: str) -> None:
        if not self._hadoop.mkdirs(self._to_change(path)):
            raise OSError(f"could not create {path}")

    def rename(self, source: str, target: str) -> None:
        self.make_folder(target.rpartition("/")[0])
        if not self.is_folder(target):
            self.delete(target)
        if not self._hadoop.rename(self._to_change(source), self._path(target)):
            raise OSError(f"could not rename {source} to {target}")

    def delete(self, path: str) -> None:
        if self.exists(path) and not self._hadoop.delete(self._to_change(path), True):
            raise OSError(f"could not delete {path}")

    def sync(self, path: str) -> None:
        """A closed file is already replicated."""

    def download(self, path: str) -> Path:
        folder = tempfile.mkdtemp(prefix="yearmark-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        local = Path(folder, path.rpartition("/")[2])
        if self.is_folder(path):
            local.mkdir()
        elif not self.exists(path):
            raise InputError(f"{path}: no such file or folder. Check the path.")
        # File by file, since some stores go on listing a folder that has just been emptied, and then cannot open it.
        for file in self.walk([path], lambda _: False):
            target = self._path(f"file://{local}{file.path[len(path) :]}")
            self._hadoop.copyToLocalFile(False, self._path(file.path), target, True)
        return local

    def upload(self, local: Path, path: str) -> None:
        self._hadoop.copyFromLocalFile(True, True, self._path(f"file://{local.resolve()}"), self._to_change(path))

    @contextmanager
    def lock(self, path: str, out: str) -> Iterator[None]:
        """While the lock is held, every change through this object first checks that it still is."""
        lease = Lease(copy(self), path)
        with lease.held(out):
            self._lease = lease
            try:
                yield
            finally:
                self._lease = None

    def _status(self, path: str) -> Any:
        return self._hadoop.getFileStatus(self._path(path))

    def _entries_of(self, folder: str) -> list[Entry]:
        try:
            statuses = self._hadoop.listStatus(self._path(folder))
        except Py4JJavaError as error:
            fault = as_os_error(error, folder)
            if isinstance(fault, FileNotFoundError):
                return []
            raise fault from None
        entries = as_entries(folder.rstrip("/"), statuses, self._print_array(statuses))
        return [entry for entry in entries if entry.path != folder]  # A file lists itself.

    def _look_up(self, paths: list[str]) -> list[Entry]:
        """Return those that exist. Many in one folder, as a glob gives them, come from one listing."""
        entries = []
        for folder, run in groupby(sorted(paths), posixpath.dirname):
            siblings = set(run)
            if len(siblings) > 1:
                entries += [entry for entry in self._entries_of(folder) if entry.path in siblings]
            else:
                entries += [as_entry(self._status(path)) for path in siblings if self.exists(path)]
        return entries

    def _own_settings(self) -> dict[str, str]:
        """Return what the cluster or the user has set, without Hadoop's defaults and Spark's own properties."""
        text = self._spark._jvm.java.io.StringWriter()
        self._configuration.writeXml(text)
        return {
            each.findtext("name", ""): each.findtext("value", "")
            for each in ElementTree.fromstring(text.toString())
            if not each.findtext("source", "").endswith("-default.xml")
            and not each.findtext("name", "").startswith("spark.")
        }

    def _to_change(self, path: str) -> Any:
        """Return a path for an operation that changes it. A run that lost its lease touches nothing."""
        if self._lease:
            self._lease.check()
        return self._path(path)


def default_is_local(spark: SparkSession) -> bool:
    """Tell whether Spark takes a plain path for a local one."""
    return spark.sparkContext._jsc.hadoopConfiguration().get("fs.defaultFS").startswith("file:")

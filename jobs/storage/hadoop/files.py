"""Files and folders, through the driver's JVM."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from elcore.errors import InputError
from elcore.formats.listing import Found
from elcore.formats.streams import Opener
from jobs.storage.base import FileSystem
from jobs.storage.hadoop.lease import Lease
from jobs.storage.hadoop.streams import HadoopOpener, open_hadoop


class HadoopFileSystem(FileSystem):
    """The file system that holds `path`, such as HDFS or S3A."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark: Any = spark
        jvm: Any = spark._jvm
        self._path = jvm.org.apache.hadoop.fs.Path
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
        if not self.is_folder(folder):
            return []
        return sorted(status.getPath().getName() for status in self._hadoop.listStatus(self._path(folder)))

    def stamp(self, path: str) -> tuple[int, int]:
        status = self._hadoop.getFileStatus(self._path(path))
        return status.getLen(), status.getModificationTime()

    def glob(self, pattern: str) -> list[str]:
        return [status.getPath().toString() for status in self._hadoop.globStatus(self._path(pattern)) or []]

    def walk(self, tops: list[str], skips: Callable[[str], bool]) -> Iterator[Found]:
        for top in filter(self.exists, tops):
            statuses = self._hadoop.listFiles(self._path(top), True)
            while statuses.hasNext():
                status = statuses.next()
                path = status.getPath().toString()
                yield Found(path, status.getLen(), status.getModificationTime(), path)

    def opener(self, for_executors: bool = False) -> Opener:
        jvm = self._spark._jvm
        if not for_executors:
            return partial(open_hadoop, jvm, self._configuration)
        jars = [
            jar.removeprefix("file:") for jar in self._spark.sparkContext.getConf().get("spark.jars", "").split(",")
        ]
        class_path = os.pathsep.join(filter(None, [jvm.System.getProperty("java.class.path"), *jars]))
        text = jvm.java.io.StringWriter()
        self._configuration.writeXml(text)
        return HadoopOpener(class_path, text.toString())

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
        self._hadoop.copyToLocalFile(False, self._path(path), self._path(f"file://{local}"), True)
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

    def _to_change(self, path: str) -> Any:
        """Return a path for an operation that changes it. A run that lost its lease touches nothing."""
        if self._lease:
            self._lease.check()
        return self._path(path)


def default_is_local(spark: SparkSession) -> bool:
    """Tell whether Spark takes a plain path for a local one."""
    return spark.sparkContext._jsc.hadoopConfiguration().get("fs.defaultFS").startswith("file:")

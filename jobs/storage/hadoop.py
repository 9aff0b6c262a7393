"""Any file system that Hadoop knows, through Spark's JVM."""

import atexit
import os
import shutil
import socket
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.sql import SparkSession

from elcore.errors import InputError
from jobs.storage.base import FileSystem, in_use, this_process

HEARTBEAT_SECONDS = 30
LEASE_SECONDS = 600


class HadoopFileSystem(FileSystem):
    """The file system that holds `path`, such as HDFS or S3A."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        jvm: Any = spark.sparkContext._jvm
        self._path = jvm.org.apache.hadoop.fs.Path
        self._lease: str | None = None
        try:
            self._hadoop = self._path(path).getFileSystem(spark.sparkContext._jsc.hadoopConfiguration())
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

    def read(self, path: str) -> bytes:
        stream = self._hadoop.open(self._path(path))
        try:
            return bytes(stream.readAllBytes())
        finally:
            stream.close()

    def write(self, path: str, content: bytes) -> None:
        stream = self._hadoop.create(self._path(path), True)
        try:
            stream.write(content)
        finally:
            stream.close()

    def make_folder(self, path: str) -> None:
        if not self._hadoop.mkdirs(self._path(path)):
            raise OSError(f"could not create {path}")

    def rename(self, source: str, target: str) -> None:
        if self._lease and not self.exists(self._lease):
            raise OSError(f"this run stalled for so long that another took its lock, {self._lease}")
        self.make_folder(target.rpartition("/")[0])
        if not self.is_folder(target):
            self.delete(target)
        if not self._hadoop.rename(self._path(source), self._path(target)):
            raise OSError(f"could not rename {source} to {target}")

    def delete(self, path: str) -> None:
        if self.exists(path) and not self._hadoop.delete(self._path(path), True):
            raise OSError(f"could not delete {path}")

    def sync(self, path: str) -> None:
        """A closed file is already replicated."""

    def download(self, path: str) -> Path:
        folder = tempfile.mkdtemp(prefix="yearmark-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        copy = Path(folder, path.rpartition("/")[2])
        self._hadoop.copyToLocalFile(False, self._path(path), self._path(f"file://{copy}"), True)
        return copy

    def upload(self, local: Path, path: str) -> None:
        self._hadoop.copyFromLocalFile(True, True, self._path(f"file://{local.resolve()}"), self._path(path))

    @contextmanager
    def lock(self, path: str, out: str) -> Iterator[None]:
        """Write a lease, then look for others: of two runs that start together, at least one sees the other.

        That needs no atomic create, which object stores lack, and it compares the store's own clock with itself.
        """
        folder, _, prefix = path.rpartition("/")
        lease = f"{path}-{uuid.uuid4().hex}"
        self.write(lease, this_process().encode())
        done = threading.Event()
        heartbeat = threading.Thread(target=self._renew, args=(lease, done), daemon=True)
        heartbeat.start()
        try:
            for other in {f"{folder}/{name}" for name in self.names(folder) if name.startswith(f"{prefix}-")} - {lease}:
                holder = self.read(other).decode()
                if self.stamp(lease)[1] - self.stamp(other)[1] < LEASE_SECONDS * 1000 and not _died_here(holder):
                    raise in_use(out, holder)
                self.delete(other)
            self._lease = lease
            yield
        finally:
            done.set()
            heartbeat.join()
            self._lease = None
            self.delete(lease)

    def _renew(self, lease: str, done: threading.Event) -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(Py4JError):  # A lease outlives many missed beats.
                if self.exists(lease):
                    self.write(lease, this_process().encode())


def _died_here(holder: str) -> bool:
    """Tell whether a lock's holder was a process on this machine that has ended."""
    if not holder.endswith(f" on {socket.gethostname()}"):
        return False
    try:
        os.kill(int(holder.split()[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False

"""Stream files from any Hadoop file system into Python.

Spark's own file sources replace wrong bytes, skip files named `_*`, and fail a whole job on one damaged file. So a
worker that meets a remote path starts one small JVM with Spark's connectors and configuration, and reads through it.
"""

import errno
import io
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock
from typing import IO, Any

from py4j.protocol import Py4JJavaError
from pyspark import TaskContext

SETTINGS_PROPERTY = "yearmark.hadoop.secret"
"""The task property that holds the settings, as JSON. Spark hides a value whose name says that it is secret."""

_FIRST_BYTES, _MOST_BYTES = 1 << 16, 1 << 22
_FAULTS_OF_THE_FILE = {
    "FileNotFoundException": (errno.ENOENT, "No such file or directory"),
    "AccessControlException": (errno.EACCES, "Permission denied"),
    "AccessDeniedException": (errno.EACCES, "Permission denied"),
    "ChecksumException": (errno.EIO, "damaged: a checksum does not match"),
    "BlockMissingException": (errno.EIO, "a block of the file is missing"),
    "RemoteFileChangedException": (errno.ESTALE, "changed while it was read"),
}
_JVM_FLAGS = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
_STARTING = Lock()


@dataclass(frozen=True)
class WorkerOpener:
    """An `Opener` for tasks. It is pickled, so it holds no settings: those may have keys."""

    class_path: str

    def __call__(self, path: str) -> IO[bytes]:
        task = TaskContext.get()
        assert task is not None
        with _STARTING:
            opener = _start_jvm(self.class_path, task.getLocalProperty(SETTINGS_PROPERTY))
        return opener(path)


class JvmOpener:
    """An `Opener` over a JVM on this machine. Bytes pass through a file without a name, as py4j is slow with them."""

    def __init__(self, jvm: Any, configuration: Any) -> None:
        self._configuration, self._path = configuration, jvm.org.apache.hadoop.fs.Path
        # Java's `transferFrom` would pass an error off as the end.
        self._copy, self._file_writer = jvm.org.apache.commons.io.IOUtils.copyLarge, jvm.java.io.FileOutputStream
        self._systems: dict[str, Any] = {}
        self._idle_hatches: SimpleQueue[tuple[Any, io.FileIO]] = SimpleQueue()

    def __call__(self, path: str) -> IO[bytes]:
        location, server = self._path(path), "/".join(path.split("/")[:3])
        if server not in self._systems:
            self._systems[server] = location.getFileSystem(self._configuration)
        with _faults_as_os_errors(path):
            stream = self._systems[server].open(location)
        return io.BufferedReader(_File(self, path, self._systems[server], location, stream))

    def fetch(self, stream: Any, count: int) -> bytes:
        """Return the next `count` bytes of a Java stream, or all that is left."""
        their_end, our_end = self._free_hatch()
        try:
            our_end.truncate(0)
            return os.pread(our_end.fileno(), self._copy(stream, their_end, 0, count), 0)
        finally:
            self._idle_hatches.put((their_end, our_end))

    def _free_hatch(self) -> tuple[Any, io.FileIO]:
        """Return both ends of a file that no other thread is using. The JVM's end appends."""
        with suppress(Empty):
            return self._idle_hatches.get_nowait()
        with tempfile.NamedTemporaryFile(prefix="yearmark-") as hatch:
            return self._file_writer(hatch.name, True), io.FileIO(hatch.name, "r+")


class _File(io.RawIOBase):
    """Fetches ever larger runs while it is read in order."""

    def __init__(self, opener: JvmOpener, path: str, system: Any, location: Any, stream: Any) -> None:
        self._opener, self._path, self._system, self._location = opener, path, system, location
        self._stream = stream
        self._run, self._run_start, self._is_last_run = memoryview(b""), 0, False
        self._position = 0
        self._known_size: int | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (self._size() if whence == os.SEEK_END else (0, self._position)[whence])
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), self._path)
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        run_end = self._run_start + len(self._run)
        if self._position < self._run_start or (self._position >= run_end and not self._is_last_run):
            in_order = self._position == run_end
            if not in_order and self._position >= self._size():
                return 0
            count = min(_MOST_BYTES, max(_FIRST_BYTES, len(buffer), 4 * len(self._run) * in_order))
            with _faults_as_os_errors(self._path):
                if not in_order:
                    self._stream.seek(self._position)
                self._run = memoryview(self._opener.fetch(self._stream, count))
            self._run_start, self._is_last_run = self._position, len(self._run) < count
        content = self._run[self._position - self._run_start :][: len(buffer)]
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stream.close()

    def _size(self) -> int:
        if self._known_size is None:
            with _faults_as_os_errors(self._path):
                self._known_size = int(self._system.getFileStatus(self._location).getLen())
        return self._known_size


def as_os_error(error: Py4JJavaError, path: str) -> Exception:
    """Return an OSError, which makes a reject, if the fault is the file's. The network's fails the task instead."""
    fault = _FAULTS_OF_THE_FILE.get(error.java_exception.getClass().getSimpleName())
    return OSError(*fault, path) if fault else error


@contextmanager
def _faults_as_os_errors(path: str) -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        raise as_os_error(error, path) from None


@cache
def _start_jvm(class_path: str, settings: str) -> JvmOpener:
    """Start a JVM that listens on the loopback address, takes a secret, and ends with this process."""
    from py4j.java_gateway import JavaGateway

    # Spark's jars may lie elsewhere than on the driver; those of --jars and --packages are in the working folder.
    local = [os.environ.get("CLASSPATH"), os.environ.get("SPARK_DIST_CLASSPATH"), "./*"]
    if home := os.environ.get("SPARK_HOME"):
        local.append(f"{home}/jars/*")
    java_home = os.environ.get("JAVA_HOME")
    jvm = JavaGateway.launch_gateway(
        jarpath=os.devnull,
        classpath=os.pathsep.join(filter(None, [class_path, *local])),
        javaopts=_JVM_FLAGS,
        java_path=str(Path(java_home, "bin", "java")) if java_home else "java",
        die_on_exit=True,
        enable_auth=True,
    ).jvm
    configuration = jvm.org.apache.hadoop.conf.Configuration()
    # S3A's default stream has a cache that is larger than this heap.
    for key, value in ({"fs.s3a.input.stream.type": "classic"} | json.loads(settings)).items():
        configuration.set(key, value)
    jvm.org.apache.hadoop.security.UserGroupInformation.setConfiguration(configuration)
    return JvmOpener(jvm, configuration)

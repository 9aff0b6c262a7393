"""Stream files from any Hadoop file system into a Python worker.

Spark's own file sources replace wrong bytes, skip files named `_*`, and fail a whole job on one damaged file. So a
worker that meets a remote path starts one small JVM with Spark's connectors and configuration, and reads through it.
"""

import io
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class HadoopOpener:
    """An `Opener` for `hdfs://`, `s3a://` and the like, made on the driver from its class path and configuration."""

    class_path: str
    configuration: str
    """As XML."""

    def __call__(self, path: str) -> IO[bytes]:
        jvm, configuration = _gateway(self)
        return open_hadoop(jvm, configuration, path)

    def __repr__(self) -> str:
        return "HadoopOpener()"  # The configuration may hold keys.


def open_hadoop(jvm: Any, configuration: Any, path: str) -> IO[bytes]:
    """Open a file through a running JVM. A network error is no OSError, so it fails the task, which Spark retries."""
    location = jvm.org.apache.hadoop.fs.Path(path)
    system = location.getFileSystem(configuration)
    if not system.exists(location):
        raise FileNotFoundError(2, "No such file or directory", path)
    return io.BufferedReader(_File(system.open(location), system.getFileStatus(location).getLen()), _BUFFER_BYTES)


class _File(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream, self._size, self._position = stream, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), _BUFFER_BYTES, self._size - self._position)
        if count <= 0:
            return 0
        self._stream.seek(self._position)
        content = self._stream.readNBytes(count)
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stream.close()


@cache
def _gateway(opener: HadoopOpener) -> tuple[Any, Any]:
    """Start a JVM that listens on the loopback address, takes a secret, and ends with this process."""
    from py4j.java_gateway import JavaGateway

    # Spark's jars may lie elsewhere than on the driver; those of --jars and --packages are in the working folder.
    local = [os.environ.get("CLASSPATH"), os.environ.get("SPARK_DIST_CLASSPATH"), "./*"]
    if home := os.environ.get("SPARK_HOME"):
        local.append(f"{home}/jars/*")
    java_home = os.environ.get("JAVA_HOME")
    gateway = JavaGateway.launch_gateway(
        jarpath=os.devnull,
        classpath=os.pathsep.join(filter(None, [opener.class_path, *local])),
        javaopts=["-Xmx256m", "-XX:+UseSerialGC"],
        java_path=str(Path(java_home, "bin", "java")) if java_home else "java",
        die_on_exit=True,
        enable_auth=True,
    )
    configuration = gateway.jvm.org.apache.hadoop.conf.Configuration()
    configuration.addResource(gateway.jvm.java.io.ByteArrayInputStream(opener.configuration.encode()))
    gateway.jvm.org.apache.hadoop.security.UserGroupInformation.setConfiguration(configuration)
    return gateway.jvm, configuration

"""The local file system, without a JVM."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobs.storage.base import FileSystem, in_use, this_process


class LocalFileSystem(FileSystem):
    """Plain paths and `file:` paths."""

    @staticmethod
    def native(path: str) -> Path:
        """Return a path without its scheme. Hadoop does not percent-encode paths, so neither do we."""
        return Path(re.sub(r"^file:(//)?", "", path))

    def exists(self, path: str) -> bool:
        return self.native(path).exists()

    def is_folder(self, path: str) -> bool:
        return self.native(path).is_dir()

    def names(self, folder: str) -> list[str]:
        return sorted(each.name for each in self.native(folder).iterdir()) if self.is_folder(folder) else []

    def stamp(self, path: str) -> tuple[int, int]:
        status = self.native(path).stat()
        return status.st_size, status.st_mtime_ns // 1_000_000

    def read(self, path: str) -> bytes:
        return self.native(path).read_bytes()

    def write(self, path: str, content: bytes) -> None:
        self.native(path).parent.mkdir(parents=True, exist_ok=True)
        self.native(path).write_bytes(content)

    def make_folder(self, path: str) -> None:
        self.native(path).mkdir(parents=True, exist_ok=True)

    def rename(self, source: str, target: str) -> None:
        self.native(target).parent.mkdir(parents=True, exist_ok=True)
        self.native(source).replace(self.native(target))

    def delete(self, path: str) -> None:
        native = self.native(path)
        if native.is_dir() and not native.is_symlink():
            shutil.rmtree(native)
        else:
            native.unlink(missing_ok=True)

    def sync(self, path: str) -> None:
        for each in [*self.native(path).rglob("*"), self.native(path)]:
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def download(self, path: str) -> Path:
        return self.native(path)

    def upload(self, local: Path, path: str) -> None:
        self.native(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(local, self.native(path))

    @contextmanager
    def lock(self, path: str, out: str) -> Iterator[None]:
        """The kernel drops this lock when its process dies, however that happens."""
        native = self.native(path)
        native.parent.mkdir(parents=True, exist_ok=True)
        with native.open("a+b", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have deleted the file between our opening and locking it.
                held = os.path.samestat(os.fstat(file.fileno()), native.stat())
            except (BlockingIOError, FileNotFoundError):
                held = False
            if not held:
                raise in_use(out, os.pread(file.fileno(), 1000, 0).decode())
            try:
                with suppress(OSError):  # On a full disk we must still get as far as cleaning up.
                    file.truncate(0)
                    file.write(this_process().encode())
                yield
            finally:
                native.unlink(missing_ok=True)

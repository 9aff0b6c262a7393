"""The local file system, without a JVM."""

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.storage.base import FileSystem, in_use, this_process

if TYPE_CHECKING:
    from elcore.formats.listing import Found
    from elcore.formats.streams import Opener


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

    def glob_without_choices(self, pattern: str) -> list[str]:
        return glob.glob(str(self.native(pattern)), recursive=True)  # noqa: PTH207

    def walk(self, tops: list[str], skips: Callable[[str], bool]) -> "Iterator[Found]":
        from jobs.storage.local_walk import walk

        return walk([str(self.native(top)) for top in tops], skips)

    def opener(self, for_executors: bool = False) -> "Opener":
        from elcore.formats.streams import open_local

        return open_local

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
        import filelock

        native = self.native(path)
        native.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(native).acquire(blocking=False)
        except filelock.Timeout:
            raise in_use(out, _holder(native)) from None
        with held:
            try:
                with suppress(OSError):  # On a full disk we must still get as far as cleaning up.
                    native.write_text(this_process())
                yield
            finally:
                native.unlink(missing_ok=True)


def _holder(lock: Path) -> str:
    try:
        return lock.read_text()
    except FileNotFoundError:
        return ""

"""What listing and publishing need from a file system."""

import os
import re
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from elcore.errors import InputError

if TYPE_CHECKING:
    from elcore.formats.listing import Found
    from elcore.formats.streams import Opener

WILDCARD = re.compile(r"[*?\[{]")


class FileSystem(ABC):
    """Operations on full paths. Each raises when it fails."""

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Return the sorted names in a folder; none if it is missing."""

    @abstractmethod
    def stamp(self, path: str) -> tuple[int, int]:
        """Return a file's size and its modification time in milliseconds."""

    @abstractmethod
    def glob_without_choices(self, pattern: str) -> list[str]:
        """Return the files and folders that match `*`, `?`, `[a-z]` and `**`."""

    @abstractmethod
    def walk(self, tops: list[str], skips: Callable[[str], bool]) -> "Iterator[Found]":
        """Yield the files at or under these paths. It may stay out of the folders that it `skips`."""

    @abstractmethod
    def opener(self, for_executors: bool = False) -> "Opener":
        """Return a function that streams a file: here, or in a Python worker."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def write(self, path: str, content: bytes) -> None:
        """Write a file, creating its folder. A crash may leave a part of it."""

    @abstractmethod
    def make_folder(self, path: str) -> None: ...

    @abstractmethod
    def rename(self, source: str, target: str) -> None:
        """Rename to a target that is missing, or a file over a file. Object stores do this file by file."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Delete a file or a whole folder, if it is there."""

    @abstractmethod
    def sync(self, path: str) -> None:
        """Make all that is under a path survive a power cut."""

    @abstractmethod
    def download(self, path: str) -> Path:
        """Return a local file or folder with this content, to read for as long as the process lives."""

    @abstractmethod
    def upload(self, local: Path, path: str) -> None:
        """Move a local file or folder to a path that is missing."""

    @abstractmethod
    def lock(self, path: str, out: str) -> AbstractContextManager[None]:
        """Hold the lock file `path`, or raise InputError about `out` if a live process holds it."""

    def glob(self, pattern: str) -> list[str]:
        """Return the files and folders that match a pattern, which may also have `{a,b}`."""
        if choice := re.search(r"\{([^{}]*)\}", pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            return [path for option in choice[1].split(",") for path in self.glob(before + option + after)]
        return self.glob_without_choices(pattern)

    def move(self, source: str, target: str) -> None:
        """Rename, or finish a rename that an object store left half done."""
        if not self.is_folder(target):
            if self.exists(source):
                self.rename(source, target)
            return
        for name in self.names(source):
            self.move(f"{source}/{name}", f"{target}/{name}")
        self.delete(source)


def fixed_start(pattern: str) -> str:
    """Return a pattern up to its first name with a wildcard."""
    return "/".join(takewhile(lambda part: not WILDCARD.search(part), pattern.split("/")))


def hidden_beside(path: str, suffix: str) -> str:
    """Return `.NAME.suffix` in the folder of a file or folder `NAME`."""
    parent, slash, name = path.rpartition("/")
    return f"{parent}{slash}.{name}.{suffix}"


def this_process() -> str:
    """Name this process as the holder of a lock."""
    return f"process {os.getpid()} on {socket.gethostname()}"


def in_use(out: str, holder: str) -> InputError:
    """Return the error for a second run on one output."""
    return InputError(
        f"{out}: another run ({holder or 'just started'}) is writing here. Wait for it to end, or stop it."
    )

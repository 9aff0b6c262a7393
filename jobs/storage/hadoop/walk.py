"""Lists remote folders side by side, each in one call to the JVM."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from elcore.formats.listing import Found

_THREADS = 16
_STATUS = re.compile(r"([^/]*); isDirectory=(true|false)(?:; length=(\d+))?[^/]*?; modification_time=(-?\d+)")


class Entry(NamedTuple):
    path: str
    is_folder: bool
    size: int
    modified: int

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


Lister = Callable[[str], list[Entry]]
"""Returns the entries of a folder; none if it is missing or a file."""


def as_entry(status: Any) -> Entry:
    return Entry(status.getPath().toString(), status.isDirectory(), status.getLen(), status.getModificationTime())


def as_entries(folder: str, statuses: Any, printed: str) -> list[Entry]:
    """Read Java's array of a folder's `FileStatus` from its printed form, since py4j takes five calls for each.

    No name has a slash, so none can pass for the start of an entry. A connector may print its own way, though.
    """
    matches = [_STATUS.match(part) for part in printed.split(f"{{path={folder}/")[1:]]
    if len(matches) != len(statuses) or not all(matches):
        return list(map(as_entry, statuses))
    fields = (match.groups("0") for match in matches if match)
    return [Entry(f"{folder}/{name}", kind == "true", int(size), int(time)) for name, kind, size, time in fields]


def walk(entries_of: Lister, tops: list[Entry], skips: Callable[[str], bool]) -> Iterator[Found]:
    """Yield the files among and under `tops`, one level of folders after another."""
    level: Iterator[Entry] = iter(tops)
    entered: set[str] = set()
    with ThreadPoolExecutor(_THREADS) as pool:
        while True:
            folders = set()
            for entry in level:
                if not entry.is_folder:
                    yield Found(entry.path, entry.size, entry.modified, entry.path)
                elif entry.path not in entered and not skips(entry.path):
                    folders.add(entry.path)
            if not folders:
                return
            entered |= folders
            level = (entry for entries in pool.map(entries_of, sorted(folders)) for entry in entries)


def glob(entries_of: Lister, top: Entry, parts: list[str]) -> list[Entry]:
    """Return what the parts of a pattern match under a folder. They mean what they do to Python's `glob`."""
    found = [top]
    with ThreadPoolExecutor(_THREADS) as pool:

        def children(parents: list[Entry], part: str) -> list[Entry]:
            listed = pool.map(entries_of, [parent.path for parent in parents if parent.is_folder])
            return [entry for entries in listed for entry in entries if _matches(entry.name, part)]

        for part in parts:
            if part != "**":
                found = children(found, part)
                continue
            level = found = [entry for entry in found if entry.is_folder]
            while level := children(level, "*"):
                found = found + level
            found = list(dict.fromkeys(found))
    return found


def _matches(name: str, part: str) -> bool:
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))

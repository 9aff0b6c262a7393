"""A walk through local folders that follows links, and gives each file its real path."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from elcore.errors import InputError
from elcore.formats.listing import Found
from elcore.formats.streams import format_suffix


def walk(tops: list[str], skips: Callable[[str], bool]) -> Iterator[Found]:
    """Yield the files at or under `tops`. A folder is entered once, and by its own name before any link's."""
    entered: set[str] = set()
    waiting = deque(sorted(tops))
    while waiting:
        path = waiting.popleft()
        real = os.path.realpath(path)
        if Path(real).is_dir():
            yield from _walk_folder(real, path, entered, waiting, skips)
        elif os.path.lexists(path):
            yield _found(real if _keeps_format(path, real) else path, path)


def _walk_folder(
    folder: str, reached_as: str, entered: set[str], links: deque[str], skips: Callable[[str], bool]
) -> Iterator[Found]:
    """Yield all that is under a folder in the order of the paths, and add the links in it to `links`."""
    if folder in entered or skips(reached_as):
        return
    entered.add(folder)
    names, link_names = _names_in(folder)
    links.extend(f"{reached_as}/{name}" for name in link_names)
    for name in names:
        if name.endswith("/"):
            yield from _walk_folder(f"{folder}/{name[:-1]}", f"{reached_as}/{name[:-1]}", entered, links, skips)
            continue
        path = f"{folder}/{name}"
        with suppress(FileNotFoundError):  # Deleted since the folder was read.
            status = os.stat(path)  # noqa: PTH116
            yield Found(path, status.st_size, status.st_mtime_ns // 1_000_000, f"{reached_as}/{name}")


def _names_in(folder: str) -> tuple[list[str], list[str]]:
    """Return the sorted names of the files and subfolders, which end in a slash, and those of the links."""
    names, links = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    links.append(entry.name)
                else:
                    names.append(f"{entry.name}/" if entry.is_dir() else entry.name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    return sorted(names), sorted(links)


def _keeps_format(link: str, real: str) -> bool:
    """A store that files its content under hashes has the suffix only on the link, so the link must be opened."""
    same_suffixes = (format_suffix(link), Path(link).suffix) == (format_suffix(real), Path(real).suffix)
    return Path(real).exists() and (same_suffixes or not Path(link).suffix)


def _found(path: str, reached_as: str) -> Found:
    """A link that leads nowhere is listed too, so that reading it gives a reject."""
    status = Path(path).stat(follow_symlinks=Path(path).exists())
    return Found(path, status.st_size, status.st_mtime_ns // 1_000_000, reached_as)

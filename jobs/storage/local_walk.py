"""A walk through local folders that follows links, and gives each file its real path."""

import os
from collections import deque
from collections.abc import Callable, Iterator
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
    top: str, top_reached_as: str, entered: set[str], links: deque[str], skips: Callable[[str], bool]
) -> Iterator[Found]:
    """Yield all that is under a folder, and add the links in it to `links`."""
    folders, found_links = [(top, top_reached_as)], []
    while folders:
        folder, folder_reached_as = folders.pop()
        if folder in entered or skips(folder_reached_as):
            continue
        entered.add(folder)
        for entry in _entries(folder):
            reached_as = entry.path if folder == folder_reached_as else f"{folder_reached_as}/{entry.name}"
            if entry.is_symlink():
                found_links.append(reached_as)
            elif entry.is_dir():
                folders.append((entry.path, reached_as))
            else:
                try:
                    status = entry.stat()
                except FileNotFoundError:  # Deleted since the folder was read.
                    continue
                yield Found(entry.path, status.st_size, status.st_mtime_ns // 1_000_000, reached_as)
    links.extend(sorted(found_links))


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None


def _keeps_format(link: str, real: str) -> bool:
    """A store that files its content under hashes has the suffix only on the link, so the link must be opened."""
    same_suffixes = (format_suffix(link), Path(link).suffix) == (format_suffix(real), Path(real).suffix)
    return Path(real).exists() and (same_suffixes or not Path(link).suffix)


def _found(path: str, reached_as: str) -> Found:
    """A link that leads nowhere is listed too, so that reading it gives a reject."""
    status = Path(path).stat(follow_symlinks=Path(path).exists())
    return Found(path, status.st_size, status.st_mtime_ns // 1_000_000, reached_as)

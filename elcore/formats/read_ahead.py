"""Fetches small remote files several at a time, since each one mostly waits for the server."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO

from elcore.formats.records import ArchiveFile
from elcore.formats.streams import Opener

_SMALL_BYTES = 1 << 20
_THREADS, _AHEAD = 8, 32


@contextmanager
def reading_ahead(files: Iterable[ArchiveFile], opener: Opener) -> Iterator[Opener]:
    """Yield an opener that gives what `opener` gives, and is quicker if the files are opened in this order."""
    paths = list(dict.fromkeys(file.path for file in files if file.size <= _SMALL_BYTES))
    places = {path: place for place, path in enumerate(paths)}
    fetched: dict[int, Future[bytes]] = {}

    def fetch(path: str) -> bytes:
        with opener(path) as stream:
            return stream.read(_SMALL_BYTES + 1)

    def open_fetched(path: str) -> IO[bytes]:
        nonlocal fetched
        if (place := places.get(path)) is None:
            return opener(path)
        wanted = range(place, min(place + _AHEAD, len(paths)))
        fetched = {each: fetched.get(each) or pool.submit(fetch, paths[each]) for each in wanted}
        content = fetched[place].result()
        has_grown = len(content) > _SMALL_BYTES
        return opener(path) if has_grown else io.BufferedReader(io.BytesIO(content))

    with ThreadPoolExecutor(_THREADS) as pool:
        yield open_fetched

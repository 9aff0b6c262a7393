"""From a file's bytes to its text."""

import bz2
import errno
import gzip
import io
import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from elcore.formats.records import FREE_EXPANSION, MAX_EXPANSION, MAX_ROW_CHARACTERS, LimitError

Opener = Callable[[str], IO[bytes]]
"""Opens a path for reading, without decompressing it."""

BROKEN_STREAM = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    NotImplementedError,
)
_BUFFER_BYTES = 1 << 16


def _open_zstd(raw: IO[bytes]) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.CompressedInputStream(raw, "zstd"))


_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}
_SHORT_FOR_TAR = {".tgz": ".gz", ".tbz2": ".bz2", ".txz": ".xz"}


def open_local(path: str) -> IO[bytes]:
    """Open a plain or `file:` path. A pipe or a device is refused: it may never end, and cannot be read twice."""
    file = Path(path.removeprefix("file://"))
    if not stat.S_ISREG(file.stat().st_mode):
        raise OSError(errno.EINVAL, "not a regular file", path)
    return file.open("rb")


def uncompressed_name(path: str | Path) -> str:
    """Return a path without the suffix of its compression."""
    stem, suffix = posixpath.splitext(path)
    if suffix.lower() in _SHORT_FOR_TAR:
        return f"{stem}.tar"
    return stem if suffix.lower() in _DECOMPRESSORS else str(path)


def format_suffix(path: str | Path) -> str:
    """Return the suffix that tells a file's format: `.csv` for `News.CSV.gz`."""
    return posixpath.splitext(uncompressed_name(path))[1].lower()


@contextmanager
def open_bytes(path: str | Path, opener: Opener = open_local) -> Iterator[IO[bytes]]:
    """Open a file, decompressed as its suffix says."""
    with opener(str(path)) as raw:
        suffix = posixpath.splitext(path)[1].lower()
        decompress = _DECOMPRESSORS.get(_SHORT_FOR_TAR.get(suffix, suffix))
        yield io.BufferedReader(_Expansion(decompress(raw), raw), _BUFFER_BYTES) if decompress else raw


class _Expansion(io.RawIOBase):
    """Decompressed bytes, up to the point where they have expanded further than any real file does."""

    def __init__(self, plain: Any, packed: IO[bytes]) -> None:
        self._plain, self._packed, self._size = plain, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._plain.readinto1(buffer)
        self._size += count
        if self._size > FREE_EXPANSION:
            check_expansion(self._size, self._packed.tell())
        return count


def check_expansion(size: int, packed_size: int) -> None:
    """Raise LimitError for a compression bomb."""
    if size > FREE_EXPANSION + MAX_EXPANSION * packed_size:
        raise LimitError(f"expands past the limit of {MAX_EXPANSION} times its size; unpack it if it is sound")


def decode(binary: IO[bytes], encoding: str, errors: str = "surrogateescape", newline: str | None = None) -> IO[str]:
    """Return a stream's text. By default wrong bytes become lone surrogates, so that only their row is lost."""
    is_utf8 = encoding.lower().replace("_", "-") in ("utf-8", "utf8")
    return io.TextIOWrapper(binary, "utf-8-sig" if is_utf8 else encoding, errors, newline)  # type: ignore[type-var]


def bounded_lines(stream: IO[str]) -> Iterator[str]:
    """Yield lines. One that is over the limit is cut to `MAX_ROW_CHARACTERS + 1`, and never held whole."""
    while line := stream.readline(MAX_ROW_CHARACTERS + 1):
        rest = line
        while len(rest) > MAX_ROW_CHARACTERS and rest[-1] not in "\r\n":
            rest = stream.readline(MAX_ROW_CHARACTERS + 1)
        yield line

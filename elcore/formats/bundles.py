"""Zip and tar files, read like folders. No member is ever written to disk under its own name."""

import errno
import io
import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

from elcore.formats.records import MAX_MEMBERS, ArchiveFile, LimitError, storable
from elcore.formats.streams import Opener, check_expansion, open_bytes, uncompressed_name

_TOO_MANY = f"more than the limit of {MAX_MEMBERS:,} members; split the file"
_DIRECTORY_ENTRY = b"PK\x01\x02"
_MAX_DIRECTORY_BYTES = 250 * MAX_MEMBERS
_ENCRYPTED, _UTF_8_NAME = 0x1, 0x800


class Member(NamedTuple):
    size: int
    open: Callable[[], IO[bytes]]


class Bundle:
    """The members of a zip or tar file, by paths that go on from the file's own: `news.zip/2001/a.txt`."""

    def __init__(self, file: ArchiveFile) -> None:
        self._file = file
        self._members: dict[str, Member] = {}
        self.fault: Exception | None = None
        """Why the list of members breaks off, if it does."""

    def add(self, name: str, member: Member) -> None:
        parts = (part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))
        self._members[storable("/".join([self._file.path, *parts]))] = member

    def open(self, path: str) -> IO[bytes]:
        """The `Opener` for members."""
        member = self._members.get(storable(path))
        if member is None:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
        return member.open()

    def files(self) -> Iterator[ArchiveFile]:
        """Yield the members that belong to an archive, as for a folder."""
        from elcore.formats.listing import Found, select_files  # Listing imports the readers.

        root = storable(self._file.path)
        found = (Found(path, member.size, self._file.modified, path) for path, member in self._members.items())
        for each in select_files(root, found, self.open).files():
            yield each._replace(name=self._file.name + storable(each.path)[len(root) :])


OpenBundle = Callable[[ArchiveFile, str, Opener], AbstractContextManager[Bundle]]
"""Takes the file, the encoding of its members' names, and its opener."""


@contextmanager
def open_zip(file: ArchiveFile, encoding: str, opener: Opener) -> Iterator[Bundle]:
    with open_bytes(file.path, opener) as raw, zipfile.ZipFile(_BoundedDirectory(raw)) as archive:  # type: ignore[call-overload]
        bundle, total = Bundle(file), 0
        for info in archive.infolist():
            if not info.filename.endswith("/"):
                name = info.filename if info.flag_bits & _UTF_8_NAME else _decoded(info.filename, encoding)
                bundle.add(name, Member(info.file_size, partial(_open_zipped, archive, info)))
                total += info.file_size
        # A member never gives more than its stated size. Members may share their bytes, so the sum counts too.
        largest = max((info.file_size for info in archive.infolist()), default=0)
        check_expansion(total - largest, raw.seek(0, io.SEEK_END))
        yield bundle


@contextmanager
def open_tar(file: ArchiveFile, encoding: str, opener: Opener) -> Iterator[Bundle]:
    """A compressed tar file can only be read from start to end, so its members are copied to one nameless file."""
    bundle, is_compressed = Bundle(file), uncompressed_name(file.path) != file.path
    with open_bytes(file.path, opener) as stream, tempfile.TemporaryFile() as copy:
        tar = tarfile.open(fileobj=stream, mode="r|" if is_compressed else "r:", tarinfo=_StrictHeader)  # noqa: SIM115
        try:
            for number, info in enumerate(iter(tar.next, None), 1):
                tar.members.clear()  # type: ignore[attr-defined]
                if number > MAX_MEMBERS:
                    raise LimitError(_TOO_MANY)
                if info.isreg() and not info.issparse():
                    start = copy.tell() if is_compressed else info.offset_data
                    if is_compressed:
                        shutil.copyfileobj(tar.extractfile(info), copy)  # type: ignore[arg-type]
                    open_part = partial(_open_part, copy if is_compressed else stream, start, info.size)
                    bundle.add(info.name, Member(info.size, open_part))
                elif not info.isdir():
                    bundle.add(info.name, Member(0, partial(_refuse, "not a regular file")))
            while is_compressed and stream.read(1 << 20):  # The checksum comes last.
                pass
        except (tarfile.TarError, EOFError) as error:
            bundle.fault = error
        yield bundle


def _decoded(name: str, encoding: str) -> str:
    """A name that is not marked as UTF-8 comes as code page 437, though most tools write their own system's."""
    return name if name.isascii() else name.encode("cp437").decode(encoding, "backslashreplace").replace("\\x", "%")


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if stat.S_ISLNK(info.external_attr >> 16):
        _refuse("not a regular file")
    if info.flag_bits & _ENCRYPTED:
        _refuse("encrypted; zip it without a password")
    # Python unpacks the other methods without a bound on memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        _refuse("not compressed by the standard method, Deflate; unpack it or zip it again")
    check_expansion(info.file_size, info.compress_size)
    return archive.open(info)


def _refuse(reason: str) -> IO[bytes]:
    raise OSError(errno.EINVAL, reason)


class _BoundedDirectory:
    """Measures the directory, which `zipfile` reads in one piece before it makes an object of each entry."""

    def __init__(self, raw: IO[bytes]) -> None:
        self._raw = raw

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise LimitError(_TOO_MANY)
        content = self._raw.read(size)
        if content.startswith(_DIRECTORY_ENTRY) and content.count(_DIRECTORY_ENTRY) > MAX_MEMBERS:
            raise LimitError(_TOO_MANY)
        return content

    def __getattr__(self, name: str) -> Any:
        return getattr(self._raw, name)


class _StrictHeader(tarfile.TarInfo):
    """By itself, `tarfile` takes a damaged or missing header for the end of the file."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(str(error)) from None


def _open_part(whole: IO[bytes], start: int, size: int) -> IO[bytes]:
    return io.BufferedReader(_Part(whole, start, size))


class _Part(io.RawIOBase):
    """A stretch of another file."""

    def __init__(self, whole: IO[bytes], start: int, size: int) -> None:
        self._whole, self._start, self._size, self._position = whole, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = max(0, min(len(buffer), self._size - self._position))
        self._whole.seek(self._start + self._position)
        content = self._whole.read(wanted)
        if len(content) < wanted:
            raise EOFError("the member is cut short")
        buffer[:wanted] = content
        self._position += wanted
        return wanted

"""Read one of the user's local files whole or not at all: any fault raises InputError with its place."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, Any

from elcore.errors import InputError
from elcore.formats.bundles import Bundle
from elcore.formats.records import UNREADABLE, ArchiveFile, LimitError, Record, has_wrong_bytes, storable, wrong_bytes
from elcore.formats.rows.json_rows import scan_json
from elcore.formats.rows.table_rows import scan_table
from elcore.formats.sources import BUNDLES
from elcore.formats.streams import BROKEN_STREAM, bounded_lines, decode, format_suffix, open_bytes, open_local

_LINES_OF_PROOF = 1000


@contextmanager
def open_binary(path: str | Path) -> Iterator[IO[bytes]]:
    """Open a file, compressed or not, or the one file that a zip or tar file holds beside its README.

    Keep the block to reading: its OSErrors blame `path`.
    """
    if format_suffix(path) not in BUNDLES:
        with blaming(path), open_bytes(Path(path).expanduser(), open_from_start) as binary:
            yield binary
        return
    with open_bundle(path, "utf-8") as bundle:
        members = list(bundle.files())
        if len(members) != 1:
            raise InputError(f"{path}: holds {len(members)} files. Unpack it, and name the ones to read.")
        with open_bytes(members[0].path, bundle.open) as binary:
            yield binary


@contextmanager
def open_bundle(path: str | Path, encoding: str) -> Iterator[Bundle]:
    """Open a zip or tar file whose members' names are in `encoding`."""
    file = ArchiveFile(str(Path(path).expanduser()), 0, 0, "")
    with blaming(path), BUNDLES[format_suffix(path)](file, encoding, open_from_start) as bundle:
        if bundle.fault:
            raise bundle.fault
        yield bundle


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Turn a fault in reading into an InputError about `path`."""
    try:
        yield
    except LimitError as error:
        raise InputError(f"{path}: {error}.") from None
    except BROKEN_STREAM as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise InputError(f"{path}: {cause}.") from None


def is_parquet(path: str | Path) -> bool:
    with open_binary(path) as binary:
        return binary.read(4) == b"PAR1"


def starts_like_json(head: str) -> bool:
    """Tell an object or a list of objects from a line that merely starts with a bracket."""
    return re.match(r'\s*(\[\s*)?\{\s*"[^\n]*"\s*:', head) is not None


@contextmanager
def open_text(path: str | Path, encoding: str = "utf-8", newline: str | None = None) -> Iterator[IO[str]]:
    """Open a text file without its byte-order mark. `newline` is as for `open`: by default lines end in `\\n`."""
    try:
        with open_binary(path) as binary:
            yield decode(binary, encoding, "strict", newline)
    except UnicodeError:
        raise InputError(_about_wrong_bytes(path, encoding)) from None


def _about_wrong_bytes(path: str | Path, encoding: str) -> str:
    """Find the line. The error itself does not tell, as text is decoded in blocks."""
    n_sound = 0
    with open_binary(path) as binary, suppress(UnicodeError):
        lines = enumerate(bounded_lines(decode(binary, encoding)), 1)
        for number, line in lines:
            if has_wrong_bytes(line):
                later = [has_wrong_bytes(each) for _, each in islice(lines, _LINES_OF_PROOF) if not each.isascii()]
                if n_sound + later.count(False) > later.count(True):
                    return f"{path}:{number}: not valid {encoding}, unlike other lines. Mend {storable(line)[:80]!r}."
                return f"{path}:{number}: {wrong_bytes(encoding)}."
            n_sound += not line.isascii()
    return f"{path}: {wrong_bytes(encoding)}."


def read_json_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the objects of JSON lines with their line numbers, or of a JSON array with their item numbers."""
    with open_text(path, encoding) as stream:
        yield from _all_or_nothing(scan_json(stream, encoding), path)


def read_parquet(path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the rows of a Parquet file, or of a folder of them, with their numbers."""
    import pyarrow.dataset

    try:
        batches = pyarrow.dataset.dataset(Path(path).expanduser(), format="parquet", partitioning="hive").to_batches()
        yield from enumerate((record for batch in batches for record in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: the file is damaged or cut short ({error}).") from None


def read_table(
    path: str | Path, required: Sequence[str], encoding: str = "utf-8"
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the rows of a CSV or TSV file with their line numbers, keyed by lower-case column name.

    The header is the first line that names every `required` column. Cells are strings, exactly as written.
    """
    with open_text(path, encoding, newline="") as stream:
        yield from _all_or_nothing(scan_table(stream, required, encoding), path)


def open_from_start(path: str) -> IO[bytes]:
    """A pipe, such as `<(cat file)`, gives its bytes once, so every reader gets them from one copy."""
    file = Path(path)
    return open_local(_copy_of_pipe(path, file.stat().st_ino).name if file.is_fifo() else path)


@cache
def _copy_of_pipe(path: str, inode: int) -> IO[bytes]:
    copy = tempfile.NamedTemporaryFile(prefix="yearmark-")  # noqa: SIM115 (It is deleted when the process ends.)
    with Path(path).open("rb") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy


def _all_or_nothing(records: Iterable[Record], path: str | Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for position, fields, reason, raw in records:
        if reason:
            raise InputError(f"{path}:{position}: {reason.removeprefix(UNREADABLE + ': ')}: {raw.strip()[:80]!r}")
        yield position, fields

"""Writing one file, such as a report or an export, without harming anything else."""

import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from elcore.errors import InputError
from elcore.formats.records import MAX_ROW_CHARACTERS
from elcore.formats.streams import uncompressed_name
from jobs.storage import FileSystem
from jobs.storage.base import hidden_beside
from jobs.storage.publish import MANIFEST, load_manifest

_HEAD_BYTES = 4096


class FileKind(NamedTuple):
    """`start` matches how every release has begun such a file. Without it, no file is replaced."""

    name: str
    start: re.Pattern[bytes] | None


@contextmanager
def writing_file(fs: FileSystem, target: str, kind: FileKind) -> Iterator[IO[bytes]]:
    """Yield a file that becomes `target` if the block ends without an error."""
    if uncompressed_name(target) != target:
        raise InputError(f"{target}: the output is not compressed. Leave the last suffix out.")
    refuse_inside_output(fs, target)
    _refuse_foreign(fs, target, kind)
    folder, _, name = target.rpartition("/")
    staging = hidden_beside(target, uuid.uuid4().hex)
    fs.make_folder(folder or "/")
    with tempfile.TemporaryDirectory(prefix="yearmark-") as scratch:
        with Path(scratch, name).open("wb") as file:
            yield file
        try:
            fs.upload(Path(scratch, name), staging)
            fs.sync(staging)
            fs.rename(staging, target)
        finally:
            fs.delete(staging)


def refuse_inside_output(fs: FileSystem, target: str) -> None:
    """Raise InputError if a path lies at any depth in a model, a KB or another folder that Yearmark published."""
    folder = target.rpartition("/")[0]
    while folder and not folder.endswith(("/", ":")):
        if fs.exists(f"{folder}/{MANIFEST}") and (manifest := load_manifest(fs, folder)):
            raise InputError(f"{target}: is inside Yearmark's {manifest['kind']} output. Choose another --out.")
        if fs.exists(f"{folder}/model.json") and fs.is_folder(f"{folder}/tagger"):  # A model need have no manifest.
            raise InputError(f"{target}: is inside a model. Choose another --out.")
        folder = folder.rpartition("/")[0]


def _refuse_foreign(fs: FileSystem, target: str, kind: FileKind) -> None:
    if not fs.exists(target):
        return
    if fs.is_folder(target):
        raise InputError(f"{target}: is a folder. Give --out the name of a file.")
    if kind.start is None:
        raise InputError(f"{target}: exists, and a {kind.name} may have been edited. Choose another --out.")
    existing = fs.download(target)
    if not (existing.is_file() and _is_empty_or_starts(existing, kind.start)):
        raise InputError(f"{target}: exists and is not an earlier {kind.name}. Choose another --out, or delete it.")


def _is_empty_or_starts(path: Path, start: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES) + file.readline(MAX_ROW_CHARACTERS)
    return not head or start.match(head) is not None

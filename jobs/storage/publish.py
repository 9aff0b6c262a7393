"""The one way to publish a folder: write it aside, then swap it in so that a crash at any point loses nothing."""

import json
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from elcore.errors import InputError
from jobs.storage import FileSystem, locate
from jobs.storage.base import hidden_beside
from jobs.storage.fingerprints import fingerprint
from jobs.storage.local import LocalFileSystem

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

FORMAT_VERSION = 2
MANIFEST = "_manifest.json"


@dataclass(frozen=True)
class Swap:
    """Replaces the folder `target`, with the folder `work` for its intermediate states.

    Once the marker `retiring` exists the new content is complete, and `settle` always rolls forward. The marker's
    name tells which of the two renames is under way, so this also holds where a rename is a copy, file by file.
    """

    fs: FileSystem
    target: str
    work: str
    is_table: bool = False

    def commit(self, staging: str, kind: str, details: Mapping[str, Any]) -> None:
        """Give a finished staging folder its manifest and make it the target."""
        entries = [name for name in self.fs.names(staging) if name != MANIFEST]
        write_manifest(self.fs, staging, kind, {**details, "entries": entries})
        self.fs.sync(staging)
        self.fs.rename(staging, f"{self.work}/next")
        self.fs.write(f"{self.work}/retiring", b"")
        self.settle()

    def settle(self) -> None:
        """Finish a swap that was committed, and drop one that was not."""
        fs, retiring, installing = self.fs, f"{self.work}/retiring", f"{self.work}/installing"
        if fs.exists(retiring) and not fs.exists(installing):
            fs.move(self.target, f"{self.work}/previous")
            fs.rename(retiring, installing)
        if fs.exists(installing):
            fs.move(f"{self.work}/next", self.target)
            self._keep_foreign_files()
            fs.delete(retiring)
            fs.delete(installing)
        fs.delete(self.work)

    def _keep_foreign_files(self) -> None:
        """Carry over what a user put into the published folder, such as notes or a licence.

        In a table, a user's own data would be read beside ours, so it gets a name that readers skip.
        """
        previous = f"{self.work}/previous"
        if not self.fs.exists(f"{previous}/{MANIFEST}"):
            return
        manifest = json.loads(self.fs.read(f"{previous}/{MANIFEST}"))
        ours = {*manifest["entries"], *self.fs.names(self.target)}
        for name in set(self.fs.names(previous)) - ours:
            is_data = name[0] not in "_." and (name.endswith(".parquet") or self.fs.is_folder(f"{previous}/{name}"))
            kept_as = f"_{name}.{fingerprint(manifest, 8)}.set-aside" if self.is_table and is_data else name
            self.fs.move(f"{previous}/{name}", f"{self.target}/{kept_as}")


@contextmanager
def publish(
    out: str | Path, kind: str, spark: "SparkSession | None" = None, details: Mapping[str, Any] | None = None
) -> Iterator[str]:
    """Yield an empty staging folder, which becomes `out` if the block ends without an error.

    `details` go into the manifest when the block ends, so the block may still fill them in. Inside the block `out`
    is locked, and holds the earlier output. A non-empty `out` that is not an output of this kind is refused.
    """
    fs, target = locate(out, spark)
    if isinstance(fs, LocalFileSystem) and fs.native(target).is_mount():
        raise InputError(f"{out}: is a mount point, which cannot be swapped. Give --out a folder inside it.")
    swap = _swap_beside(fs, target)
    with fs.lock(f"{swap.work}.lock", str(out)):
        swap.settle()
        refuse_foreign(fs, target, kind)
        staging = f"{swap.work}/staging-{uuid.uuid4().hex}"  # Tasks of a killed run may still be writing to theirs.
        fs.make_folder(staging)
        try:
            yield staging
        except BaseException:
            fs.delete(swap.work)
            raise
        swap.commit(staging, kind, details or {})


@contextmanager
def locally(staging: str, spark: "SparkSession | None" = None) -> Iterator[Path]:
    """Yield a local folder to fill: a staging folder itself, or one whose content is uploaded to it afterwards."""
    fs, folder = locate(staging, spark)
    if isinstance(fs, LocalFileSystem):
        yield fs.native(folder)
        return
    with tempfile.TemporaryDirectory(prefix="yearmark-") as temporary:
        yield Path(temporary)
        for each in list(Path(temporary).iterdir()):
            fs.upload(each, f"{folder}/{each.name}")


def read_manifest(path: str | Path, kind: str, spark: "SparkSession | None" = None) -> dict[str, Any]:
    """Return the manifest of a published folder, or raise InputError if it is not one of this kind."""
    fs, folder = _locate_published(path, spark)
    manifest = load_manifest(fs, folder)
    if manifest is None or manifest["kind"] != kind:
        found = f"holds {manifest['kind']}" if manifest else f"has no {MANIFEST}"
        raise InputError(f"{path}: expected Yearmark's {kind} output, but this {found}. Check the path.")
    return manifest


def local_folder(path: str | Path, spark: "SparkSession | None" = None) -> Path:
    """Return a local folder with the content of a published one: itself if it is local, else a temporary copy."""
    fs, folder = _locate_published(path, spark)
    return fs.download(folder)


def restore(fs: FileSystem, folder: str) -> None:
    """Put a published folder in place if a crash caught it between two renames."""
    swap = _swap_beside(fs, folder)
    if {"retiring", "installing"} & set(fs.names(swap.work)):
        with fs.lock(f"{swap.work}.lock", folder):
            swap.settle()


def load_manifest(fs: FileSystem, folder: str) -> dict[str, Any] | None:
    """Return a folder's manifest, or None if it has none of ours."""
    try:
        manifest = json.loads(fs.read(f"{folder}/{MANIFEST}")) if MANIFEST in fs.names(folder) else None
    except ValueError:
        return None
    if not isinstance(manifest, dict) or manifest.get("producer") != "yearmark":
        return None
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder}: has format version {manifest['format_version']}. Upgrade Yearmark to use it.")
    return manifest


def write_manifest(fs: FileSystem, folder: str, kind: str, details: Mapping[str, Any]) -> None:
    """Write a manifest into a folder that is not published yet."""
    published = datetime.now(UTC).isoformat(timespec="milliseconds")
    ours = {"producer": "yearmark", "kind": kind, "format_version": FORMAT_VERSION, "published": published}
    fs.write(f"{folder}/{MANIFEST}", json.dumps({**details, **ours}, indent=1).encode())


def refuse_foreign(fs: FileSystem, folder: str, kind: str) -> None:
    """Raise InputError unless a path is missing, an empty folder, or our own output of this kind."""
    if not fs.exists(folder) or (fs.is_folder(folder) and not fs.names(folder)):
        return
    manifest = load_manifest(fs, folder)
    if manifest is None or manifest["kind"] != kind:
        raise InputError(f"{folder}: exists and is not Yearmark's {kind} output. Give --out a new or empty folder.")


def _swap_beside(fs: FileSystem, target: str) -> Swap:
    return Swap(fs, target, hidden_beside(target, "publishing"))


def _locate_published(path: str | Path, spark: "SparkSession | None") -> tuple[FileSystem, str]:
    fs, folder = locate(path, spark)
    restore(fs, folder)
    if not fs.is_folder(folder):
        raise InputError(f"{path}: no such folder. Check the path.")
    return fs, folder

"""List an archive on any file system. A local one needs no Spark, so a job can check it before it starts one."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import pyarrow.compute as pc

from elcore.errors import InputError
from elcore.formats.listing import Found, Listing, is_left_out_folder, select_files, where
from elcore.formats.probe import check_start
from elcore.formats.records import ArchiveFile, ReadOptions
from elcore.formats.streams import Opener, open_local
from jobs.storage import FileSystem, is_remote, is_table, locate, running
from jobs.storage.base import WILDCARD, fixed_start
from jobs.storage.publish import MANIFEST, load_manifest
from jobs.storage.table_folders import refuse_tables

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class ArchiveSource(Protocol):
    """The settings of a command that reads an archive."""

    @property
    def archive(self) -> str | None: ...

    @property
    def exclude(self) -> tuple[str, ...]: ...

    def read_options(self) -> ReadOptions: ...


def list_archive(spark: "SparkSession | None", settings: ArchiveSource) -> Listing:
    """Return the archive's files, without Yearmark's own outputs. Raise InputError if there are none."""
    if is_table(str(settings.archive)):
        from jobs.storage.table_archive import list_parts

        return list_parts(running(spark, str(settings.archive)), str(settings.archive), settings.read_options())
    fs, path = _locate_plainly(str(settings.archive), spark)
    is_glob = _is_glob(fs, path)
    root = fixed_start(path) if is_glob else path
    if not (is_glob or fs.is_folder(path)):
        root = posixpath.dirname(path)
    excluded = {found for each in settings.exclude for found in _expand(*_locate_plainly(each, spark))}

    def skips(folder: str) -> bool:
        return folder in excluded or is_left_out_folder(folder[len(root) + 1 :])

    def noting_outputs(walk: Iterator[Found]) -> Iterator[Found]:
        for found in walk:
            if found.path.endswith(f"/{MANIFEST}") and _is_output_inside(fs, posixpath.dirname(found.path), root):
                excluded.add(posixpath.dirname(found.path))
            yield found

    found = noting_outputs(fs.walk(_expand(fs, path), skips))
    listing = _without(select_files(root, found, fs.opener(), None if is_glob else path), excluded)
    if not len(listing.table):
        raise InputError(f"{settings.archive}: no archive files here. Check --archive.")
    refuse_tables(fs, root, listing.table["path"])
    return listing


def list_files(spark: "SparkSession | None", settings: ArchiveSource) -> list[ArchiveFile]:
    """Return the archive's files, sorted, after `probe_files`."""
    files = list(list_archive(spark, settings).files())
    probe_files(files, settings)
    return files


def probe_files(files: Sequence[ArchiveFile], settings: ArchiveSource) -> None:
    """Check the start of the archive, so that a wrong option stops the job before any work is done."""
    files = [file for file in files if not is_table(file.path)]  # A table is checked when it is listed.
    check_start(files, settings.read_options(), opener_for(files))


def opener_for(files: Sequence[ArchiveFile], for_executors: bool = False) -> Opener:
    """Return the function that streams these files."""
    remote = next((file.path for file in files if is_remote(file.path)), None)
    return locate(remote)[0].opener(for_executors) if remote else open_local


def _locate_plainly(path: str, spark: "SparkSession | None") -> tuple[FileSystem, str]:
    """Locate a path, and spell a local one without its scheme."""
    fs, full = locate(path, spark)
    return fs, full.removeprefix("file://")


def _is_glob(fs: FileSystem, path: str) -> bool:
    return WILDCARD.search(path) is not None and not fs.exists(path)


def _expand(fs: FileSystem, path: str) -> list[str]:
    return fs.glob(path) if _is_glob(fs, path) else [path]


def _is_output_inside(fs: FileSystem, folder: str, root: str) -> bool:
    return folder != root and load_manifest(fs, folder) is not None


def _without(listing: Listing, excluded: set[str]) -> Listing:
    """Drop the files at or under these paths."""
    table = listing.table
    for path in excluded:
        is_excluded = pc.or_(pc.equal(table["path"], path), pc.starts_with(table["path"], f"{path}/"))
        table = where(table, pc.invert(is_excluded))
    return replace(listing, table=table)

"""Refuses the folders of Delta, Iceberg and Hudi tables. Their Parquet files also hold deleted and replaced rows."""

import posixpath
import re

import pyarrow as pa
import pyarrow.compute as pc

from elcore.errors import InputError
from jobs.storage.base import FileSystem

_PARTITIONS = re.compile(r"(/[^/=]+=[^/]*)+$")


def refuse_tables(fs: FileSystem, root: str, paths: pa.ChunkedArray) -> None:
    """Look for a table at or around the archive's folder `root`, and among the archive's `paths`."""
    parquet = paths.filter(pc.ends_with(paths, ".parquet"))
    if not len(parquet):
        return
    described = paths.filter(pc.match_substring_regex(paths, r"/(_delta_log/[^/]*|metadata/[^/]*\.metadata\.json)$"))
    folders = [root, posixpath.dirname(parquet[0].as_py())]
    folders += [posixpath.dirname(posixpath.dirname(path)) for path in described[:1].to_pylist()]
    for folder in dict.fromkeys(_PARTITIONS.sub("", folder) for folder in folders):
        if kind := _table_kind(fs, folder):
            raise InputError(
                f"{folder}: belongs to {kind} table, whose files also hold deleted rows. "
                "Read it through Spark's catalog, with --archive table:NAME."
            )


def _table_kind(fs: FileSystem, folder: str) -> str | None:
    if fs.exists(f"{folder}/_delta_log"):
        return "a Delta"
    if fs.exists(f"{folder}/.hoodie"):
        return "a Hudi"
    metadata = fs.names(f"{folder.removesuffix('/data')}/metadata")
    return "an Iceberg" if any(name.endswith(".metadata.json") for name in metadata) else None

"""Folders on a local disk or on any Hadoop file system, behind one small interface."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from elcore.errors import InputError
from jobs.storage.base import FileSystem
from jobs.storage.local import LocalFileSystem

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["TABLE", "FileSystem", "as_glob", "has_scheme", "is_remote", "is_table", "local_file", "locate", "running"]

TABLE = "table:"


def is_table(path: str | Path) -> bool:
    """Tell whether a path stands for a table in Spark's catalog, or for a part of one."""
    return str(path).startswith(TABLE)


def has_scheme(path: str | Path) -> bool:
    """Tell `hdfs://...`, `file:/...` and `table:...` from a plain path."""
    return is_table(path) or re.match(r"[A-Za-z][\w+.-]+:/", str(path)) is not None


def is_remote(path: str | Path) -> bool:
    """Tell whether a path's scheme is one that only Spark opens."""
    return has_scheme(path) and not str(path).startswith("file:")


def as_glob(path: str) -> str:
    """Escape a path for Spark's readers, which take every path as a glob."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", path)


def locate(path: str | Path, spark: "SparkSession | None" = None) -> tuple[FileSystem, str]:
    """Return a path's file system, and the path in a full form that Spark takes too.

    A plain path is on the default file system of `spark`, or local without it. A remote one needs a running session.
    """
    path = str(path)
    if is_table(path):
        raise InputError(f"{path}: only --archive can be a table. To write annotations to one, add --table.")
    if path.startswith("file:/"):
        return LocalFileSystem(), f"file://{LocalFileSystem.native(path).resolve()}"
    if has_scheme(path) or spark is not None:
        from jobs.storage.hadoop.files import HadoopFileSystem, default_is_local

        spark = running(spark, path)
        if has_scheme(path) or not default_is_local(spark):
            remote = HadoopFileSystem(spark, path)
            return remote, remote.qualify(path)
    return LocalFileSystem(), str(Path(path).expanduser().resolve())


def local_file(path: str) -> str:
    """Return a plain path as it is, and for one with a scheme a local file or folder with the same content."""
    if not has_scheme(path):
        return path
    fs, full = locate(path)
    return str(fs.download(full))


def running(spark: "SparkSession | None", path: str) -> "SparkSession":
    """Return the session through which a remote path is reached."""
    from pyspark.sql import SparkSession

    spark = spark or SparkSession.getActiveSession()
    if spark is None:
        raise InputError(f"{path}: is on a remote file system, which only Spark can reach. Give a local path.")
    return spark

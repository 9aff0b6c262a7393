"""Folders on a local disk or on any Hadoop file system, behind one small interface."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from elcore.errors import InputError
from jobs.storage.base import FileSystem
from jobs.storage.local import LocalFileSystem

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["FileSystem", "as_glob", "has_scheme", "is_remote", "locate"]


def has_scheme(path: str | Path) -> bool:
    """Tell `hdfs://...` and `file:/...` from a plain path."""
    return re.match(r"[A-Za-z][\w+.-]+:/", str(path)) is not None


def is_remote(path: str | Path) -> bool:
    """Tell whether a path's scheme is one that only Hadoop opens."""
    return has_scheme(path) and not str(path).startswith("file:")


def as_glob(path: str) -> str:
    """Escape a path for Spark's readers, which take every path as a glob."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", path)


def locate(path: str | Path, spark: "SparkSession | None" = None) -> tuple[FileSystem, str]:
    """Return a path's file system, and the path in a full form that Spark takes too.

    A plain path is on the default file system of `spark`, or local without it. A remote one needs a running session.
    """
    path = str(path)
    if path.startswith("file:/"):
        return LocalFileSystem(), f"file://{LocalFileSystem.native(path).resolve()}"
    if has_scheme(path) or spark is not None:
        from pyspark.sql import SparkSession

        from jobs.storage.hadoop.files import HadoopFileSystem, default_is_local

        spark = spark or SparkSession.getActiveSession()
        if spark is None:
            raise InputError(f"{path}: is on a remote file system, which only Spark can reach. Give a local path.")
        if has_scheme(path) or not default_is_local(spark):
            remote = HadoopFileSystem(spark, path)
            return remote, remote.qualify(path)
    return LocalFileSystem(), str(Path(path).expanduser().resolve())

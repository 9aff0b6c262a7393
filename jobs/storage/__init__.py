"""Folders on a local disk or on any Hadoop file system, behind one small interface."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.commands.shared.settings import SparkSettings
from jobs.storage.base import FileSystem
from jobs.storage.local import LocalFileSystem

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["FileSystem", "as_glob", "has_scheme", "locate"]


def has_scheme(path: str | Path) -> bool:
    """Tell `hdfs://...` and `file:/...` from a plain path."""
    return re.match(r"[A-Za-z][\w+.-]+:/", str(path)) is not None


def as_glob(path: str) -> str:
    """Escape a path for Spark's readers, which take every path as a glob."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", path)


def locate(path: str | Path, spark: "SparkSession | None" = None) -> tuple[FileSystem, str]:
    """Return a path's file system, and the path in a full form that Spark takes too.

    A plain path is on Spark's default file system, or local without Spark. Only a remote path starts a JVM.
    """
    path = str(path)
    if path.startswith("file:/"):
        return LocalFileSystem(), f"file://{LocalFileSystem.native(path).resolve()}"
    if not has_scheme(path) and (spark is None or _default_is_local(spark)):
        return LocalFileSystem(), str(Path(path).expanduser().resolve())

    from jobs.spark.session import spark_session
    from jobs.storage.hadoop import HadoopFileSystem

    remote = HadoopFileSystem(spark or spark_session(SparkSettings()), path)
    return remote, remote.qualify(path)


def _default_is_local(spark: "SparkSession") -> bool:
    return spark.sparkContext._jsc.hadoopConfiguration().get("fs.defaultFS").startswith("file:")

"""Where the sources of a KB lie."""

from pathlib import Path
from typing import TYPE_CHECKING

from elcore.errors import InputError
from jobs.storage import locate

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def check_source(source: str, spark: "SparkSession | None" = None) -> None:
    fs, path = locate(source, spark)
    if not Path(source).is_fifo() and not fs.exists(path):
        raise InputError(f"{source}: no such file. Check --source.")


def local_copy(source: str, spark: "SparkSession | None" = None) -> Path:
    """Return a source as a local path. A pipe keeps the name that it was given: its real one cannot be opened."""
    check_source(source, spark)
    fs, path = locate(source, spark)
    return Path(source) if Path(source).is_fifo() else fs.download(path)

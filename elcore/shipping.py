"""Gets folders, files and our own code to the executors, from a session of Spark or of Spark Connect."""

import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from pyspark import SparkContext
from pyspark.sql import SparkSession

PACKAGES = ("elcore", "cluster_features", "jobs")
# Spark serves a file from where it lies, so what was shipped stays for as long as its context or session does.
_OUTBOXES: WeakKeyDictionary[SparkContext | SparkSession, tempfile.TemporaryDirectory] = WeakKeyDictionary()


def ship_folder(spark: SparkSession, folder: str | Path, name: str) -> str:
    """Return what `SparkFiles.get` turns into a copy of a local folder. One `name` must always mean one content."""
    folder, context = Path(folder).resolve(), _context(spark)
    if context and runs_in_one_process(context.master):
        return str(folder)
    return _ship_archive(spark, name, list(folder.iterdir()))


def ship_file(spark: SparkSession, path: Path, name: str) -> str:
    """Ship a copy, so that the file may be edited while the job runs."""
    name += path.suffix
    _ship_once(spark, name, lambda copy: shutil.copyfile(path, copy))
    return name


def ship_code(spark: SparkSession) -> None:
    """Give executors the driver's own copy of our packages. Under Spark Connect they must have them installed."""
    name, context = "yearmark-code", _context(spark)
    if context is None or runs_in_one_process(context.master):
        return
    includes = context._python_includes  # `addPyFile` takes only zip files, in which numba cannot cache.
    assert includes is not None
    if name not in includes:
        includes.append(_ship_archive(spark, name, [Path(__file__).parents[1] / package for package in PACKAGES]))


def runs_in_one_process(master: str | None) -> bool:
    """Tell `local` and `local[N]` from masters with executors of their own."""
    return str(master).partition("[")[0] == "local"


def _context(spark: SparkSession) -> SparkContext | None:
    return None if type(spark).__module__.startswith("pyspark.sql.connect") else spark.sparkContext


def _ship_archive(spark: SparkSession, name: str, content: list[Path]) -> str:
    def write(archive: Path) -> None:
        with tarfile.open(archive, "w", dereference=True) as tar:
            for path in content:
                tar.add(path, path.name, filter=_without_starters)

    _ship_once(spark, f"{name}.tar", write, unpacked_as=name)
    return name


def _ship_once(spark: SparkSession, name: str, write: Callable[[Path], object], unpacked_as: str | None = None) -> None:
    context = _context(spark)
    owner = context or spark
    if owner not in _OUTBOXES:
        _OUTBOXES[owner] = tempfile.TemporaryDirectory(prefix="yearmark-")
    path = Path(_OUTBOXES[owner].name, name)
    if path.exists():
        return
    try:
        write(path)
        source = f"{path.as_uri()}#{unpacked_as}" if unpacked_as else str(path)
        if context is None:
            spark.addArtifacts(source, archive=bool(unpacked_as), file=not unpacked_as)
        elif unpacked_as:
            context.addArchive(source)
        else:
            context.addFile(source)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _without_starters(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """A job ships the one model that it uses apart from the code."""
    return None if entry.isdir() and entry.name.startswith("elcore/starters/") else entry

"""The input of one run: which files changed, their rows, and the keys of the files that did not."""

import uuid
from collections.abc import Collection, Iterable
from functools import reduce

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.errors import InputError
from elcore.formats.documents import storable
from elcore.formats.records import UNREADABLE
from elcore.formats.text_hashes import MEASURED, measure_texts
from jobs.annotations.ledger import KnownFile
from jobs.annotations.output import Output
from jobs.annotations.tables import read_years
from jobs.annotations.years import UNDATED
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.shared.summary import progress
from jobs.spark.archive import map_archive
from jobs.storage import locate
from jobs.storage.fingerprints import fingerprint
from jobs.storage.listing import list_archive, probe_files

_KEYS = {"id": "string", "date": "string", "text_hash": "string", "source": "string", "position": "long"}
_EMPTY_FILE = 2**32  # Stands among the 32-bit hashes of bad rows for a file that has no rows at all.
_SURVEY = (
    "count_if(reason IS NULL)",
    "collect_set(if(reason IS NULL, NULL, hash(raw)))",
    "count(reason)",
    f"any(startswith(reason, '{UNREADABLE}'))",
)


class Inputs:
    """Reads files on request, and keeps `ledger` (not yet published) in step with what it read."""

    def __init__(self, spark: SparkSession, settings: AnnotateSettings, output: Output) -> None:
        self._spark, self._settings, self._output = spark, settings, output
        inside = output.root.removeprefix("file://") + "/"
        listed = list_archive(spark, settings).files()
        self.given = {
            storable(file.path): file for file in listed if not file.path.removeprefix("file://").startswith(inside)
        }
        if not self.given:
            raise InputError(f"{settings.archive}: holds nothing but this job's own output. Check --archive.")
        self.read_now: set[str] = set()
        self.forgotten: set[str] = set()
        self._frames: list[DataFrame] = []
        self._options = repr(settings.read_options())

    def read_changed(self) -> None:
        """Load the ledger, then read the files that are new, have changed, or could not be read last time."""
        self.ledger = self._output.ledger()
        self.before = dict(self.ledger.files)
        trusted = {path: known for path, known in self.before.items() if not known.failed}
        changed = [path for path in self.given if not self._describe(path).same_version(trusted.get(path))]
        if len(changed) == len(self.given):
            probe_files(list(self.given.values()), self._settings)
        self.read(changed)

    def read(self, paths: Collection[str]) -> None:
        """Read files once, keep their rows on the executors' disks, and count them into the ledger."""
        if not paths:
            return
        progress(f"Reading {len(paths):,} of {len(self.given):,} files")
        files, schema = [self.given[path] for path in sorted(paths)], from_arrow_schema(MEASURED)
        rows = map_archive(self._spark, self._settings, measure_texts, schema, files)
        rows = rows.selectExpr("* EXCEPT (year)", f"coalesce(year, {UNDATED}) AS y")
        self._frames.append(rows.persist(StorageLevel.DISK_ONLY))
        found = {path: self._describe(path) for path in paths}
        survey = rows.groupBy("source", "y").agg(*map(F.expr, _SURVEY))
        for source, year, count, bad_rows, n_rejected, failed in survey.collect():
            file = found[source]
            file.documents |= {year: count} if count else {}
            file.rejected += n_rejected
            file.bad_rows.update(bad_rows)
            file.failed |= bool(failed)
        self._add_history(found)
        self.ledger.files.update(found)
        self.read_now.update(paths)

    def rows(self) -> DataFrame:
        """All rows that were read in this run, rejected ones included."""
        return reduce(DataFrame.unionByName, self._frames)

    def documents(self) -> DataFrame:
        return self.rows().where("reason IS NULL")

    def years_touched(self) -> set[int]:
        """Return the years that the files read or forgotten in this run hold, or held."""
        paths = self.read_now | self.forgotten
        return {
            year
            for files in (self.before, self.ledger.files)
            for path in paths & files.keys()
            for year in files[path].documents
        }

    def keys(self, years: Collection[int], paths: Iterable[str]) -> list[DataFrame]:
        """Return the keys that these files hold in these years, from this run's rows or else from the stored keys."""
        unread = [path for path in set(paths) - self.read_now if self.ledger.files[path].documents.keys() & years]
        frames = [self.stored_keys(years, unread).withColumn("unread", F.lit(True))] if unread else []
        if self._frames:
            fresh = self.documents().where(f"y IN ({', '.join(map(str, years))})")
            frames.append(fresh.selectExpr("y", *_KEYS, "characters", "false AS unread"))
        return frames

    def stored_keys(self, years: Collection[int], paths: Collection[str]) -> DataFrame:
        """Return the keys that these files held in these years when they were last read."""
        folders = [self._output.keys_folder(name, year) for year, name in self.ledger.keys.items() if year in years]
        sources = self._spark.createDataFrame(pa.table({"source": pa.array(paths, pa.string())}))
        return read_years(self._spark, folders, _KEYS).join(F.broadcast(sources), "source", "left_semi")

    def forget(self, all_others: bool) -> None:
        """Drop files that were not given from the ledger: all, or those that were deleted from a touched year."""
        touched = self.years_touched()
        for path in self.ledger.files.keys() - self.given.keys():
            if all_others or (self.ledger.files[path].documents.keys() & touched and self._is_deleted(path)):
                self.forgotten.add(path)
                del self.ledger.files[path]

    def store_keys(self) -> None:
        """Write anew, in one file each, the keys of the years that were touched."""
        touched, name = self.years_touched(), uuid.uuid4().hex
        years = touched & self.ledger.sources_by_year(self.ledger.files).keys()
        if years:
            keys = reduce(
                DataFrame.unionByName, (keys.select("y", *_KEYS) for keys in self.keys(years, self.ledger.files))
            )
            tasks = min(len(years), self._spark.sparkContext.defaultParallelism)
            keys.repartition(tasks, "y").write.partitionBy("y").parquet(self._output.keys_folder(name))
            self._output.fs.sync(self._output.keys_folder(name))
        kept = {year: folder for year, folder in self.ledger.keys.items() if year not in touched}
        self.ledger.keys = kept | dict.fromkeys(years, name)

    def _add_history(self, found: dict[str, KnownFile]) -> None:
        """A new file's bad rows are tolerated, unless this run prunes: the file may be a damaged copy of another."""
        tolerated = {row for file in self.before.values() for row in file.tolerated}
        wary = self._settings.prune and bool(self._output.years())
        for path, file in found.items():
            earlier = self.before.get(path)
            if not (file.documents or file.rejected):
                file.bad_rows = {_EMPTY_FILE}
            file.tolerated = file.bad_rows & tolerated if earlier or wary else file.bad_rows
            file.years_ever = set(file.documents) | (earlier.years_ever if earlier else set())

    def _is_deleted(self, path: str) -> bool:
        fs, full = locate(path, self._spark)
        return not fs.exists(full)

    def _describe(self, path: str) -> KnownFile:
        file = self.given[path]  # Its name within the archive can give its documents their id and date.
        options = fingerprint((self._options, file.name), 12)
        return KnownFile(size=file.size, modified=file.modified, options=options)

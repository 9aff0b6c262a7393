"""A folder of feature tables on any file system. `elcore.feature_folder` defines its format."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from cluster_features.counts import positions
from elcore.arrow_files import parquet_bytes
from elcore.feature_folder import DESCRIPTION, TABLES, Description, Part, read_description
from jobs.storage import FileSystem, locate

KIND = "features"
_ROWS_PER_FILE = 250_000


@dataclass(frozen=True)
class FeatureFolder:
    """Published or in staging, on any file system."""

    fs: FileSystem
    path: str

    @classmethod
    def at(cls, path: str, spark: SparkSession) -> "FeatureFolder":
        return cls(*locate(path, spark))

    @cached_property
    def description(self) -> Description:
        return read_description(self.fs.download(f"{self.path}/{DESCRIPTION}"))

    @property
    def parts(self) -> list[Part]:
        return [part for part, name in TABLES.items() if self.has(name)]

    def has(self, name: str) -> bool:
        return self.fs.exists(f"{self.path}/{name}")

    def read(self, part: Part) -> pa.Table:
        return pq.read_table(self.fs.download(f"{self.path}/{TABLES[part]}"), partitioning=None)

    def write(self, part: Part, table: pa.Table) -> None:
        for number, start in enumerate(range(0, max(len(table), 1), _ROWS_PER_FILE)):
            self.write_file(
                f"{TABLES[part]}/part-{number:05}.parquet", parquet_bytes(table.slice(start, _ROWS_PER_FILE))
            )

    def write_file(self, name: str, content: bytes) -> None:
        self.fs.write(f"{self.path}/{name}", content)


def table_fingerprint(table: pa.Table) -> str:
    """Hash a table's content."""
    digest = hashlib.sha256()
    for batch in table.combine_chunks().to_batches(_ROWS_PER_FILE):
        digest.update(batch.serialize())
    return digest.hexdigest()[:16]


def keep_missing(table: pa.Table, earlier: pa.Table | None) -> pa.Table:
    """Append the `earlier` rows whose first column is not in `table`, so that extending loses no word or phrase."""
    if earlier is None:
        return table
    missing = positions(earlier.column(0), table.column(0)) < 0
    return pa.concat_tables([table, earlier.filter(missing).cast(table.schema)])

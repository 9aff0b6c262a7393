"""DuckDB, for annotations on a local disk."""

import glob
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import duckdb
import pyarrow as pa

from elcore.mentions import ANNOTATION
from jobs.annotations.years import UNDATED
from jobs.answers.engine import Engine
from jobs.answers.keys import search_keys
from jobs.storage.local import LocalFileSystem

_COLUMNS = ("id", "date", "text_hash", "model_id", *ANNOTATION.names)
_BATCH_DOCUMENTS = 256


class LocalEngine(Engine):
    explode, length, hash = "unnest", "len", "hash"

    def __init__(self, files_by_year: Mapping[int, list[str]], may_repeat: bool) -> None:
        """A document `may_repeat` in a year whose files a user has rearranged."""
        self._scratch = tempfile.TemporaryDirectory(prefix="yearmark-")
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": str(Path(self._scratch.name, "spill")),
            }
        )
        self._connection.execute("SET enable_progress_bar = false")
        self._connection.create_function("search_key", search_keys, ["VARCHAR"], "VARCHAR", type="arrow")  # type: ignore[call-overload]
        self.put_files("year_files", [path for paths in files_by_year.values() for path in paths])
        years = [year for year, paths in files_by_year.items() for _ in paths]
        year = f"nullif({years}[CAST(file_number AS int) + 1], {UNDATED})"
        once = "DISTINCT ON (year, id)" if may_repeat else ""
        self.view("stored", f"SELECT {once} {', '.join(_COLUMNS)}, {year} AS year FROM year_files")

    def query(self, sql: str) -> pa.Table:
        table: pa.Table = self._connection.sql(sql).to_arrow_table()
        # DuckDB's sums of integers have 128 bits, which Arrow gives as decimals.
        fields = [each.with_type(pa.int64()) if pa.types.is_decimal(each.type) else each for each in table.schema]
        return table.cast(pa.schema(fields))

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        """Stream a result of any size. Other queries may run meanwhile."""
        yield from self._connection.cursor().sql(sql).to_arrow_reader(_BATCH_DOCUMENTS)

    def view(self, name: str, sql: str) -> None:
        self._connection.execute(f"CREATE OR REPLACE VIEW {name} AS {sql}")

    def keep(self, name: str, sql: str) -> None:
        self._connection.execute(f"CREATE OR REPLACE TABLE {name} AS {sql}")

    def put(self, name: str, table: pa.Table) -> None:
        self._connection.register(name, table)

    def put_files(self, name: str, paths: list[str]) -> None:
        escaped = (glob.escape(str(LocalFileSystem.native(path))).replace("'", "''") for path in paths)
        listed = ", ".join(f"'{path}'" for path in escaped)
        self.view(name, f"SELECT *, file_index AS file_number FROM read_parquet([{listed}], hive_partitioning = false)")

    def close(self) -> None:
        self._connection.close()
        self._scratch.cleanup()

"""Spark, for annotations that a cluster holds."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from elcore.frames import from_arrow, to_arrow
from jobs.answers.engine import Engine
from jobs.answers.keys import search_keys
from jobs.storage import as_glob


class SparkEngine(Engine):
    explode, length, hash = "explode", "size", "xxhash64"

    def __init__(self, documents: DataFrame) -> None:
        self._spark = documents.sparkSession
        self._names: set[str] = set()
        self._kept: list[DataFrame] = []
        self._spark.udf.register("search_key", F.pandas_udf(_search_keys, "string"))  # type: ignore[call-overload]
        self._define("stored", documents)

    def query(self, sql: str) -> pa.Table:
        return to_arrow(self._spark.sql(sql))

    def view(self, name: str, sql: str) -> None:
        self._define(name, self._spark.sql(sql))

    def keep(self, name: str, sql: str) -> None:
        self._kept.append(self._spark.sql(sql).persist())
        self._define(name, self._kept[-1])

    def put(self, name: str, table: pa.Table) -> None:
        self._define(name, F.broadcast(from_arrow(self._spark, table)))

    def put_files(self, name: str, paths: list[str]) -> None:
        self._define(name, self._spark.read.parquet(*map(as_glob, paths)))

    def close(self) -> None:
        for frame in self._kept:
            frame.unpersist()
        for name in self._names:
            self._spark.catalog.dropTempView(name)

    def _define(self, name: str, frame: DataFrame) -> None:
        frame.createOrReplaceTempView(name)
        self._names.add(name)


def _search_keys(spellings: pd.Series) -> pd.Series:
    return search_keys(pa.array(spellings, pa.string())).to_pandas()

"""What the jobs need of a DataFrame, in forms that every supported Spark has."""

from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyspark
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

BEFORE_SPARK_4 = pyspark.__version__.startswith("3.")


def to_arrow(frame: DataFrame) -> pa.Table:
    """Collect a frame on the driver."""
    if not BEFORE_SPARK_4:
        return frame.toArrow()
    batches = cast(Any, frame)._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    data = table.to_pylist() if BEFORE_SPARK_4 else table
    return spark.createDataFrame(data, from_arrow_schema(table.schema))


def in_partitions(frame: DataFrame, count: int, number: Column) -> DataFrame:
    """Send each row to the partition with that number, by way of a key that Spark hashes to it."""
    keys = np.arange(32 * count, dtype=np.uint32)
    partitions, first_keys = np.unique(_spark_hash(keys) % count, return_index=True)
    assert len(partitions) == count
    return frame.repartition(count, F.get(F.expr(f"array({', '.join(map(str, first_keys))})"), number.cast("int")))


def _spark_hash(keys: np.ndarray) -> np.ndarray:
    """Spark's `hash` of integers: MurmurHash3 with seed 42. Bucketed tables depend on it, so it does not change."""
    mixed = _rotated(keys * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    mixed = (_rotated(mixed ^ 42, 13) * 5 + np.uint32(0xE6546B64)) ^ 4
    mixed = (mixed ^ (mixed >> 16)) * np.uint32(0x85EBCA6B)
    mixed = (mixed ^ (mixed >> 13)) * np.uint32(0xC2B2AE35)
    return (mixed ^ (mixed >> 16)).view(np.int32)


def _rotated(values: np.ndarray, bits: int) -> np.ndarray:
    return (values << bits) | (values >> (32 - bits))

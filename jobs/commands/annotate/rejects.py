"""The table of rejected rows, which outlives the run that found them."""

import io
from collections import Counter
from collections.abc import Collection
from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from jobs.annotations.output import Output
from jobs.annotations.years import UNDATED
from jobs.commands.annotate.inputs import Inputs
from jobs.commands.annotate.plan import Fate, Plan
from jobs.storage import as_glob

CONFLICT = "another text has the same year and id"
_SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "position": pa.int64(),
        "reason": pa.string(),
        "raw": pa.string(),
        "year": pa.int32(),
        "source_modified": pa.int64(),
    }
)
_VERSION = ["source", "source_modified"]
_YEAR = f"coalesce(year, {UNDATED})"
_ROWS_PER_FILE = 200_000


def update_rejects(spark: SparkSession, output: Output, inputs: Inputs, plan: Plan | None, pruning: bool) -> None:
    """Add this run's rejects. An earlier one goes when its file is corrected, or pruned from the archive."""
    if not output.fs.exists(output.rejected):
        _publish_empty(output)
    found = _found(inputs, plan)
    any_earlier = bool(output.rejected_by_year())
    if not found and not (any_earlier and (plan or inputs.read_now or inputs.forgotten)):
        return
    current = _versions(spark, {path: file.modified for path, file in inputs.given.items()})
    frames = [frame.join(current, "source").select(*_SCHEMA.names) for frame in found]
    if any_earlier:
        earlier = spark.read.parquet(as_glob(output.rejected))
        if pruning:
            earlier = earlier.join(current, _VERSION, "left_semi")
        frames.append(_still_standing(earlier, current, inputs, plan.counts if plan else ()))
    rejects, staging = reduce(DataFrame.unionByName, frames).select(*_SCHEMA.names).persist(), output.scratch()
    by_year: Counter[int] = Counter()
    reasons: Counter[str] = Counter()
    for year, reason, count in rejects.groupBy(F.expr(_YEAR), "reason").count().collect():
        by_year[year] += count
        reasons[reason] += count
    rejects.repartition(1 + sum(by_year.values()) // _ROWS_PER_FILE).write.parquet(staging)
    rejects.unpersist()
    output.publish_rejected(staging, by_year, dict(reasons.most_common(10)))


def _found(inputs: Inputs, plan: Plan | None) -> list[DataFrame]:
    year, frames = f"nullif(y, {UNDATED}) AS year", []
    if any(inputs.ledger.files[path].rejected for path in inputs.read_now):
        frames.append(inputs.rows().where("reason IS NOT NULL").selectExpr("source", "position", "reason", "raw", year))
    if plan and any(counts[Fate.CONFLICT] for counts in plan.counts.values()):
        raw = "to_json(struct(id, date, text_hash, winner AS kept)) AS raw"
        frames.append(
            plan.with_fate(Fate.CONFLICT).selectExpr("source", "position", f"'{CONFLICT}' AS reason", raw, year)
        )
    return frames


def _still_standing(earlier: DataFrame, current: DataFrame, inputs: Inputs, planned: Collection[int]) -> DataFrame:
    """Drop the rejects that this run has judged again."""
    spark, conflict = earlier.sparkSession, F.col("reason") == CONFLICT
    reread = _versions(spark, {path: inputs.given[path].modified for path in inputs.read_now})
    replanned = F.expr(_YEAR).isin(list(planned))
    parts = [
        earlier.where(~conflict).join(reread, _VERSION, "left_anti"),
        earlier.where(conflict & replanned).join(current, _VERSION, "left_anti"),
        earlier.where(conflict & ~replanned),
    ]
    return reduce(DataFrame.unionByName, parts).join(_versions(spark, _corrected(inputs)), _VERSION, "left_anti")


def _corrected(inputs: Inputs) -> dict[str, int]:
    """Return the earlier versions of the files that were edited.

    A file that shares no document with its earlier version is another night's file under the same name. The rows
    that the earlier one lost are then recorded nowhere else, so they stay.
    """
    changed = {
        path: earlier
        for path in inputs.read_now & inputs.before.keys()
        if (earlier := inputs.before[path]).modified != inputs.given[path].modified
    }
    edited = {path for path, earlier in changed.items() if not earlier.documents}
    if years := {year for earlier in changed.values() for year in earlier.documents}:
        shared = inputs.stored_keys(years, list(changed)).join(inputs.documents(), ["source", "y", "id"], "left_semi")
        edited.update(source for (source,) in shared.select("source").distinct().collect())
    return {path: changed[path].modified for path in edited}


def _versions(spark: SparkSession, modified: dict[str, int]) -> DataFrame:
    schema = pa.schema([_SCHEMA.field(name) for name in _VERSION])
    return F.broadcast(spark.createDataFrame(pa.table([list(modified), list(modified.values())], schema=schema)))


def _publish_empty(output: Output) -> None:
    """A query on the rejects must work before there are any."""
    staging, content = output.scratch(), io.BytesIO()
    pq.write_table(pa.Table.from_batches([], _SCHEMA), content)
    output.fs.write(f"{staging}/empty.parquet", content.getvalue())
    output.publish_rejected(staging, {}, {})

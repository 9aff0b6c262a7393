"""The tables of rejected and of superseded rows, which outlive the run that found them."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from elcore.frames import from_arrow, to_arrow
from jobs.annotations.output import LEFT_OUT
from jobs.annotations.years import UNDATED
from jobs.commands.annotate.inputs import rows_in
from jobs.commands.annotate.keys import Keys, union
from jobs.commands.annotate.moves import edited_files
from jobs.commands.annotate.plan import Fate, Plan
from jobs.storage import as_glob

_REASONS = {
    Fate.CONFLICT: "another text has the same year and id",
    Fate.SUPERSEDED: "a later revision has the same year and id",
}
_VERSION = ["source", "source_modified"]
_YEAR = f"coalesce(year, {UNDATED})"
_ROWS_PER_FILE = 200_000


def update_left_out(keys: Keys, plan: Plan | None, forgets: bool) -> None:
    """Add this run's rows. An earlier one goes when it is judged again, or its file is corrected or forgotten."""
    inputs, output = keys.inputs, keys.output
    anything_changed = plan or len(inputs.read) or (forgets and len(inputs.others))
    for table, fate in ((output.rejected, Fate.CONFLICT), (output.superseded, Fate.SUPERSEDED)):
        frames = [_outvoted(plan, fate)] if plan and plan.total(fate) else []
        if table == output.rejected and inputs.read["rejected"].to_numpy().any():
            assert inputs.reading.rows is not None
            frames.append(inputs.reading.rows.where("reason IS NOT NULL"))
        frames = [_with_file_time(keys, frame) for frame in frames]
        if output.counts_by_year(table) and anything_changed:
            frames.append(_still_standing(keys, keys.spark.read.parquet(as_glob(table)), plan, forgets))
        if frames:
            _publish(keys, table, union(frames[1:], frames[0]).select(*LEFT_OUT.names))


def _outvoted(plan: Plan, fate: Fate) -> DataFrame:
    kept = "struct(winner.source, winner.position, winner.text_hash) AS kept"
    raw = f"to_json(struct(id, date, text_hash, {kept})) AS raw"
    return plan.with_fate(fate).selectExpr("source", "position", f"'{_REASONS[fate]}' AS reason", raw, "y")


def _with_file_time(keys: Keys, rows: DataFrame) -> DataFrame:
    sources = to_arrow(rows.selectExpr("source AS path").distinct())
    times = _versions(keys, keys.inputs.given, sources)
    return rows.join(times, "source").withColumn("year", F.expr(f"nullif(y, {UNDATED})")).select(*LEFT_OUT.names)


def _still_standing(keys: Keys, earlier: DataFrame, plan: Plan | None, forgets: bool) -> DataFrame:
    """Drop the rows that this run has judged again."""
    inputs, sources = keys.inputs, to_arrow(earlier.selectExpr("source AS path").distinct())
    current, reread = (_versions(keys, files, sources) for files in (inputs.given, inputs.read))
    if forgets:
        earlier = earlier.join(current, _VERSION, "left_semi")
    is_from_plan = F.col("reason").isin(*_REASONS.values())
    is_replanned = F.expr(_YEAR).isin(list(plan.years if plan else ()))
    standing = (
        earlier.where(~is_from_plan)
        .join(reread, _VERSION, "left_anti")
        .unionByName(earlier.where(is_from_plan & is_replanned).join(current, _VERSION, "left_anti"))
        .unionByName(earlier.where(is_from_plan & ~is_replanned))
    )
    return standing.join(_corrected(keys, sources), _VERSION, "left_anti") if len(inputs.earlier) else standing


def _corrected(keys: Keys, sources: pa.Table) -> DataFrame:
    """Return the earlier versions of the files that were edited.

    The rows that last night's file of the same name lost are recorded nowhere else, so they stay.
    """
    earlier, read = keys.inputs.earlier, keys.inputs.read
    changed = earlier.filter(pc.not_equal(earlier["modified"], read["modified"].take(rows_in(read, earlier))))
    gave_nothing = pa.array([not any(counts) for counts in changed["documents"].to_pylist()], pa.bool_())
    edited = edited_files(keys).union(keys.sources(changed.filter(gave_nothing)))
    return _versions(keys, changed, sources).join(edited, "source", "left_semi")


def _versions(keys: Keys, files: pa.Table, sources: pa.Table) -> DataFrame:
    """Return the path and time of those of these files that are among `sources`."""
    chosen = files.select(["path", "modified"])
    chosen = chosen.filter(pc.is_in(chosen["path"], sources["path"].cast(chosen["path"].type)))
    schema = pa.schema([LEFT_OUT.field(name) for name in _VERSION])
    return from_arrow(keys.spark, chosen.rename_columns(_VERSION).cast(schema))


def _publish(keys: Keys, table: str, rows: DataFrame) -> None:
    rows, staging = rows.persist(), keys.output.scratch()
    by_year: Counter[int] = Counter()
    reasons: Counter[str] = Counter()
    for year, reason, count in rows.groupBy(F.expr(_YEAR), "reason").count().collect():
        by_year[year] += count
        reasons[reason] += count
    rows.repartition(1 + by_year.total() // _ROWS_PER_FILE).write.parquet(staging)
    rows.unpersist()
    keys.output.publish_left_out(table, staging, by_year, dict(reasons.most_common(10)))

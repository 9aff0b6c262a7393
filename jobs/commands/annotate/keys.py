"""The keys of all known files: tonight's from the rows that were read, and the others' from the ledger."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from elcore.frames import from_arrow
from jobs.annotations.ledger import KEYS, Ledger, in_years, years_of
from jobs.annotations.output import Output
from jobs.annotations.tables import no_rows, read_years
from jobs.commands.annotate.inputs import Inputs

_WHERE_FILES_ARE = {"given": "boolean", "unread": "boolean", "gone": "boolean"}


@dataclass(frozen=True)
class Keys:
    spark: SparkSession
    output: Output
    ledger: Ledger
    inputs: Inputs

    def tonight(self, years: Collection[int]) -> DataFrame:
        """Return `y` and the `KEYS` of these years, and whether each one's file is `given`, `unread` or `gone`."""
        inputs = self.inputs
        frames = []
        if inputs.reading.rows is not None:
            frames.append(self.fresh().where(F.col("y").isin(list(years))).selectExpr("*", *_flags(given=True)))
        if len(damaged := in_years(inputs.read.filter(inputs.read["damaged"]), years)):
            lost = self.stored(damaged, years).join(self.fresh(), ["source", "y", "id"], "left_anti")
            frames.append(lost.withColumn("held", F.lit(True)).selectExpr("*", *_flags(given=True)))
        present, gone = (inputs.others.filter(mask) for mask in (~pc.field("gone"), pc.field("gone")))
        for files, flags in (
            (inputs.skipped, _flags(given=True, unread=True)),
            (present, _flags(unread=True)),
            (gone, _flags(unread=True, gone=True)),
        ):
            if len(files := in_years(files, years)):
                frames.append(self.stored(files, years).selectExpr("*", *flags))
        return union(frames, no_rows(self.spark, {"y": "int"} | KEYS | _WHERE_FILES_ARE))

    def fresh(self) -> DataFrame:
        """Return the keys of the documents that were read tonight."""
        return self.inputs.reading.documents.withColumn("held", F.lit(False)).select("y", *KEYS)

    def stored(self, files: pa.Table, years: Collection[int] | None = None) -> DataFrame:
        """Return the keys that these files had when the ledger was written."""
        wanted = years_of(files) if years is None else years
        folders = [self.output.keys_folder(name, year) for year, name in self.ledger.keys.items() if year in wanted]
        keys = read_years(self.spark, folders, KEYS).withColumn("held", F.expr("coalesce(held, false)"))
        return keys.join(self.sources(files), "source", "left_semi").select("y", *KEYS)

    def sources(self, files: pa.Table) -> DataFrame:
        return from_arrow(self.spark, pa.table({"source": files["path"].cast(pa.string())}))


def union(frames: list[DataFrame], empty: DataFrame) -> DataFrame:
    """Put frames under each other by column name; a column that some lack is null there."""
    return reduce(lambda first, other: first.unionByName(other, allowMissingColumns=True), frames, empty)


def _flags(given: bool = False, unread: bool = False, gone: bool = False) -> list[str]:
    return [f"{given} AS given", f"{unread} AS unread", f"{gone} AS gone"]

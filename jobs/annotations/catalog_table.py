"""A copy of the published years in an Iceberg or Delta table, where a reader sees a whole night or none of it."""

from dataclasses import dataclass
from typing import Self

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from elcore.errors import InputError
from jobs.annotations.output import Output
from jobs.annotations.tables import COLUMNS, OPTIONAL_COLUMNS, read_published
from jobs.annotations.years import UNDATED
from jobs.storage.fingerprints import fingerprint

_OWNER = "yearmark.annotations"
_FORMATS = ("iceberg", "delta")


@dataclass(frozen=True)
class CatalogTable:
    """Each row names the `publication` of its year, so the table itself tells what it lacks, also after a crash."""

    spark: SparkSession
    output: Output
    name: str
    table_format: str

    @classmethod
    def check(cls, spark: SparkSession, output: Output, name: str) -> Self:
        """Raise InputError unless the table is this output's own, or can be made."""
        table = cls(spark, output, name, _format_of(spark, name))
        try:
            properties = spark.sql("SHOW TBLPROPERTIES IDENTIFIER(:name)", {"name": name}).collect()
        except AnalysisException as error:
            if "TABLE_OR_VIEW_NOT_FOUND" in str(error):
                return table
            raise InputError(f"--table {name}: {str(error).strip().splitlines()[0]}") from None
        if (_OWNER, output.root) not in properties:
            raise InputError(
                f"--table {name}: exists, and is not a copy of {output.root}. Name a new table. "
                f"If the folder has moved, set the table's property {_OWNER} to its new path."
            )
        return table

    def update(self) -> list[int]:
        """Replace the years that differ from the folder's, in one commit. Return those years."""
        wanted = {year: fingerprint(manifest) for year, manifest in self.output.years().items()}
        if not self.spark.catalog.tableExists(self.name):
            empty = self._documents({}).writeTo(self.name).using(self.table_format)
            empty.partitionedBy(F.col("year")).tableProperty(_OWNER, self.output.root).create()
        self.spark.catalog.refreshTable(self.name)
        rows = self.spark.table(self.name).selectExpr(f"coalesce(year, {UNDATED})", "publication").distinct().collect()
        found = {(year, publication) for year, publication in rows}
        changed = sorted({year for year, _ in found.symmetric_difference(wanted.items())})
        if changed:
            is_changed = F.col("year").isin(changed)
            if UNDATED in changed:
                is_changed |= F.col("year").isNull()
            documents = self._documents({year: wanted[year] for year in changed if year in wanted})
            documents.writeTo(self.name).overwrite(is_changed)
        return changed

    def _documents(self, publications: dict[int, str]) -> DataFrame:
        columns = COLUMNS | OPTIONAL_COLUMNS
        by_year = "".join(f"WHEN {year} THEN '{publication}' " for year, publication in publications.items())
        return read_published(self.spark, self.output, publications, columns).selectExpr(
            *columns,
            f"nullif(y, {UNDATED}) AS year",
            f"CASE y {by_year}END AS publication" if by_year else "CAST(NULL AS string) AS publication",
        )


def _format_of(spark: SparkSession, name: str) -> str:
    """Go by the class of the table's catalog. Spark's own cannot replace rows in one commit."""
    named = [name.partition(".")[0].strip("`")] if "." in name else []
    catalogs = [*named, spark.catalog.currentCatalog()]
    classes = filter(None, (spark.conf.get(f"spark.sql.catalog.{catalog}", None) for catalog in catalogs))
    catalog_class = next(classes, "").lower()
    for table_format in _FORMATS:
        if table_format in catalog_class:
            return table_format
    raise InputError(
        f"--table {name}: is not in an Iceberg or Delta catalog, so a year could not be replaced in one commit. "
        "Give Spark such a catalog with spark.sql.catalog.NAME, and name the table NAME.DATABASE.TABLE."
    )

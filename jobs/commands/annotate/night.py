"""Plan: which years need work, and what becomes of each of their documents."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from elcore.errors import InputError
from jobs.annotations.ledger import sum_by_year, years_of
from jobs.annotations.tables import VERSION_COLUMNS, read_published, read_years
from jobs.annotations.years import label, parse_years
from jobs.commands.annotate.annotator import Annotator
from jobs.commands.annotate.keys import Keys, union
from jobs.commands.annotate.moves import moved_documents, refuse_new_ids
from jobs.commands.annotate.plan import Plan
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.storage.fingerprints import fingerprint

_ORIGIN = "CASE WHEN held AND given THEN 'held' WHEN given THEN 'input' ELSE 'elsewhere' END AS origin"


@dataclass(frozen=True)
class Night:
    """One run's view of the years. `published` has their manifests as the run found them."""

    settings: AnnotateSettings
    keys: Keys
    annotator: Annotator
    published: dict[int, dict[str, Any]]

    @cached_property
    def documents(self) -> dict[int, int]:
        """How many rows of the input are documents of each year."""
        return {year: count for year, count in sum_by_year(self.keys.inputs.given, "documents").items() if count}

    @cached_property
    def years(self) -> set[int]:
        """The input's years that `--years` allows."""
        return self.allowed(self.documents)

    @cached_property
    def doubted(self) -> set[int]:
        return years_of(self.keys.inputs.given, "doubted_years")

    @cached_property
    def prunable(self) -> set[int]:
        return self.allowed(self.published) - self.doubted if self.settings.prune else set()

    def allowed(self, years: Collection[int]) -> set[int]:
        return set(years) & parse_years(self.settings.years) if self.settings.years else set(years)

    def signature(self, year: int, manifest: dict[str, Any]) -> str:
        """Hash all that decides a year's content, and the publication that has that content."""
        return fingerprint((self._readings.get(year), self.annotator.id, manifest.get("publication")), 32)

    def plan(self) -> Plan | None:
        """Return the plan of the years that are not settled, if there are any."""
        self._refuse_nothing()
        if not self.settings.prune:
            refuse_new_ids(self.keys, self.settings.read_options())
        years = self._unsettled()
        if not years:
            return None
        frames = []
        if from_years := self._years_to_leave():
            moved = moved_documents(self.keys, from_years, self.years).persist()
            left = {year for (year,) in moved.select("y").distinct().collect()}
            frames += [moved.withColumn("origin", F.lit("moved"))] if left else []
            years |= left
        return Plan.compare(union([*frames, *self._published_and_saved(years)], self._keys_by_origin(years)), years)

    @cached_property
    def _readings(self) -> dict[int, int]:
        return sum_by_year(self.keys.inputs.given, "reading")

    def _refuse_nothing(self) -> None:
        if self.documents and not self.years:
            found = ", ".join(map(label, sorted(self.documents)))
            raise InputError(f"--years {self.settings.years}: the archive only has documents of {found}.")
        any_rows = self.documents or self.keys.inputs.given["rejected"].to_numpy().any()
        if not any_rows and (self.settings.prune or not self.published):
            raise InputError(f"{self.settings.archive}: holds no documents. Check --archive.")

    def _unsettled(self) -> set[int]:
        published = self.allowed(self.published)
        disturbed = (published & self.keys.inputs.touched) | self.keys.output.rearranged_years(published)
        return disturbed | {year for year in self.years | self.prunable if not self._is_settled(year)}

    def _is_settled(self, year: int) -> bool:
        settled = self.keys.ledger.settled.get(year)
        if settled is None or settled.signature != self.signature(year, self.published.get(year, {})):
            return False
        return not (settled.absent and year in self.prunable)

    def _years_to_leave(self) -> set[int]:
        """Return the published years that may have documents which no file holds."""
        inputs, settled = self.keys.inputs, self.keys.ledger.settled
        stale = {year for year in self.published if year not in settled or settled[year].stale}
        return self.allowed((stale | years_of(inputs.earlier) | years_of(inputs.vanished)) & self.published.keys())

    def _keys_by_origin(self, years: set[int]) -> DataFrame:
        keys = self.keys.tonight(years).where("NOT gone")
        return keys.selectExpr("*", _ORIGIN).withColumn("model_id", F.lit(self.annotator.id))

    def _published_and_saved(self, years: set[int]) -> list[DataFrame]:
        spark, output = self.keys.spark, self.keys.output
        saved = [output.pieces_folder(year) for year in years.intersection(output.unfinished())]
        frames = {"published": read_published(spark, output, years), "saved": read_years(spark, saved, VERSION_COLUMNS)}
        return [frame.select("y", *VERSION_COLUMNS, F.lit(name).alias("origin")) for name, frame in frames.items()]

"""One run's decisions about years: which need a plan, which may be pruned, and which are settled afterwards."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from elcore.errors import InputError
from jobs.annotations.ledger import SettledYear
from jobs.annotations.output import Output
from jobs.annotations.tables import VERSION_COLUMNS, read_years
from jobs.annotations.years import label, parse_years
from jobs.commands.annotate.inputs import Inputs
from jobs.commands.annotate.plan import Fate, Plan
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.shared.summary import progress
from jobs.storage import locate


class Night:
    """`years` are those of the input that `--years` allows; `held` are the years that must not be pruned."""

    def __init__(self, settings: AnnotateSettings, output: Output, inputs: Inputs, model_id: str) -> None:
        self._settings, self._output, self._inputs, self._model_id = settings, output, inputs, model_id
        self._published = output.years()
        self._allowed = parse_years(settings.years) if settings.years else None
        self._sources = inputs.ledger.sources_by_year(inputs.given)
        self.years = self._within(self._sources)
        self.held = self._held_years() if settings.prune else set()
        self._refuse_nothing()

    @property
    def prunes_everywhere(self) -> bool:
        """Whether the input is known to be the whole archive, so that other files can be forgotten."""
        return self._settings.prune and self._allowed is None and not self.held

    def plan(self, spark: SparkSession) -> Plan | None:
        """Plan the years that are not settled, if there are any. This reads skipped files whose text is needed."""
        while years := self._unsettled():
            plan = Plan(self._rows(spark, years))
            if not plan.unread:
                return plan
            plan.rows.unpersist()
            self._inputs.read(plan.unread)
            self._sources = self._inputs.ledger.sources_by_year(self._inputs.given)
            self.years = self._within(self._sources)
        return None

    def years_to_prune(self, plan: Plan | None) -> set[int]:
        """Return the years whose absent documents go. Pruning every published document is refused."""
        if plan is None or not self._settings.prune:
            return set()
        pruned = {year for year, counts in plan.counts.items() if counts[Fate.ABSENT]} - self.held
        if pruned and plan.published.total() == plan.published[Fate.ABSENT] and self.years <= plan.counts.keys():
            raise InputError(
                f"{self._settings.archive}: has none of the documents that are published, so --prune would remove "
                "them all. Check --archive, --years and the field options, or start afresh with a new --out."
            )
        return pruned

    def remember(self, plan: Plan | None, pruned: Collection[int]) -> None:
        """Record what is settled now. This comes last: a run that dies earlier is simply planned again."""
        ledger, self._published = self._inputs.ledger, self._output.years()
        for year, counts in plan.counts.items() if plan else ():
            absent = 0 if year in pruned else counts[Fate.ABSENT]
            signature = self._signature(year)
            ledger.settled[year] = SettledYear(signature=signature, conflicts=counts[Fate.CONFLICT], absent=absent)
        for year in self.years.intersection(self._output.unfinished()):
            self._output.fs.delete(self._output.pieces_folder(year))
        self._inputs.store_keys()
        ledger.last_run = datetime.now(UTC).isoformat(timespec="seconds")
        ledger.model, ledger.read_options = locate(self._settings.model)[1], asdict(self._settings.read_options())
        self._output.publish_ledger(ledger)

    def _within(self, years: Collection[int]) -> set[int]:
        return {year for year in years if self._allowed is None or year in self._allowed}

    def _refuse_nothing(self) -> None:
        if self._sources and not self.years:
            found = ", ".join(map(label, sorted(self._sources)))
            raise InputError(f"--years {self._settings.years}: the archive only has documents of {found}.")
        any_rejected = any(self._inputs.ledger.files[path].rejected for path in self._inputs.given)
        if not (self._sources or any_rejected) and (self._settings.prune or not self._published):
            raise InputError(f"{self._settings.archive}: holds no documents. Check --archive.")

    def _held_years(self) -> set[int]:
        """A row that cannot be read may be a document that seems absent, so new damage holds pruning back."""
        held: set[int] = set()
        for path in self._inputs.given:
            file = self._inputs.ledger.files[path]
            if file.damaged:
                at_risk = self._published.keys() & (
                    self._published if file.failed else file.years_ever or self._published
                )
                if at_risk - held:
                    years = ", ".join(map(label, sorted(at_risk)))
                    progress(f"Not pruning {years}: {path} is empty or has unreadable rows. Repair or remove them.")
                held |= at_risk
        return held

    def _signature(self, year: int) -> str:
        publication = self._published.get(year, {}).get("publication")
        return self._inputs.ledger.signature(self._sources.get(year, []), self._model_id, publication)

    def _unsettled(self) -> set[int]:
        prunable = self._within(self._published) - self.held if self._settings.prune else set()
        years = self.years & self._inputs.years_touched()
        for year in self.years | prunable:
            settled = self._inputs.ledger.settled.get(year)
            if not settled or settled.signature != self._signature(year) or (settled.absent and year in prunable):
                years.add(year)
        return years

    def _rows(self, spark: SparkSession, years: set[int]) -> DataFrame:
        """Return the keys of these years in the input, in the published folders and in saved pieces."""
        output = self._output
        frames = [
            keys.withColumns({"origin": F.lit("input"), "model_id": F.lit(self._model_id)})
            for keys in self._inputs.keys(years, self._inputs.given)
        ]
        published = [output.year_folder(year) for year in years & self._published.keys()]
        saved = [output.pieces_folder(year) for year in years.intersection(output.unfinished())]
        for origin, folders in (("published", published), ("saved", saved)):
            if folders:
                frames.append(read_years(spark, folders, VERSION_COLUMNS).withColumn("origin", F.lit(origin)))
        shape = spark.sql("SELECT '' AS source, 0L AS position, 0 AS characters, false AS unread LIMIT 0")
        return reduce(lambda first, other: first.unionByName(other, allowMissingColumns=True), frames, shape)

"""Carries out a plan: annotates piece by piece, and publishes each year as soon as it is whole."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from elcore.frames import in_partitions
from elcore.mentions import RULES
from elcore.udf import ShippedModel, annotate_documents
from jobs.annotations.ledger import in_years
from jobs.annotations.tables import COLUMNS, OPTIONAL_COLUMNS, Counts, read_published, read_years, write_years
from jobs.annotations.years import label
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.pieces import TASKS_PER_CORE, Cells, task_count
from jobs.commands.annotate.plan import ABSENT, Fate, Plan
from jobs.commands.shared.summary import progress

PIECE_SECONDS = 300
FILE_BYTES = 128 * 2**20
MAX_SMALL_FILES = 8
MAX_LISTED_INPUTS = 1000
# Characters per core that a slow and a fast model surely do in minutes.
_FIRST_SLOW_PIECE, _FIRST_FAST_PIECE = 3e5, 32e6


class Writer:
    """Writes what a plan calls for, and removes the absent documents of the years in `pruned`."""

    def __init__(self, night: Night, plan: Plan, pruned: Collection[int]) -> None:
        self._night, self._plan, self._pruned = night, plan, set(pruned)
        self._spark, self._output, self._inputs = night.keys.spark, night.keys.output, night.keys.inputs
        self._published = night.published.keys()
        self._resumed = set(self._output.unfinished())
        self._annotated: dict[int, Counts] = defaultdict(Counts)
        is_used = {"collection": night.settings.collection_field, RULES.name: night.annotator.rules}
        self._optional_columns = [name for name in OPTIONAL_COLUMNS if is_used[name]]

    def run(self) -> dict[int, Counts]:
        """Return what the model did, by year. Unless their size is given, pieces follow the measured speed."""
        annotator, piece_characters = self._night.annotator, self._night.settings.piece_characters
        todo = self._plan.cells
        per_core = _FIRST_SLOW_PIECE if annotator.is_slow else _FIRST_FAST_PIECE
        changing = (Fate.NEW, Fate.SAVED, Fate.CARRIED, Fate.MOVED)
        waiting = {year for year, counts in self._plan.counts.items() if any(counts[fate] for fate in changing)}
        waiting |= self._pruned | self._output.rearranged_years(self._plan.years & self._published)
        while True:
            whole = sorted(waiting.difference(todo.years))
            self._publish(whole)
            waiting.difference_update(whole)
            if not len(todo):
                return self._annotated
            cores, started = self._spark.sparkContext.defaultParallelism, time.monotonic()
            piece, todo = todo.split(piece_characters or per_core * cores)
            size = int(piece.characters.sum())
            self._annotate(piece, annotator.ship(self._spark), task_count(size, cores, per_core / TASKS_PER_CORE))
            per_core = size / cores / (time.monotonic() - started) * PIECE_SECONDS

    def _annotate(self, piece: Cells, model: ShippedModel, count: int) -> None:
        years, tasks = piece.years, piece.tasks(count)
        span = label(years[0]) if len(years) == 1 else f"{label(years[0])} to {label(years[-1])}"
        progress(f"Annotating {span}: {piece.characters.sum() / 1e6:,.1f}M characters")
        wanted = self._plan.with_fate(Fate.NEW).where(f"cell BETWEEN {piece.numbers[0]} AND {piece.numbers[-1]}")
        identity = ["position", "source", "y", "id", "text_hash"]
        optional = {"collection"} & set(self._optional_columns)
        wanted = wanted.select(*identity, "cell", "keeps_mentions")
        if self._plan.relinked:
            wanted, optional = self._with_earlier(wanted, years), {*optional, "earlier"}
        documents = self._inputs.reading.documents.where(f"y BETWEEN {years[0]} AND {years[-1]}").join(wanted, identity)
        documents = in_partitions(documents, int(tasks.max()) + 1, piece.task_column(tasks))
        documents = documents.select("y", "id", "date", "text_hash", "text", *sorted(optional))
        annotated = annotate_documents(documents, model).withColumn("model_id", F.lit(model.id))
        for year, (folder, counts) in write_years(annotated, years, self._output).items():
            self._output.move_files(folder, self._output.pieces_folder(year))
            self._annotated[year].add(counts)

    def _with_earlier(self, wanted: DataFrame, years: list[int]) -> DataFrame:
        """Add the published annotation of each document that keeps its mentions."""
        published = read_published(self._spark, self._output, years, COLUMNS | OPTIONAL_COLUMNS)
        earlier = published.selectExpr("y", "id", "true AS keeps_mentions", "struct(mentions, rules) AS earlier")
        return wanted.join(earlier, ["y", "id", "keeps_mentions"], "left")

    def _publish(self, years: list[int]) -> None:
        for year in years:
            if not self._expected(year):
                self._output.remove_year(year)
                progress(f"{label(year)}: removed")
        years = [year for year in years if self._expected(year)]
        ready = {
            year: (self._output.pieces_folder(year), self._annotated[year]) for year in years if self._is_ready(year)
        }
        merged = self._merge([year for year in years if year not in ready])
        for year, (folder, counts) in (ready | merged).items():
            if counts.documents != self._expected(year):
                raise RuntimeError(
                    f"{label(year)} would have {counts.documents:,} documents instead of {self._expected(year):,}, "
                    "so it was not published. If the archive changed while the job ran, run it again."
                )
            staging = self._output.scratch()
            self._output.move_files(folder, staging)
            self._output.publish_year(year, staging, self._manifest(year, counts))
            self._output.fs.delete(self._output.pieces_folder(year))
            progress(f"{label(year)}: published {counts.documents:,} documents, {counts.mentions:,} mentions")

    def _expected(self, year: int) -> int:
        counts = self._plan.counts[year]
        return (
            counts[Fate.NEW]
            + counts[Fate.SAVED]
            + counts[Fate.CARRIED]
            + counts[Fate.UNCHANGED]
            + self._left_alone(year)
        )

    def _left_alone(self, year: int) -> int:
        """Count the published documents that stay although the input lacks them."""
        return self._plan.counts[year][Fate.HELD] + (0 if year in self._pruned else self._plan.absent(year))

    def _is_ready(self, year: int) -> bool:
        """Tell whether this run's files are the whole year, and few enough to publish as they are."""
        if year in self._resumed or self._annotated[year].documents != self._expected(year):
            return False
        return len(self._output.parquet_files(self._output.pieces_folder(year))) <= MAX_SMALL_FILES

    def _merge(self, years: list[int]) -> dict[int, tuple[str, Counts]]:
        """Rewrite years from the published documents that stay and the pieces that are wanted, in full-size files."""
        if not years:
            return {}
        output = self._output
        old = {year: output.year_folder(year) for year in years if year in self._published}
        new = {year: output.pieces_folder(year) for year in years if output.fs.exists(output.pieces_folder(year))}
        documents = self._staying(old).unionByName(self._arriving(new.values()))
        # A document that is left alone keeps all that it has.
        manifests = [self._night.published[year] for year in old if self._left_alone(year)]
        used = {*self._optional_columns, *(name for manifest in manifests for name in manifest.get("columns", []))}
        n_partitions, cases = 0, []
        for year in years:
            paths = [path for folders in (old, new) if year in folders for path in output.parquet_files(folders[year])]
            n_files = max(1, math.ceil(sum(output.fs.stamp(path)[0] for path in paths) / FILE_BYTES))
            cases.append(f"WHEN {year} THEN {n_partitions} + pmod(hash(id), {n_files})")
            n_partitions += n_files
        merged = documents.drop(*OPTIONAL_COLUMNS.keys() - used)
        partition = F.expr(f"CASE y {' '.join(cases)} END")
        return write_years(in_partitions(merged, n_partitions, partition), years, output)

    def _staying(self, years: Collection[int]) -> DataFrame:
        """Return the published documents that are not replaced or removed. Carried ones are now this model's."""
        plan = self._plan
        pruned = plan.with_fate(*ABSENT).where(F.col("y").isin(list(self._pruned)))
        leaving = plan.with_fate(Fate.NEW, Fate.SAVED, Fate.MOVED).union(pruned).select("y", "id")
        published = read_published(self._spark, self._output, years, COLUMNS | OPTIONAL_COLUMNS)
        staying = published.join(leaving, ["y", "id"], "left_anti")
        if not plan.total(Fate.CARRIED):
            return staying
        carried = plan.with_fate(Fate.CARRIED).select("y", "id", F.lit(self._night.annotator.id).alias("new_id"))
        staying = staying.join(carried, ["y", "id"], "left")
        return staying.withColumn("model_id", F.coalesce("new_id", "model_id")).drop("new_id")

    def _arriving(self, folders: Iterable[str]) -> DataFrame:
        """Return the documents in finished pieces that the plan wants."""
        wanted = self._plan.with_fate(Fate.NEW, Fate.SAVED)
        pieces = read_years(self._spark, folders, COLUMNS | OPTIONAL_COLUMNS)
        same = [pieces[name].eqNullSafe(wanted[name]) for name in ("y", "id", "text_hash", "date", "collection")]
        return pieces.where(F.col("model_id") == self._night.annotator.id).join(wanted, same, "left_semi")

    def _manifest(self, year: int, counts: Counts) -> dict[str, object]:
        inputs = in_years(self._inputs.given.select(["path", "size", "modified", "years"]), [year]).sort_by("path")
        return {
            **vars(counts),
            "models": sorted(counts.models),
            "columns": sorted(counts.columns),
            "n_inputs": len(inputs),
            "inputs": inputs[-MAX_LISTED_INPUTS:].drop_columns("years").to_pylist(),
        }

"""Carries out a plan: annotates piece by piece, and publishes each year as soon as it is whole."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from functools import reduce
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import elcore
from elcore.model_folder import read_about
from elcore.udf import ShippedModel, annotate_documents, ship_model
from jobs.annotations.ledger import in_years
from jobs.annotations.output import Output
from jobs.annotations.tables import COLUMNS, Counts, read_published, read_years, write_years
from jobs.annotations.years import label
from jobs.commands.annotate.inputs import Inputs
from jobs.commands.annotate.pieces import TASKS_PER_CORE, Cells, task_count
from jobs.commands.annotate.plan import ABSENT, Fate, Plan
from jobs.commands.shared.summary import progress

PIECE_SECONDS = 300
FILE_BYTES = 128 * 2**20
MAX_SMALL_FILES = 8
MAX_LISTED_INPUTS = 1000


class Writer:
    """Writes what a plan calls for, and removes the absent documents of the years in `pruned`."""

    def __init__(self, output: Output, inputs: Inputs, plan: Plan, pruned: Collection[int]) -> None:
        self._output, self._inputs, self._plan = output, inputs, plan
        self._spark = plan.rows.sparkSession
        self._published = output.years().keys()
        self._resumed = set(output.unfinished())
        self._annotated: dict[int, Counts] = defaultdict(Counts)
        self._pruned = set(pruned)

    def run(self, model: Path, piece_characters: int | None) -> dict[int, Counts]:
        """Return what the model did, by year. Unless their size is given, pieces follow the measured speed."""
        todo, per_core, model_id = self._plan.cells, _first_piece(model), elcore.model_id(model)
        changing = (Fate.NEW, Fate.SAVED, Fate.MOVED)
        waiting = {year for year, counts in self._plan.counts.items() if any(counts[fate] for fate in changing)}
        waiting |= self._pruned | self._output.rearranged_years(self._plan.years & self._published)
        while True:
            whole = sorted(waiting.difference(todo.years))
            self._publish(whole, model_id)
            waiting.difference_update(whole)
            if not len(todo):
                return self._annotated
            cores, started = self._spark.sparkContext.defaultParallelism, time.monotonic()
            piece, todo = todo.split(piece_characters or per_core * cores)
            size = int(piece.characters.sum())
            self._annotate(piece, ship_model(self._spark, model), task_count(size, cores, per_core / TASKS_PER_CORE))
            per_core = size / cores / (time.monotonic() - started) * PIECE_SECONDS

    def _annotate(self, piece: Cells, model: ShippedModel, count: int) -> None:
        years, tasks = piece.years, piece.tasks(count)
        span = label(years[0]) if len(years) == 1 else f"{label(years[0])} to {label(years[-1])}"
        progress(f"Annotating {span}: {piece.characters.sum() / 1e6:,.1f}M characters")
        wanted = self._plan.with_fate(Fate.NEW).where(f"cell BETWEEN {piece.numbers[0]} AND {piece.numbers[-1]}")
        identity = ["position", "source", "y", "id", "text_hash"]
        documents = (
            self._inputs.reading.documents.where(f"y BETWEEN {years[0]} AND {years[-1]}")
            .join(wanted.select(*identity, "cell"), identity)
            .repartitionById(int(tasks.max()) + 1, piece.task_column(tasks))
            .select("y", "id", "date", "text_hash", "text")
        )
        annotated = annotate_documents(documents, model).withColumn("model_id", F.lit(model.id))
        for year, (folder, counts) in write_years(annotated, years, self._output).items():
            self._output.move_files(folder, self._output.pieces_folder(year))
            self._annotated[year].add(counts)

    def _publish(self, years: list[int], model_id: str) -> None:
        for year in years:
            if not self._expected(year):
                self._output.remove_year(year)
                progress(f"{label(year)}: removed")
        years = [year for year in years if self._expected(year)]
        ready = {
            year: (self._output.pieces_folder(year), self._annotated[year]) for year in years if self._is_ready(year)
        }
        for year, (folder, counts) in (
            ready | self._merge([year for year in years if year not in ready], model_id)
        ).items():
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
        kept = counts[Fate.UNCHANGED] + counts[Fate.HELD] + (0 if year in self._pruned else self._plan.absent(year))
        return counts[Fate.NEW] + counts[Fate.SAVED] + kept

    def _is_ready(self, year: int) -> bool:
        """Tell whether this run's files are the whole year, and few enough to publish as they are."""
        if year in self._resumed or self._annotated[year].documents != self._expected(year):
            return False
        return len(self._output.parquet_files(self._output.pieces_folder(year))) <= MAX_SMALL_FILES

    def _merge(self, years: list[int], model_id: str) -> dict[int, tuple[str, Counts]]:
        """Rewrite years from the published documents that stay and the pieces that are wanted, in full-size files."""
        if not years:
            return {}
        output, plan, parts = self._output, self._plan, []
        old = {year: output.year_folder(year) for year in years if year in self._published}
        new = {year: output.pieces_folder(year) for year in years if output.fs.exists(output.pieces_folder(year))}
        arriving = plan.with_fate(Fate.NEW, Fate.SAVED)
        if old:
            pruned = plan.with_fate(*ABSENT).where(F.col("y").isin(list(self._pruned)))
            leaving = arriving.union(pruned).union(plan.with_fate(Fate.MOVED)).select("y", "id")
            parts.append(read_published(self._spark, output, old, COLUMNS).join(leaving, ["y", "id"], "left_anti"))
        if new:
            pieces = read_years(self._spark, new.values(), COLUMNS).where(F.col("model_id") == model_id)
            same = [pieces[name].eqNullSafe(arriving[name]) for name in ("y", "id", "text_hash", "date")]
            parts.append(pieces.join(arriving, same, "left_semi"))
        first, cases = 0, []
        for year in years:
            paths = [path for folders in (old, new) if year in folders for path in output.parquet_files(folders[year])]
            files = max(1, math.ceil(sum(output.fs.stamp(path)[0] for path in paths) / FILE_BYTES))
            cases.append(f"WHEN {year} THEN {first} + pmod(hash(id), {files})")
            first += files
        merged = reduce(DataFrame.unionByName, parts).repartitionById(first, F.expr(f"CASE y {' '.join(cases)} END"))
        return write_years(merged, years, output)

    def _manifest(self, year: int, counts: Counts) -> dict[str, object]:
        inputs = in_years(self._inputs.given.select(["path", "size", "modified", "years"]), [year]).sort_by("path")
        return {
            **vars(counts),
            "models": sorted(counts.models),
            "n_inputs": len(inputs),
            "inputs": inputs[-MAX_LISTED_INPUTS:].drop_columns("years").to_pylist(),
        }


def _first_piece(model: Path) -> float:
    """Return the characters per core that a model is sure to finish in a few minutes."""
    return 3e5 if read_about(model)["preset"] == "transformer" else 32e6

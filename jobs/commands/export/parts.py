"""An export as a folder of files. The executors write it."""

from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from elcore.formats.tasks import Batches
from jobs.commands.export.encoder import Encoder, exported_documents
from jobs.commands.export.settings import ExportSettings
from jobs.commands.export.summary import ExportSummary
from jobs.commands.shared.results import Results
from jobs.storage import locate


def write_parts(settings: ExportSettings, results: Results) -> ExportSummary:
    with results.publishing(settings.out, "export") as staging:
        encoder, seen = Encoder(settings, results), Observation()
        measures = F.count("*").alias("documents"), F.sum(F.size("mentions")).alias("mentions")
        counted = exported_documents(settings, results).observe(seen, *measures)
        n_files = write_lines(counted.mapInArrow(partial(_as_lines, encoder), "value string"), staging, encoder.suffix)
        counts = {name: count or 0 for name, count in seen.get.items()}
        summary = ExportSummary(out=settings.out, files=n_files, **counts)
        summary.expect(results.documents().count())
    return summary


def write_lines(lines: DataFrame, folder: str, suffix: str) -> int:
    """Write a file for each partition that has rows, with a line break after each row. Return how many."""
    fs, scratch = locate(f"{folder}/_written", lines.sparkSession)
    lines.write.option("compression", "none").text(scratch)
    written = [f"{scratch}/{name}" for name in fs.names(scratch) if name.startswith("part-")]
    if not written:  # Spark writes an empty file even for no rows.
        raise OSError(f"{folder}: files written by executors are missing. Use a path that all machines share.")
    filled = [path for path in written if fs.stamp(path)[0]]
    for number, path in enumerate(filled):
        fs.rename(path, f"{folder}/part-{number:05}{suffix}")
    fs.delete(scratch)
    return len(filled)


def _as_lines(encoder: Encoder, batches: Batches) -> Batches:
    for content in encoder.file(batches):
        yield pa.record_batch({"value": pa.array([content.removesuffix(b"\n")], pa.string())})

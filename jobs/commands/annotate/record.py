"""Record: write down what is settled now. This comes last, so a run that dies earlier is simply planned again."""

import uuid
from collections.abc import Collection
from dataclasses import asdict
from datetime import UTC, datetime

import pyarrow as pa

from jobs.annotations.ledger import KEYS, Ledger, SettledYear, years_of
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan
from jobs.storage import locate


def record(night: Night, plan: Plan | None, pruned: Collection[int]) -> Ledger:
    """Publish the next ledger, and return it."""
    inputs, output, settings = night.keys.inputs, night.keys.output, night.settings
    for year in night.years.intersection(output.unfinished()):
        output.fs.delete(output.pieces_folder(year))
    forgets = forgets_other_files(night)
    remembered = [inputs.skipped, inputs.read] if forgets else [inputs.skipped, inputs.read, inputs.others]
    parts = [part for part in remembered if len(part)]
    only_skipped = len(parts) == 1 and not len(inputs.read)  # Those are sorted already.
    files = inputs.skipped if only_skipped else pa.concat_tables(parts).sort_by("path")
    changed_years = years_of(inputs.read) | years_of(inputs.earlier) | (years_of(inputs.others) if forgets else set())
    ledger = Ledger(
        keys=_store_keys(night, changed_years, forgets),
        settled=_settled(night, plan, pruned),
        last_run=datetime.now(UTC).isoformat(timespec="seconds"),
        model=night.annotator.path,
        kb=locate(settings.kb)[1] if settings.kb else None,
        read_options=asdict(settings.read_options()),
    )
    output.publish_ledger(ledger, files)
    return ledger


def forgets_other_files(night: Night) -> bool:
    """Tell whether the input is known to be the whole archive."""
    return night.settings.prune and not night.settings.years and not night.doubted


def _settled(night: Night, plan: Plan | None, pruned: Collection[int]) -> dict[int, SettledYear]:
    published, touched = night.keys.output.years(), night.keys.inputs.touched
    settled = {year: each for year, each in night.keys.ledger.settled.items() if year not in touched}
    if plan is None:
        return settled
    for year, counts in plan.counts.items():
        settled[year] = SettledYear(
            signature=night.signature(year, published.get(year, {})),
            conflicts=counts[Fate.CONFLICT],
            absent=0 if year in pruned else plan.absent(year),
            stale=0 if year in pruned else counts[Fate.STALE],
        )
    return settled


def _store_keys(night: Night, years: set[int], only_given: bool) -> dict[int, str]:
    """Write anew, in one file each, the keys of these years. Return the folder of every year that has keys."""
    keys, output, name = night.keys, night.keys.output, uuid.uuid4().hex
    folders = {year: folder for year, folder in keys.ledger.keys.items() if year not in years}
    if not years:
        return folders
    rows, staging = keys.tonight(years), output.scratch()
    tasks = min(len(years), keys.spark.sparkContext.defaultParallelism)
    rows = rows.where("given") if only_given else rows
    rows.select("y", *KEYS).repartition(tasks, "y").write.partitionBy("y").parquet(staging)
    written = [int(folder.removeprefix("y=")) for folder in output.fs.names(staging) if folder.startswith("y=")]
    output.fs.sync(staging)
    output.fs.rename(staging, output.keys_folder(name))
    return folders | dict.fromkeys(written, name)

"""`annotate`: bring a folder of annotations up to date with an archive."""

import time
from collections.abc import Iterable
from contextlib import ExitStack

import elcore
from jobs.annotations.output import Output
from jobs.commands.annotate.inputs import Inputs
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan
from jobs.commands.annotate.rejects import update_rejects
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.annotate.summary import AnnotateSummary, year_statuses
from jobs.commands.annotate.writer import Writer
from jobs.commands.shared.summary import progress
from jobs.spark.session import light_queries, spark_session
from jobs.storage import has_scheme, locate
from jobs.storage.publish import local_folder


def run(settings: AnnotateSettings) -> AnnotateSummary:
    started = time.monotonic()
    model = local_folder(settings.model, spark_session(settings.master) if has_scheme(settings.model) else None)
    model_id = elcore.model_id(model)
    spark = spark_session(settings.master)
    output = Output(*locate(settings.out, spark))
    output.refuse_foreign()
    inputs = Inputs(spark, settings, output)
    with output.writing(), light_queries(spark), ExitStack() as cleanup:
        cleanup.callback(spark.catalog.clearCache)
        inputs.read_changed()
        night = Night(settings, output, inputs, model_id)
        plan = night.plan(spark)
        pruned = night.years_to_prune(plan)
        inputs.forget(night.prunes_everywhere)
        update_rejects(spark, output, inputs, plan, night.prunes_everywhere)
        work = Writer(output, inputs, plan, pruned).run(model, settings.piece_characters) if plan else {}
        night.remember(plan, pruned)
        years = year_statuses(output)

    read = _rows(inputs, inputs.given, night.years)
    rejected = _rejected(inputs, inputs.given) + sum(inputs.ledger.settled[year].conflicts for year in night.years)
    annotated = sum(counts.documents for counts in work.values())
    return AnnotateSummary(
        out=output.root,
        model_id=model_id,
        read=read,
        annotated=annotated,
        unchanged=read - annotated - rejected,
        rejected=rejected,
        duplicates=_with_fate(plan, Fate.DUPLICATE),
        outside_years=_rows(inputs, inputs.given) - read,
        removed=_with_fate(plan, Fate.ABSENT, pruned),
        files_read=len(inputs.read_now),
        files_skipped=len(inputs.given) - len(inputs.read_now),
        files_unreadable=sum(inputs.ledger.files[path].failed for path in inputs.given),
        tokens=sum(counts.tokens for counts in work.values()),
        mentions=sum(counts.mentions for counts in work.values()),
        seconds=time.monotonic() - started,
        too_many_rejected=_too_many_rejected(settings, inputs, rejected),
        reject_reasons=output.reject_reasons(),
        years=years,
    )


def _rejected(inputs: Inputs, paths: Iterable[str]) -> int:
    return sum(inputs.ledger.files[path].rejected for path in paths)


def _rows(inputs: Inputs, paths: Iterable[str], years: set[int] | None = None) -> int:
    """Count these files' rejected rows, and their documents of these years."""
    counts = (item for path in paths for item in inputs.ledger.files[path].documents.items())
    return _rejected(inputs, paths) + sum(count for year, count in counts if years is None or year in years)


def _with_fate(plan: Plan | None, fate: Fate, years: Iterable[int] | None = None) -> int:
    return sum(plan.counts[year][fate] for year in (plan.counts if years is None else years)) if plan else 0


def _too_many_rejected(settings: AnnotateSettings, inputs: Inputs, rejected: int) -> bool:
    """Judge the whole input, and also tonight's files alone, whose damage a large archive would dilute."""
    failed = [path for path in inputs.read_now if inputs.ledger.files[path].failed]
    if failed and settings.max_rejected < 1:
        progress(f"{min(failed)} could not be read to its end, so any number of documents may be missing.")
        return True
    for count, paths in ((rejected, inputs.given.keys()), (_rejected(inputs, inputs.read_now), inputs.read_now)):
        if count > settings.max_rejected * (rows := _rows(inputs, paths)):
            progress(f"{count:,} of {rows:,} rows were rejected, above --max-rejected. See {settings.out}/_rejected.")
            return True
    return False

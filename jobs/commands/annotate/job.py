"""`annotate`: bring a folder of annotations up to date with an archive.

A night flows one way: list, read, plan, annotate, publish, record. Each step returns what the next ones need.
"""

import time
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from elcore.formats.listing import Listing
from elcore.formats.names import Names
from jobs.annotations.catalog_table import CatalogTable
from jobs.annotations.models import forget_unused_models, keep_model
from jobs.annotations.output import Output
from jobs.annotations.years import label
from jobs.commands.annotate.annotator import Annotator
from jobs.commands.annotate.dry_run import DryRunSummary, foresee
from jobs.commands.annotate.inputs import combine, needs_reading
from jobs.commands.annotate.keys import Keys
from jobs.commands.annotate.naming import read_under_own_names
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Plan
from jobs.commands.annotate.pruning import years_to_prune
from jobs.commands.annotate.reach import spare_unreached
from jobs.commands.annotate.reading import read
from jobs.commands.annotate.record import forgets_other_files, record
from jobs.commands.annotate.rejects import update_left_out
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.annotate.summary import AnnotateSummary, summarize
from jobs.commands.annotate.writer import Writer
from jobs.commands.shared.summary import progress
from jobs.spark.session import light_queries, spark_session
from jobs.storage import locate
from jobs.storage.listing import list_archive, probe_files

_PROBED_FILES = 100


def run(settings: AnnotateSettings) -> AnnotateSummary | DryRunSummary:
    started = time.monotonic()
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own holds on to nearly twice what the lists of files need.
    annotator = Annotator.check(settings)
    spark = spark_session(settings.master)
    output = Output(*locate(settings.out, spark))
    output.refuse_foreign()
    table = CatalogTable.check(spark, output, settings.table) if settings.table else None
    listed = list_archive(spark, settings.model_copy(update={"exclude": (*settings.exclude, output.root)}))
    with nullcontext() if settings.dry_run else output.writing(), light_queries(spark), ExitStack() as cleanup:
        cleanup.callback(spark.catalog.clearCache)
        night, plan, names = _read_and_plan(spark, settings, output, listed, annotator)
        pruned = years_to_prune(night, plan)
        if settings.dry_run:
            return foresee(night, plan, pruned)
        # Both come before any document that depends on them.
        output.publish_names(names)
        keep_model(output, annotator.id, annotator.path, annotator.additions)
        update_left_out(night.keys, plan, forgets_other_files(night))
        work = Writer(night, plan, pruned).run() if plan else {}
        ledger = record(night, plan, pruned)
        forget_unused_models(output)
        if table and (years := table.update()):
            progress(f"{table.name}: replaced {', '.join(map(label, years))}")
        return summarize(night, plan, pruned, work, ledger, time.monotonic() - started)


def _read_and_plan(
    spark: SparkSession, settings: AnnotateSettings, output: Output, listed: Listing, annotator: Annotator
) -> tuple[Night, Plan | None, Names]:
    """Read the files that changed, and then any others whose texts the plan turns out to need."""
    ledger, options, published = output.ledger(), settings.read_options(), output.years()
    known = ledger.load_files()
    changed = replace(listed, table=listed.table.filter(needs_reading(listed.table, known.table, options)))
    if len(changed.table) == len(listed.table):
        probe_files(list(islice(changed.files(), _PROBED_FILES)), settings)
    reading, names = read_under_own_names(spark, settings, output, changed, known)
    while True:
        inputs = combine(listed.table, known.table, reading, options)
        night = Night(settings, Keys(spark, output, ledger, inputs), annotator, published)
        plan = night.plan()
        if plan is None or not plan.unread:
            return night, plan and spare_unreached(night, plan), names
        plan.rows.unpersist()
        needed = listed.table.filter(pc.field("path").isin(plan.unread))
        reading = reading.plus(read(spark, settings, Listing(needed, names.then(listed.names))))

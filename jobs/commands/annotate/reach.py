"""Spares the documents that another KB, other priors or other rules cannot reach."""

from collections.abc import Iterator
from functools import lru_cache, partial, reduce
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import elcore
from elcore.errors import InputError
from elcore.formats.tasks import Batches
from elcore.mentions import Redo
from elcore.model_folder import is_same_folder
from elcore.udf import ShippedModel, ship_model
from jobs.annotations.models import kept_additions
from jobs.annotations.tables import COLUMNS, read_published
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan
from jobs.commands.shared.summary import progress

if TYPE_CHECKING:
    from elcore.reach import Reach

_DOCUMENT = ["y", "id", "text_hash"]
_REACHED = "y int, id string, text_hash string, redo tinyint"


def spare_unreached(night: Night, plan: Plan) -> Plan:
    """Of the documents that differ only in their model, mark those to carry over and those only to link again."""
    if not plan.total(Fate.NEW) or not (earlier := dict(_earlier_models(night, plan))):
        return plan
    progress("Looking for the documents that the change can reach")
    reached = reduce(DataFrame.union, (_reached(night, old, years) for old, years in earlier.items()))
    highest = reached.groupBy(*_DOCUMENT, "last_model").agg(F.max("redo").alias("redo"))
    is_compared = (F.col("fate") == str(Fate.NEW)) & F.col("last_model").isin([old.id for old in earlier])
    redo = F.when(is_compared, F.coalesce("redo", F.lit(Redo.NOTHING.value))).otherwise(Redo.EVERYTHING.value)
    rows = plan.rows.join(highest, [*_DOCUMENT, "last_model"], "left").withColumns(
        {
            "fate": F.when(redo == Redo.NOTHING.value, str(Fate.CARRIED)).otherwise(F.col("fate")),
            "keeps_mentions": redo == Redo.LINKS.value,
        }
    )
    return Plan(rows.select(*plan.rows.columns), plan.years)


def _earlier_models(night: Night, plan: Plan) -> Iterator[tuple[ShippedModel, list[int]]]:
    """Yield each published model that tonight's folder gives with the kept additions, and its years."""
    annotator = night.annotator
    models = {model for year in plan.years for model in night.published.get(year, {}).get("models", [])}
    if not (alike := [model for model in models - {annotator.id} if is_same_folder(model, annotator.id)]):
        return
    outdated = plan.with_fate(Fate.NEW).where(F.col("last_model").isin(alike))
    for model, years in outdated.groupBy("last_model").agg(F.collect_set("y")).collect():
        additions = kept_additions(night.keys.output, model)
        try:
            is_whole = additions is not None and elcore.model_id(annotator.folder, **additions) == model
        except InputError:
            is_whole = False
        if additions is not None and is_whole:
            yield ship_model(night.keys.spark, annotator.folder, **additions), years
        else:
            progress(f"The copies behind model {model} are missing or changed, so all its documents are redone.")


def _reached(night: Night, old: ShippedModel, years: list[int]) -> DataFrame:
    """Return what documents need, leaving out those that need nothing. A document may have several rows."""
    spark = night.keys.spark
    new = night.annotator.ship(spark)
    texts = night.keys.inputs.reading.documents.where(F.col("y").isin(years)).select(*_DOCUMENT, "text")
    published = read_published(spark, night.keys.output, years, COLUMNS).where(F.col("model_id") == old.id)
    names = published.select(*_DOCUMENT, F.col("mentions.text").alias("names"))
    by_text, by_names = (frame.mapInArrow(partial(_compare, old, new), _REACHED) for frame in (texts, names))
    return by_text.union(by_names).withColumn("last_model", F.lit(old.id))


def _compare(old: ShippedModel, new: ShippedModel, batches: Batches) -> Batches:
    for batch in batches:
        reach = _reach(old, new)
        redo = reach.by_text(batch["text"]) if "text" in batch.schema.names else reach.by_mentions(batch["names"])
        yield batch.select(_DOCUMENT).append_column("redo", pa.array(redo)).filter(redo != Redo.NOTHING)


@lru_cache(maxsize=1)
def _reach(old: ShippedModel, new: ShippedModel) -> "Reach":
    from elcore.reach import Reach

    return Reach(old.load(may_use_gpu=False), new.load())

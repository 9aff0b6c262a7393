"""A model as a Spark function. Spark ships the model and this code; each Python worker loads them once."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import SparkFiles, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type
from pyspark.sql.types import StructType

import elcore
from elcore.mentions import ANNOTATION, RULES
from elcore.model_folder import has_rules, hash_inputs
from elcore.shipping import ship_code, ship_file, ship_folder
from elcore.worker import load_once

if TYPE_CHECKING:
    from elcore.model import Model

TASK_GPUS = "spark.task.resource.gpu.amount"


@dataclass(frozen=True)
class ShippedModel:
    """A model that executors can reach. `folder` is absolute in local mode, and else one of Spark's files."""

    folder: str
    id: str
    gpu_share: float
    files: dict[str, str] = field(hash=False)
    """Those of `kb`, `aliases` and `rules` that are given, as Spark's files too."""
    min_link_score: float | None

    def load(self, may_use_gpu: bool = True) -> "Model":
        """Load the model inside a task: on the task's GPU if it has one, with the task's thread count."""
        task = TaskContext.get()
        assert task is not None
        gpus = task.resources().get("gpu")
        gpu = gpus.addresses[0] if gpus and may_use_gpu else None
        additions = {name: SparkFiles.get(path) for name, path in self.files.items()}
        return load_once(
            SparkFiles.get(self.folder),
            self.id,
            task.cpus(),
            gpu,
            self.gpu_share,
            min_link_score=self.min_link_score,
            **additions,
        )


def annotate_udf(model: str | Path, **additions: Any) -> Any:
    """Return an iterator pandas UDF from a text column, and optionally ISO dates and collections, to `mentions`.

    It takes `kb`, `aliases`, `rules` and `min_link_score` as `elcore.load` does.
    """
    import pandas as pd
    from pyspark.sql.functions import pandas_udf

    shipped = ship_model(SparkSession.active(), model, **additions)

    def find_mentions(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        from elcore.text.folding import as_strings

        loaded = shipped.load()
        for batch in batches:
            series = batch if isinstance(batch, tuple) else (batch,)
            columns = [as_strings(pa.array(column, from_pandas=True)) for column in series]
            yield pd.Series(loaded.annotate_arrow(*columns).field("mentions").to_pylist(), dtype=object)

    # Spark evaluates a deterministic UDF twice under a filter or explode() on its result.
    udf: Any = pandas_udf
    return udf(find_mentions, from_arrow_type(ANNOTATION.field("mentions").type)).asNondeterministic()


def annotate_documents(documents: DataFrame, model: ShippedModel) -> DataFrame:
    """Replace the column `text` by the fields of an annotation. `date` and any `collection` inform the linker.

    This is `annotate_udf` without the detour through pandas, which makes a Python object of every mention.
    A document that has an annotation in the optional column `earlier` is only linked again.
    """
    used_up = [name for name in ("text", "earlier") if name in documents.columns]
    kept = [column for column in documents.schema if column.name not in used_up]
    added = pa.schema([*ANNOTATION, RULES] if has_rules(model.id) else ANNOTATION)

    def annotate_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch, earlier in _apart_by_earlier(batches):
            collections = batch["collection"] if "collection" in batch.schema.names else None
            found = model.load().annotate_arrow(batch["text"], batch["date"], collections, earlier)
            rest = batch.drop_columns(used_up)
            yield pa.record_batch([*rest.columns, *found.flatten()], names=[*rest.schema.names, *added.names])

    return documents.mapInArrow(annotate_batches, StructType([*kept, *from_arrow_schema(added)]))


def _apart_by_earlier(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[pa.RecordBatch, pa.StructArray | None]]:
    for batch in batches:
        if "earlier" not in batch.schema.names:
            yield batch, None
            continue
        yield batch.filter(batch["earlier"].is_null()), None
        tagged = batch.filter(batch["earlier"].is_valid())
        yield tagged, tagged["earlier"]


def ship_model(
    spark: SparkSession,
    folder: str | Path,
    kb: str | Path | None = None,
    aliases: str | Path | None = None,
    rules: str | Path | None = None,
    min_link_score: float | None = None,
) -> ShippedModel:
    """Make a local model folder, what goes with it, and the code that runs it available to all executors."""
    model_id = elcore.model_id(folder, None, kb, aliases, min_link_score, rules)
    ship_code(spark)
    given = {name: path for name, path in {"kb": kb, "aliases": aliases}.items() if path}
    files = {
        name: ship_folder(spark, path, f"yearmark-{name}-{hash_inputs(None, path)}") for name, path in given.items()
    }
    if rules:
        files["rules"] = ship_file(spark, Path(rules).expanduser(), f"yearmark-rules-{model_id.replace('+', '-')}")
    shipped = ship_folder(spark, folder, f"yearmark-model-{elcore.model_id(folder)}")
    return ShippedModel(shipped, model_id, float(spark.conf.get(TASK_GPUS, "1") or 1), files, min_link_score)

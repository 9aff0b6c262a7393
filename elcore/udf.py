"""A model as a Spark function. Spark ships the model and this code; each Python worker loads them once."""

import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import SparkContext, SparkFiles, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type
from pyspark.sql.types import StructType

import elcore
from elcore.mentions import ANNOTATION
from elcore.worker import load_once

if TYPE_CHECKING:
    from elcore.model import Model

PACKAGES = ("elcore", "cluster_features", "jobs")
TASK_GPUS = "spark.task.resource.gpu.amount"


@dataclass(frozen=True)
class ShippedModel:
    """A model that executors can reach. `folder` is absolute in local mode, and else one of Spark's files."""

    folder: str
    id: str
    gpu_share: float

    def load(self) -> "Model":
        """Load the model inside a task: on the task's GPU if it has one, with the task's thread count."""
        task = TaskContext.get()
        assert task is not None
        gpus = task.resources().get("gpu")
        gpu = gpus.addresses[0] if gpus else None
        return load_once(SparkFiles.get(self.folder), self.id, task.cpus(), gpu, self.gpu_share)


def annotate_udf(model: str | Path) -> Any:
    """Return an iterator pandas UDF from a text column, and optionally an ISO date column, to `mentions`."""
    import pandas as pd
    from pyspark.sql.functions import pandas_udf

    shipped = ship_model(SparkSession.active(), model)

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
    """Replace the column `text` by `mentions, n_tokens, n_unknown`; `date` informs the linker.

    This is `annotate_udf` without the detour through pandas, which makes a Python object of every mention.
    """
    kept = [field for field in documents.schema if field.name != "text"]

    def annotate_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            found = model.load().annotate_arrow(batch["text"], batch["date"])
            rest = batch.drop_columns("text")
            yield pa.record_batch([*rest.columns, *found.flatten()], names=[*rest.schema.names, *ANNOTATION.names])

    return documents.mapInArrow(annotate_batches, StructType([*kept, *from_arrow_schema(pa.schema(ANNOTATION))]))


def ship_model(spark: SparkSession, folder: str | Path) -> ShippedModel:
    """Make a local model folder, and the code that runs it, available to all executors."""
    context = spark.sparkContext
    model_id, share = elcore.model_id(folder), float(context.getConf().get(TASK_GPUS, "1"))
    ship_code(context)
    return ShippedModel(ship_folder(spark, folder, f"yearmark-model-{model_id}"), model_id, share)


def ship_folder(spark: SparkSession, folder: str | Path, name: str) -> str:
    """Return what `SparkFiles.get` turns into a copy of a local folder. One `name` must always mean one content."""
    folder = Path(folder).resolve()
    if runs_in_one_process(spark.sparkContext.master):
        return str(folder)
    return _ship(spark.sparkContext, name, list(folder.iterdir()))


def ship_code(context: SparkContext) -> None:
    """Give executors the driver's own copy of our packages, as folders so that numba can cache."""
    name, includes = "yearmark-code", context._python_includes
    assert includes is not None
    if not runs_in_one_process(context.master) and name not in includes:
        packages = [Path(__file__).parents[1] / package for package in PACKAGES]
        includes.append(_ship(context, name, packages))


def runs_in_one_process(master: str | None) -> bool:
    """Tell `local` and `local[N]` from masters with executors of their own."""
    return str(master).partition("[")[0] == "local"


def _ship(context: SparkContext, name: str, content: list[Path]) -> str:
    """Have Spark unpack these files and folders under `name` among its files, once per application."""
    if not Path(SparkFiles.get(name)).exists():
        archive = Path(tempfile.mkdtemp(dir=context._temp_dir), f"{name}.tar")
        with tarfile.open(archive, "w", dereference=True) as tar:
            for path in content:
                tar.add(path, path.name, filter=_without_starters)
        context.addArchive(f"{archive.as_uri()}#{name}")
    return name


def _without_starters(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """A job ships the one model that it uses apart from the code."""
    return None if entry.isdir() and entry.name.startswith("elcore/starters/") else entry

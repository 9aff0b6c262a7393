"""Tagging a whole archive, to count which type each name has in it."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.frames import to_arrow
from elcore.model import Model
from elcore.tagger.name_types import NameTypes
from elcore.tagger.tagger import Tagger
from elcore.training.name_votes import VOTES, count_name_types, votes_of
from elcore.udf import ShippedModel, ship_model
from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.commands.shared.summary import progress
from jobs.spark.archive import map_archive

_MAX_ROWS = 2_000_000  # The most frequent pairs of a name and a type.


def survey_names(spark: SparkSession, settings: ArchiveSettings, tagger: Tagger) -> NameTypes:
    """Count afresh: the tagger loses the counts that it had, so that they do not vote for themselves."""
    progress("Counting which type each name has in the archive.")
    tagger.name_types = None
    with tempfile.TemporaryDirectory() as folder:
        Model(tagger).save(Path(folder))
        found = map_archive(spark, settings, partial(_vote, ship_model(spark, folder)), from_arrow_schema(VOTES))
        totals = found.groupBy("text", "type").agg(functions.sum("votes").alias("votes"))
        votes = to_arrow(totals.orderBy(functions.desc("votes"), "text", "type").limit(_MAX_ROWS))
    return count_name_types(votes, tagger.tokenizer, tagger.architecture.types)


def _vote(model: ShippedModel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from votes_of(model.load().annotate_arrow(batch["text"])).to_batches()

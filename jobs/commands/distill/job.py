"""`yearmark distill`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window, functions
from pyspark.sql.pandas.types import from_arrow_schema

import elcore
from elcore.corpus import Example
from elcore.errors import InputError
from elcore.mentions import Mention
from elcore.text import Tokenizer
from elcore.text.name_rich import SENTENCES, name_rich_sentences
from elcore.training.recipe import Recipe
from elcore.udf import annotate_documents, ship_model
from jobs.commands.distill.settings import DistillSettings
from jobs.commands.shared.summary import progress
from jobs.commands.train.job import TrainSummary, train_model
from jobs.spark.archive import map_archive
from jobs.spark.session import spark_session
from jobs.storage.publish import local_folder

_SENTENCES_PER_NAME = 3


def run(settings: DistillSettings) -> TrainSummary:
    folder = local_folder(settings.teacher)
    teacher = elcore.load(folder)

    def with_teacher(recipe: Recipe) -> Recipe:
        ours = {mention.type for example in recipe.train for mention in example.mentions}
        if ours != set(theirs := teacher.tagger.architecture.types):
            raise InputError(f"--teacher finds {', '.join(theirs)}, but --train labels {', '.join(sorted(ours))}.")
        spark = spark_session(settings.master)
        return replace(
            recipe,
            silver=_label(spark, _sample(spark, settings, teacher.tokenizer), folder),
            lexicon=recipe.lexicon if settings.features else teacher.tagger.lexicon,
            kb=teacher.linker.kb if teacher.linker and not settings.kb else recipe.kb,
        )

    return train_model(settings, teacher.tokenizer, with_teacher)


def _sample(spark: SparkSession, settings: DistillSettings, tokenizer: Tokenizer) -> DataFrame:
    """Choose the sentences richest in names, a few for each name."""
    found = map_archive(spark, settings, partial(name_rich_sentences, tokenizer), from_arrow_schema(SENTENCES))
    distinct = found.groupBy("text").agg(
        functions.max("richness").alias("richness"), functions.min("rarest").alias("rarest")
    )
    richest = [functions.desc("richness"), functions.asc("text")]
    rank = functions.row_number().over(Window.partitionBy("rarest").orderBy(*richest))
    varied = distinct.withColumn("rank", rank).where(functions.col("rank") <= _SENTENCES_PER_NAME)
    return varied.orderBy(*richest).limit(settings.sentences).select("text")


def _label(spark: SparkSession, sample: DataFrame, teacher: Path) -> list[Example]:
    progress("The teacher is labelling a sample of the archive.")
    spread = sample.repartition(2 * spark.sparkContext.defaultParallelism)
    documents = spread.selectExpr("text", "text AS sentence", "CAST(NULL AS STRING) AS date")
    labelled = annotate_documents(documents, ship_model(spark, teacher)).toArrow().sort_by("sentence")
    if not len(labelled):
        raise InputError("--archive: no sentence in it looks as if it holds a name, so there is nothing to label.")
    return [
        Example(str(number), row["sentence"], [Mention(**mention) for mention in row["mentions"]])
        for number, row in enumerate(labelled.to_pylist())
    ]

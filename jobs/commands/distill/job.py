"""`yearmark distill`."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession, Window, functions
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.corpus import Example
from elcore.errors import InputError
from elcore.frames import from_arrow, to_arrow
from elcore.mentions import Mention
from elcore.model import Model
from elcore.text import Tokenizer
from elcore.text.name_rich import SENTENCES, name_rich_sentences
from elcore.training.recipe import Recipe
from elcore.training.silver import hold_out
from elcore.udf import annotate_documents, ship_model
from jobs.commands.distill.features import compute_features
from jobs.commands.distill.settings import DistillSettings
from jobs.commands.distill.teacher import Teacher
from jobs.commands.shared.name_survey import survey_names
from jobs.commands.shared.summary import progress
from jobs.commands.shared.training import TrainSummary, read_recipe, train_model
from jobs.spark.archive import map_archive
from jobs.spark.session import spark_session

_SENTENCES_PER_NAME = 3
_MIN_SENTENCES = 20  # Without labelled files, so that some can be held out.


def run(settings: DistillSettings) -> TrainSummary:
    teacher = Teacher.find(settings)
    recipe = read_recipe(settings, teacher.tokenizer)

    def with_name_types(model: Model) -> Model:
        if recipe.preset != "transformer":  # Which would take too long over a whole archive.
            model.tagger.name_types = survey_names(spark_session(settings.master), settings, model.tagger)
        return model

    return train_model(settings, partial(_with_teacher, settings, recipe, teacher), with_name_types)


def _with_teacher(settings: DistillSettings, recipe: Recipe, teacher: Teacher) -> Recipe:
    spark = spark_session(settings.master)
    sample = _sample(spark, settings, teacher.tokenizer)
    if teacher.model and teacher.model.linker and not settings.kb:
        recipe = replace(recipe, kb=teacher.model.linker.kb)
    if not settings.features:
        own = teacher.model.tagger.lexicon if teacher.model else None
        lexicon = own if own and len(own.words) else compute_features(settings, teacher.tokenizer, sample)
        recipe = replace(recipe, lexicon=lexicon)
    with tempfile.TemporaryDirectory() as scratch:
        model, folder = teacher.converted(recipe.lexicon, Path(scratch))
        types = _types_to_learn(settings, recipe, model)
        silver = _label(spark, sample, folder, settings, types)
    if not any(sentence.mentions for sentence in silver):
        raise InputError(f"{settings.teacher_name}: finds no name in the archive. Pass a --teacher for its language.")
    if recipe.dev:
        return replace(recipe, silver=silver)
    learned, held_out = hold_out(silver)
    return replace(recipe, silver=learned, dev=held_out)


def _types_to_learn(settings: DistillSettings, recipe: Recipe, teacher: Model) -> set[str]:
    """The flags that rename and drop types apply to the teacher's labels too."""
    one_of_each = [Mention(0, 0, "", kind) for kind in teacher.tagger.architecture.types]
    theirs = sorted({mention.type for mention in settings.retyped(one_of_each)})
    ours = {mention.type for example in recipe.train for mention in example.mentions}
    if not ours.issubset(theirs):
        raise InputError(f"--teacher finds {', '.join(theirs)}, but --train labels {', '.join(sorted(ours))}.")
    return ours or set(theirs)


def _sample(spark: SparkSession, settings: DistillSettings, tokenizer: Tokenizer) -> list[str]:
    """Choose the sentences richest in names, a few for each name."""
    progress("Choosing a sample of the archive.")
    found = map_archive(spark, settings, partial(name_rich_sentences, tokenizer), from_arrow_schema(SENTENCES))
    distinct = found.groupBy("text").agg(
        functions.max("richness").alias("richness"), functions.min("rarest").alias("rarest")
    )
    richest = [functions.desc("richness"), functions.asc("text")]
    rank = functions.row_number().over(Window.partitionBy("rarest").orderBy(*richest))
    varied = distinct.withColumn("rank", rank).where(functions.col("rank") <= _SENTENCES_PER_NAME)
    rows = to_arrow(varied.orderBy(*richest).limit(settings.n_sentences).select("text"))
    if len(rows) < (1 if settings.dev else _MIN_SENTENCES):
        raise InputError(
            f"--archive: {len(rows)} of its sentences look as if they hold a name, too few to learn from. "
            "Pass a larger archive, or annotate this one with a starter."
        )
    return rows["text"].to_pylist()


def _label(
    spark: SparkSession, sample: list[str], teacher: Path, settings: DistillSettings, types: set[str]
) -> list[Example]:
    progress(f"The teacher is labelling {len(sample):,} sentences.")
    texts = from_arrow(spark, pa.table({"text": sample})).repartition(2 * spark.sparkContext.defaultParallelism)
    documents = texts.selectExpr("text", "text AS sentence", "CAST(NULL AS STRING) AS date")
    labelled = to_arrow(annotate_documents(documents, ship_model(spark, teacher))).sort_by("sentence")
    examples = []
    for number, row in enumerate(labelled.to_pylist()):
        mentions = settings.retyped(Mention(**each) for each in row["mentions"])
        examples.append(Example(str(number), row["sentence"], [each for each in mentions if each.type in types]))
    return examples

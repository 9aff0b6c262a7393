"""Finds the documents that a change of rules cannot reach. Their annotations are carried over as they are."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from elcore.arrays import row_at
from elcore.formats.tasks import Batches
from elcore.model_folder import without_rules
from elcore.rules.file import Rule
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan


def carry_over(night: Night, plan: Plan) -> Plan:
    """A rule acts only where its name stands, so a text without any changed name gives what it gave."""
    changed = _changed_names(night, plan)
    if not changed or not plan.total(Fate.NEW):
        return plan
    documents = night.keys.inputs.reading.documents.where(F.col("y").isin(list(plan.years)))
    find = partial(_find_reached, changed, night.annotator.language)
    reached = documents.select("source", "position", "text").mapInArrow(
        find, "source string, position long, last_model string, is_reached boolean"
    )
    rows = plan.rows.join(reached, ["source", "position", "last_model"], "left")
    is_carried = (F.col("fate") == str(Fate.NEW)) & F.col("last_model").isin(list(changed)) & F.isnull("is_reached")
    fate = F.when(is_carried, str(Fate.CARRIED)).otherwise(F.col("fate"))
    return Plan(rows.withColumn("fate", fate).select(*plan.rows.columns), plan.years)


def _changed_names(night: Night, plan: Plan) -> dict[str, list[str]]:
    """For each published model that differs from tonight's only in its rules, return the names that changed."""
    annotator, output = night.annotator, night.keys.output
    models = {model for year in plan.years for model in night.published.get(year, {}).get("models", [])}
    alike = {model for model in models - {annotator.id} if without_rules(model) == without_rules(annotator.id)}
    if not alike:
        return {}
    from elcore.rules.names import changed_names
    from elcore.text import Tokenizer

    stored: dict[str, list] = {without_rules(annotator.id): []} | output.rules_by_model()
    return {
        model: changed_names([Rule(*each) for each in stored[model]], annotator.rules, Tokenizer(annotator.language))
        for model in alike & stored.keys()
    }


def _find_reached(changed: dict[str, list[str]], language: str, batches: Batches) -> Batches:
    from elcore.text import PhraseMatcher, Tokenizer

    tokenizer = Tokenizer(language)
    matchers = {model: PhraseMatcher(names, tokenizer) for model, names in changed.items()}
    for batch in batches:
        tokens = tokenizer(batch["text"], segment=False)
        # The model reads a long text in passages, whose sentences may end elsewhere. So let none end here.
        tokens = replace(tokens, sentences=np.unique(tokens.documents))
        for model, matcher in matchers.items():
            rows = np.unique(row_at(tokens.documents, matcher.find(tokens).first))
            found = batch.select(["source", "position"]).take(rows)
            found = found.append_column("last_model", pa.repeat(model, len(rows)))
            yield found.append_column("is_reached", pa.repeat(True, len(rows)))

"""What annotates tonight: a model, with any KB, alias statistics and rules that are given beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

import elcore
from elcore.model_folder import read_about
from elcore.rules.file import Rule
from elcore.udf import ShippedModel, ship_model
from jobs.commands.annotate.settings import AnnotateSettings


@dataclass(frozen=True)
class Annotator:
    """`additions` are the arguments of `elcore.load`."""

    folder: Path
    additions: dict[str, Any]
    id: str
    language: str
    rules: list[Rule]

    @classmethod
    def check(cls, settings: AnnotateSettings) -> "Annotator":
        """Find all faults that need no Spark and no torch, so that they end the run at once."""
        folder, additions = settings.model_folder(), settings.additions()
        model_id, language = elcore.model_id(folder, **additions), read_about(folder)["language"]
        rules = []
        if settings.kb or settings.rules:
            from elcore.kb import KnowledgeBase
            from elcore.rules.names import checked_rules
            from elcore.text import Tokenizer

            kb = KnowledgeBase.open(additions["kb"], additions.get("aliases")) if settings.kb else None
            if kb is not None:
                kb.check_language(language)
            elif (folder / "linker").exists():
                kb = KnowledgeBase.load(folder / "linker" / "kb")
            rules = checked_rules(additions["rules"], Tokenizer(language), kb) if settings.rules else []
        return cls(folder, additions, model_id, language, rules)

    @property
    def is_slow(self) -> bool:
        return read_about(self.folder)["preset"] == "transformer"

    def ship(self, spark: SparkSession) -> ShippedModel:
        shipped = ship_model(spark, self.folder, **self.additions)
        if shipped.id != self.id:
            raise OSError("the model, the KB or the rules were changed while the job ran. Run it again.")
        return shipped

"""What annotates tonight: a model, with any KB, alias statistics and rules that are given beside it."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.sql import SparkSession

import elcore
from elcore.model_folder import read_about
from elcore.rules.file import Rule
from elcore.udf import ShippedModel, ship_model
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.storage import locate


@dataclass(frozen=True)
class Annotator:
    """`folder` is a local copy of `path`, and `additions` are the other arguments of `elcore.load`."""

    path: str
    folder: Path
    additions: dict[str, Any]
    id: str
    rules: list[Rule]
    scratch: TemporaryDirectory = field(repr=False)
    """Holds a copy of the rules, so that an editor may save the file while the job runs."""

    @classmethod
    def check(cls, settings: AnnotateSettings) -> "Annotator":
        """Find all faults that need no Spark and no torch, so that they end the run at once."""
        folder, additions = settings.model_folder(), settings.additions()
        language = read_about(folder)["language"]
        elcore.model_id(folder)  # Refuses a damaged model.
        rules: list[Rule] = []
        scratch = TemporaryDirectory(prefix="yearmark-")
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
        if settings.rules:
            additions["rules"] = Path(shutil.copyfile(additions["rules"], Path(scratch.name, additions["rules"].name)))
        path = locate(settings.model or folder)[1]
        return cls(path, folder, additions, elcore.model_id(folder, **additions), rules, scratch)

    @property
    def is_slow(self) -> bool:
        return read_about(self.folder)["preset"] == "transformer"

    def ship(self, spark: SparkSession) -> ShippedModel:
        shipped = ship_model(spark, self.folder, **self.additions)
        if shipped.id != self.id:
            raise OSError("the model or the KB was changed while the job ran. Run it again.")
        return shipped

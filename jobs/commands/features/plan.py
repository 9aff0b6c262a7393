"""What a run of `features` computes and what it builds on. All of it is checked before the archive is read."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import SparkSession

from cluster_features import vectors
from elcore.errors import InputError
from elcore.feature_folder import DESCRIPTION, TABLES, Description, Part
from elcore.text import Tokenizer
from jobs.commands.features.counting import counted_by
from jobs.commands.features.folder import KIND, FeatureFolder, table_fingerprint
from jobs.commands.features.settings import FeaturesSettings
from jobs.storage.fingerprints import fingerprint
from jobs.storage.publish import read_manifest


@dataclass(frozen=True)
class Plan:
    """`earlier` is the folder to extend, or else this output as a run for the same language left it."""

    settings: FeaturesSettings
    tokenizer: Tokenizer
    earlier: FeatureFolder | None
    parts: list[Part]

    @classmethod
    def make(cls, spark: SparkSession, settings: FeaturesSettings, tokenizer: Tokenizer) -> "Plan":
        if settings.extend:
            read_manifest(settings.extend, KIND, spark)
        folder = FeatureFolder.at(settings.extend or settings.out, spark)
        earlier = folder if folder.has(DESCRIPTION) and _same_words(folder.description, tokenizer) else None
        keeps_tables = settings.only and set(folder.parts) - set(settings.only)
        if earlier is None and (settings.extend or keeps_tables):
            was = folder.description
            segmenter = f" --segmenter {was.segmenter}" if was.language == "zh" else ""
            raise InputError(
                f"{settings.extend or settings.out}: was made with --language {was.language}{segmenter}, and its "
                "tables only fit words that are cut the same way. Pass the same."
            )
        parts: list[Part] = [part for part in (folder.parts if settings.extend else TABLES) if part != "phrases"]
        if settings.has_phrases:
            parts.append("phrases")
        plan = cls(settings, tokenizer, earlier, list(settings.only) or parts)
        if settings.extend and folder.description.window < plan.window:
            raise InputError(f"{settings.extend}: was made without vectors. Leave vectors out of --only.")
        return plan

    @property
    def window(self) -> int:
        return vectors.WINDOW if "vectors" in self.parts else 1

    @property
    def n_phrase_clusters(self) -> int:
        if self.earlier and (self.settings.extend or "phrases" not in self.parts):
            return self.earlier.description.phrase_clusters or self.settings.phrase_clusters
        return self.settings.phrase_clusters

    def extended(self, part: Part) -> pa.Table | None:
        """Return the earlier table whose rows must stay, if there is one."""
        return self.earlier.read(part) if self.earlier and self.settings.extend and part in self.earlier.parts else None

    def carried(self) -> dict[Part, pa.Table]:
        """Return the earlier tables that this run leaves as they are."""
        if self.earlier is None or not (self.settings.only or self.settings.extend):
            return {}
        return {part: self.earlier.read(part) for part in self.earlier.parts if part not in self.parts}

    def describe(self, tables: dict[Part, pa.Table], window: int) -> Description:
        """Describe a folder with these tables. Capitals mean the same in any folder, so they have no origin."""
        before = self.earlier.description if self.earlier else None
        kept = before.origins if before else {}
        origins = {}
        for part, name in TABLES.items():
            if part in tables and part != "capitals":
                stays = name in kept and (self.settings.extend or part not in self.parts)
                origins[name] = kept[name] if stays else table_fingerprint(tables[part])
        return Description(
            lineage=before.lineage if before and kept and kept.items() <= origins.items() else fingerprint((origins,)),
            origins=origins,
            language=self.tokenizer.language,
            segmenter=self.tokenizer.segmenter,
            phrase_clusters=self.n_phrase_clusters if "phrases" in tables else None,
            counted_by=counted_by(self.tokenizer),
            window=window,
        )


def _same_words(description: Description, tokenizer: Tokenizer) -> bool:
    same_segmenter = description.segmenter == tokenizer.segmenter or tokenizer.language != "zh"
    return description.language == tokenizer.language and same_segmenter

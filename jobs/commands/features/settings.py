"""Settings of `features`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from elcore.feature_folder import Part
from jobs.commands.shared.archive_settings import LenientArchiveSettings
from jobs.commands.shared.language_settings import LanguageSettings


class FeaturesSettings(LenientArchiveSettings, LanguageSettings):
    """Learn word clusters, capitalization counts, word vectors and phrase clusters from an archive."""

    out: str = Field(description="Folder of feature tables: new, empty, or written by an earlier run.")
    only: tuple[Part, ...] = Field((), description="Compute only these tables; others in the folder stay as they are.")
    clusters: tuple[Annotated[int, Field(ge=2, le=65_000)], ...] = Field(
        (200, 800), min_length=1, description="Numbers of word clusters."
    )
    min_count: int = Field(3, ge=1, description="Leave out words and phrases that occur less often.")
    max_words: int = Field(2_000_000, ge=2, le=20_000_000, description="Keep only so many of the most frequent words.")
    pretokenized: bool = Field(False, description="Read one sentence a line, and split on spaces only.")
    extend: str | None = Field(None, description="Earlier features, whose clusters and vectors stay as they are.")
    import_clusters: tuple[str, ...] = Field(
        (), description="Take the word clusters from these word<TAB>cluster files, and add the words that they lack."
    )

    exchange: Literal["auto", "local", "distributed"] = Field(
        "auto", description="Where counts are held and clustered: on the driver or on the executors."
    )
    exchange_memory: float = Field(4, gt=0, description="Gigabytes that one Python process may plan to use.")
    shards: int | None = Field(None, ge=1, description="Shards when distributed. Default: by cores and memory.")
    objective: Literal["bidirectional", "forward"] = Field(
        "bidirectional", description="Predict a word's cluster from both neighbours, or from the word before it."
    )
    max_sweeps: int = Field(30, ge=1, description="Stop the exchange after so many sweeps, converged or not.")
    seed: int = Field(0, ge=0, description="Seed of the starting points.")

    model: str | None = Field(None, description="Cluster the phrases that this model finds.")
    kb: str | None = Field(None, description="Cluster the names and aliases in this output of `kb`.")
    phrases: str | None = Field(None, description="Cluster the phrases in this file, one a line.")
    phrase_clusters: int = Field(128, ge=1, le=4096, description="Number of phrase clusters.")
    window: int = Field(3, ge=1, le=20, description="Words to count on each side of a phrase.")
    max_phrases: int = Field(500_000, ge=1, description="Take at most so many phrases from the model or the KB.")

    @property
    def has_phrases(self) -> bool:
        return bool(self.model or self.kb or self.phrases)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if "phrases" in self.only and not self.has_phrases:
            raise ValueError("--only phrases needs a source of phrases. Pass --model, --kb or --phrases.")
        if self.import_clusters and self.extend:
            raise ValueError("--import-clusters would renumber the clusters that --extend keeps. Pass one of the two.")
        if self.import_clusters and self.only and "words" not in self.only:
            raise ValueError("--import-clusters gives word clusters. Add words to --only.")
        return self

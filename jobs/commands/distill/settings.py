"""Flags of `yearmark distill`."""

from typing import Self

from pydantic import Field, model_validator

from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.commands.shared.settings import LanguageCode
from jobs.commands.shared.training_settings import LearningSettings

DEFAULT_TEACHERS = {
    "en": "dslim/bert-base-NER",
    # It reads Chinese by character, as Yearmark does. XLM-R's pieces span several.
    "zh": "Davlan/bert-base-multilingual-cased-ner-hrl",
    **dict.fromkeys(("nl", "de", "fr", "es", "it", "pt", "lv", "ar"), "Davlan/xlm-roberta-base-ner-hrl"),
}


class DistillSettings(LearningSettings, ArchiveSettings):
    """Train a fast model for an archive, on sentences that a slower, better model labels. Needs no labelled text.

    A teacher that is a model folder passes on its language, and its features and KB unless others are given.
    """

    language: LanguageCode | None = Field(None, description="Language code. Default: that of the teacher's folder.")
    teacher: str | None = Field(
        None, description="A model folder, or the hub name or folder of a name tagger. Default: one for --language."
    )
    revision: str | None = Field(None, description="The commit, tag or branch of a teacher on the hub.")
    features: str | None = Field(None, description="The output of `features`. Default: computed from the archive.")
    sentences: int | None = Field(
        None, ge=1, le=2_000_000, description="How many sentences to label. Default: 40,000, or 20,000 with --train."
    )

    @property
    def teacher_name(self) -> str:
        return self.teacher or DEFAULT_TEACHERS[str(self.language)]

    @property
    def n_sentences(self) -> int:
        return self.sentences or (20_000 if self.train else 40_000)

    @model_validator(mode="after")
    def _check_teacher(self) -> Self:
        if not self.teacher and not self.language:
            raise ValueError("pass --language, or a model folder as --teacher.")
        if not self.teacher and self.language not in DEFAULT_TEACHERS:
            raise ValueError(f"there is no default teacher for {self.language!r}. Pass --teacher.")
        return self

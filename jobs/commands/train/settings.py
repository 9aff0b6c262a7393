"""Flags of `yearmark train`."""

from typing import Any, Self

from pydantic import Field, model_validator

from jobs.commands.shared.language_settings import LanguageSettings
from jobs.commands.shared.settings import LanguageCode, flag
from jobs.commands.shared.training_settings import LearningSettings, default_encoder

_FIXED_BY_BASE = {"preset", "head", "encoder", "segmenter", "user_dictionary"}


class TrainSettings(LearningSettings, LanguageSettings):
    """Train a tagger, and with a KB a linker. After a kill, the same command goes on where it was."""

    train: tuple[str, ...] = Field(min_length=1, description="Labelled files: columns, JSON or brat.")
    base: str | None = Field(None, description="Go on from this model: a folder, or nl, zh or en for a starter.")
    language: LanguageCode | None = Field(  # type: ignore[assignment]
        None, description="Language code: nl, zh, en, de or another. Default: that of --base."
    )

    @model_validator(mode="before")
    @classmethod
    def _choose_encoder(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("base"):
            return values
        return {"encoder": default_encoder(values.get("language"), values.get("preset"))} | values

    @model_validator(mode="after")
    def _check_base(self) -> Self:
        if self.base and (fixed := _FIXED_BY_BASE & self.model_fields_set):
            raise ValueError(f"{flag(min(fixed))} is taken from --base. Leave it out.")
        for name in ("dev", "language"):
            if not self.base and not getattr(self, name):
                raise ValueError(f"{flag(name)} is required, unless --base names a model to go on from.")
        return self

"""Flags of `yearmark train`."""

from typing import Any

from pydantic import model_validator

from jobs.commands.shared.language_settings import LanguageSettings
from jobs.commands.shared.training_settings import LearningSettings, default_encoder


class TrainSettings(LearningSettings, LanguageSettings):
    """Train a tagger, and with a KB a linker. After a kill, the same command goes on where it was."""

    @model_validator(mode="before")
    @classmethod
    def _choose_encoder(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"encoder": default_encoder(values.get("language"), values.get("preset"))} | values

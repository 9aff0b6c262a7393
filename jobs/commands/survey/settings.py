"""Flags of `yearmark survey`."""

from pydantic import Field

from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.commands.shared.model_choice import ModelChoice


class SurveySettings(ModelChoice, ArchiveSettings):
    """Let a model count which type each name has in a whole archive, and write a model that weighs those counts."""

    out: str = Field(description="The model folder to write.")

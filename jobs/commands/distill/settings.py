"""Flags of `yearmark distill`."""

from pydantic import Field

from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.commands.shared.training_settings import LearningSettings


class DistillSettings(LearningSettings, ArchiveSettings):
    """Train a fast model on labelled text and on archive sentences that a slower, better model labels.

    The teacher's language carries over, and so do its features and KB unless others are given.
    """

    teacher: str = Field(description="The model folder that labels the sample.")
    sentences: int = Field(20_000, ge=1, le=2_000_000, description="How many of the archive's sentences to label.")

"""Flags of `yearmark train`."""

from jobs.settings.language import LanguageSettings
from jobs.settings.learning import LearningSettings


class TrainSettings(LearningSettings, LanguageSettings):
    """Train a tagger, and with a KB a linker. After a kill, the same command goes on where it was."""

"""Flags of `yearmark aliases`."""

from pathlib import Path

from pydantic import Field

from elcore.starters import starter_languages
from jobs.commands.shared.archive_settings import ArchiveOptions
from jobs.commands.shared.labelled import LabelSettings
from jobs.commands.shared.language_settings import LanguageSettings
from jobs.commands.shared.model_choice import ModelChoice


class AliasesSettings(LabelSettings, ArchiveOptions, LanguageSettings):
    """Learn what each name means: from an archive, by year and by collection, and from labelled text."""

    kb: str = Field(description="The output of `kb`. The hyperlinks of a MediaWiki dump in it are counted too.")
    labelled: tuple[str, ...] = Field((), description="Labelled or hyperlinked text. Leave out dev and test files.")
    model: str | None = Field(None, description="The model that tags the archive. Default: the starter for --language.")
    sample: float | None = Field(
        None, gt=0, le=1, description="The share of the documents to learn meanings from. Default: 1 GB of files."
    )
    out: str = Field(description="The folder to write.")

    def tagger(self) -> Path | None:
        """Return the folder of the model that tags the archive, or None if the language has no starter."""
        if not self.model and self.language not in starter_languages():
            return None
        return ModelChoice(model=self.model, language=self.language).model_folder()

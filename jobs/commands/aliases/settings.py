"""Flags of `yearmark aliases`."""

from pydantic import Field

from jobs.commands.shared.archive_settings import ArchiveOptions
from jobs.commands.shared.language_settings import LanguageSettings


class AliasesSettings(ArchiveOptions, LanguageSettings):
    """Count how often each alias occurs, how often it is labelled, and which entities it means."""

    kb: str = Field(description="The output of `kb`. The hyperlinks of a MediaWiki dump in it are counted too.")
    labelled: tuple[str, ...] = Field((), description="Labelled or hyperlinked text. Leave out dev and test files.")
    out: str = Field(description="The folder to write.")

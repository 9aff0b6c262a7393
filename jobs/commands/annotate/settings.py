"""Settings of `annotate`."""

from pydantic import Field

from jobs.commands.shared.archive_settings import LenientArchiveSettings, Years


class AnnotateSettings(LenientArchiveSettings):
    """Annotate an archive's new and changed documents, and publish them year by year."""

    model: str = Field(description="Model folder.")
    out: str = Field(description="Folder of annotations: new, empty, or written by earlier runs.")
    years: Years = None
    prune: bool = Field(False, description="Also remove the published documents that are not in the archive.")
    piece_characters: int | None = Field(
        None, ge=1, description="Save progress after so many characters. Default: about every five minutes."
    )

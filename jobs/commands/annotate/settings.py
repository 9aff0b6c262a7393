"""Settings of `annotate`."""

from pydantic import Field

from jobs.commands.shared.archive_settings import LenientArchiveSettings, Years
from jobs.commands.shared.model_choice import ModelChoice
from jobs.commands.shared.settings import Share


class AnnotateSettings(LenientArchiveSettings, ModelChoice):
    """Annotate an archive's new and changed documents, and publish them year by year."""

    out: str = Field(description="Folder of annotations: new, empty, or written by earlier runs.")
    years: Years = None
    prune: bool = Field(False, description="Also remove the published documents that are not in the archive.")
    max_pruned: Share = Field(0.05, description="Refuse to prune a larger share of the published documents.")
    piece_characters: int | None = Field(
        None, ge=1, description="Save progress after so many characters. Default: about every five minutes."
    )

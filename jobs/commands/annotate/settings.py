"""Settings of `annotate`."""

from pydantic import Field

from jobs.commands.shared.additions import ModelWithAdditions
from jobs.commands.shared.archive_settings import LenientArchiveSettings, Years
from jobs.commands.shared.settings import Share


class AnnotateSettings(LenientArchiveSettings, ModelWithAdditions):
    """Annotate an archive's new and changed documents, and publish them year by year."""

    out: str = Field(description="Folder of annotations: new, empty, or written by earlier runs.")
    table: str | None = Field(None, description="An Iceberg or Delta table that gets a copy of the annotations.")
    years: Years = None
    prune: bool = Field(False, description="Also remove the published documents that are not in the archive.")
    max_pruned: Share = Field(0.05, description="Refuse to prune a larger share of the published documents.")
    dry_run: bool = Field(False, description="Only say how many documents would be annotated or removed.")
    piece_characters: int | None = Field(
        None, ge=1, description="Save progress after so many characters. Default: about every five minutes."
    )

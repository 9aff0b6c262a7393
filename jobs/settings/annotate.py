"""Settings of `annotate`."""

from pydantic import Field, field_validator

from jobs.nightly.years import parse_years
from jobs.settings.archive import LenientArchiveSettings


class AnnotateSettings(LenientArchiveSettings):
    """Annotate an archive's new and changed documents, and publish them year by year."""

    model: str = Field(description="Model folder.")
    out: str = Field(description="Folder of annotations: new, empty, or written by earlier runs.")
    years: str | None = Field(None, description="Only these years, such as 2019-2021 or 2019,2024,undated.")
    prune: bool = Field(False, description="Also remove the published documents that are not in the archive.")
    piece_characters: int | None = Field(
        None, ge=1, description="Save progress after so many characters. Default: about every five minutes."
    )

    @field_validator("years", mode="before")
    @classmethod
    def _check_years(cls, years: object) -> str | None:
        if years is not None:
            parse_years(str(years))
        return None if years is None else str(years)
